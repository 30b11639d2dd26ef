package crds

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
)

// Removable names the installed definitions that Remove deletes: all but Shared.
func Removable(ctx context.Context, client *kube.Client) ([]string, error) {
	installed, err := Installed(ctx, client)
	return slices.DeleteFunc(Names(), func(name string) bool { return name == Shared || installed[name] == nil }), err
}

// RemoveRights are what Remove needs.
func RemoveRights() []kube.Right { return kube.Rights("", resourceName, "list", "watch", "delete") }

// Remove deletes definitions, and with them every pool, policy and address record. It returns when they are gone.
func Remove(ctx context.Context, client *kube.Client, names []string) error {
	return kube.Each(ctx, names, func(ctx context.Context, name string) error {
		err := client.Remove(ctx, Resource, &metav1.ObjectMeta{Name: name})
		if err == nil {
			_, err = kube.Await(ctx, client.Metadata.Resource(Resource), name, func(crd *metav1.PartialObjectMetadata) (bool, error) { return crd == nil, nil })
		}
		if err != nil {
			return fmt.Errorf("cannot delete CustomResourceDefinition %s: %w", name, err)
		}
		return nil
	})
}
