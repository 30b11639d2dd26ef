package crds

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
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
	if err := kube.Each(ctx, names, func(ctx context.Context, name string) error { return write(ctx, client, name) }); err != nil {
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

func write(ctx context.Context, client *kube.Client, name string) error {
	body, err := json.Marshal(named(name))
	if err == nil {
		err = kube.Retry(ctx, func() error {
			options := metav1.PatchOptions{FieldManager: "kubestead", Force: ptr.To(true)}
			_, err := client.Metadata.Resource(Resource).Patch(ctx, name, types.ApplyPatchType, body, options)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("cannot apply CustomResourceDefinition %s: %w", name, err)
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
