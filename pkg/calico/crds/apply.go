package crds

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/kube"
)

const resourceName = "customresourcedefinitions.apiextensions.k8s.io"

// Rights are what Apply needs.
func (p Plan) Rights() []kube.Right {
	if !p.Changed() {
		return nil
	}
	return kube.Rights("", resourceName, "list", "watch", "create", "patch")
}

// Ensure is Compare followed by Apply.
func Ensure(ctx context.Context, client *kube.Client) error {
	plan, err := Compare(ctx, client)
	if err != nil {
		return err
	}
	return plan.Apply(ctx, client)
}

// Apply writes the planned definitions at once, and returns when the server serves them all.
func (p Plan) Apply(ctx context.Context, client *kube.Client) error {
	if !p.Changed() {
		return nil
	}
	resource := client.Dynamic.Resource(Resource)
	watcher := kube.NewWatcher(ctx)
	defer watcher.Stop()
	live := kube.Watch(watcher, resource, kube.Query[*unstructured.Unstructured]{
		Trim: func(crd *unstructured.Unstructured) { delete(crd.Object, "spec") },
	})

	names := slices.Concat(p.Create, p.Update)
	group, writing := errgroup.WithContext(ctx)
	for _, name := range names {
		group.Go(func() error {
			body, err := json.Marshal(named(name))
			if err == nil {
				err = kube.Retry(writing, func() error {
					options := metav1.PatchOptions{FieldManager: "kubestead", Force: ptr.To(true)}
					_, err := client.Metadata.Resource(Resource).Patch(writing, name, types.ApplyPatchType, body, options)
					return err
				})
			}
			if err != nil {
				return fmt.Errorf("cannot apply CustomResourceDefinition %s: %w", name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := watcher.Until(ctx, func() (bool, error) {
		names = slices.DeleteFunc(names, func(name string) bool {
			crd, found := live.Get("", name)
			return found && established(crd)
		})
		return len(names) == 0, nil
	}); err != nil {
		return fmt.Errorf("CustomResourceDefinition %s is not established: %w", names[0], err)
	}
	return nil
}

func established(crd *unstructured.Unstructured) bool {
	conditions, _, _ := unstructured.NestedSlice(crd.Object, "status", "conditions")
	return slices.ContainsFunc(conditions, func(entry any) bool {
		condition, _ := entry.(map[string]any)
		return condition["type"] == string(apiextensionsv1.Established) && condition["status"] == string(apiextensionsv1.ConditionTrue)
	})
}

// Removable names the installed definitions that Remove deletes: all but Shared.
func Removable(ctx context.Context, client *kube.Client) ([]string, error) {
	installed, err := Installed(ctx, client)
	return slices.DeleteFunc(Names(), func(name string) bool { return name == Shared || installed[name] == nil }), err
}

// RemoveRights are what Remove needs.
func RemoveRights() []kube.Right { return kube.Rights("", resourceName, "list", "watch", "delete") }

// Remove deletes definitions, and with them every pool, policy and address record. It returns when they are gone.
func Remove(ctx context.Context, client *kube.Client, names []string) error {
	resource := client.Metadata.Resource(Resource)
	group, ctx := errgroup.WithContext(ctx)
	for _, name := range names {
		group.Go(func() error {
			err := kube.Retry(ctx, func() error { return resource.Delete(ctx, name, metav1.DeleteOptions{}) })
			if err == nil {
				_, err = kube.Await(ctx, resource, name, func(crd *metav1.PartialObjectMetadata) (bool, error) { return crd == nil, nil })
			}
			if err != nil && !apierrors.IsNotFound(err) {
				return fmt.Errorf("cannot delete CustomResourceDefinition %s: %w", name, err)
			}
			return nil
		})
	}
	return group.Wait()
}
