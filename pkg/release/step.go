package release

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/kubestead/kubestead/pkg/kube"
)

// step is one object on its way from observed to applied. Its Action is "" while there is nothing to do.
type step struct {
	Change
	// object is as it should be, or for a Delete as it was last rendered.
	object   Object
	resource schema.GroupVersionResource
	outside  bool
	live     *unstructured.Unstructured

	patchType types.PatchType
	patch     []byte
}

// newStep gives an object the namespace that its kind calls for.
func (m *Manager) newStep(object Object) (*step, error) {
	kind := object.GroupVersionKind()
	mapping, err := m.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, fmt.Errorf("this cluster does not serve %s %s: %w", kind.Kind, object.GetName(), err)
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		object.SetNamespace("")
	} else if object.GetNamespace() == "" {
		object.SetNamespace(m.owner.namespace)
	}
	return &step{Change: Change{Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}, object: object, resource: mapping.Resource}, nil
}

func (m *Manager) objects(s *step) dynamic.ResourceInterface {
	return m.client.Dynamic.Resource(s.resource).Namespace(s.Namespace)
}

func (m *Manager) observe(ctx context.Context, s *step) error {
	live, err := m.objects(s).Get(ctx, s.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot read %s: %w", s.Title(), err)
	}
	s.live = live
	return nil
}

// perform writes a step.
func (m *Manager) perform(ctx context.Context, s *step) (err error) {
	if s.Action == Delete || s.Action == Recreate {
		err = m.client.Remove(ctx, s.resource, s.live)
	}
	switch {
	case err != nil:
	case s.Action == Create || s.Action == Recreate:
		err = createOnce(ctx, func() error {
			_, err := m.objects(s).Create(ctx, s.object.Unstructured, metav1.CreateOptions{FieldManager: fieldManager})
			return err
		})
	case s.Action == Update || s.Action == Adopt:
		err = kube.Retry(ctx, func() error {
			_, err := m.objects(s).Patch(ctx, s.Name, s.patchType, s.patch, metav1.PatchOptions{FieldManager: fieldManager})
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("cannot %s %s: %w", s.Action, s.Title(), err)
	}
	return nil
}

func where(steps []*step, keep func(*step) bool) (kept []*step) {
	for _, s := range steps {
		if keep(s) {
			kept = append(kept, s)
		}
	}
	return kept
}
