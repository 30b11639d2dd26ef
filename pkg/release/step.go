package release

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/kubestead/kubestead/pkg/kube"
)

// Action is what happens to an object.
type Action string

// Recreate is a Delete and a Create, for an object whose immutable fields differ.
const (
	Create   Action = "create"
	Update   Action = "update"
	Adopt    Action = "adopt"
	Recreate Action = "recreate"
	Delete   Action = "delete"
)

// Change is what a plan does to one object.
type Change struct {
	Action    Action `json:"action"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Restarts is set when the change makes a controller replace running pods.
	Restarts bool `json:"restartsPods,omitempty"`
	// Diff never shows a Secret's data.
	Diff string `json:"diff,omitempty"`
}

// Title names the object, as "Kind namespace/name".
func (c Change) Title() string {
	return c.Kind + " " + strings.TrimPrefix(c.Namespace+"/"+c.Name, "/")
}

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
		err = m.remove(ctx, s)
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

func (m *Manager) remove(ctx context.Context, s *step) error {
	options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(s.live.GetUID()))}
	err := kube.Retry(ctx, func() error {
		err := m.objects(s).Delete(ctx, s.Name, options)
		if !apierrors.IsConflict(err) {
			return err
		}
		// Another object of that name is not the one that the plan showed.
		if now, getErr := m.objects(s).Get(ctx, s.Name, metav1.GetOptions{}); getErr == nil && now.GetUID() != s.live.GetUID() {
			return nil
		}
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// rights returns what reading, writing and waiting for the object need.
func (s *step) rights() []kube.Right {
	verbs := map[Action][]string{Create: {"create"}, Update: {"patch"}, Adopt: {"patch"}, Recreate: {"delete", "create"}, Delete: {"delete"}}
	resource := s.resource.GroupResource().String()
	rights := kube.Rights(s.Namespace, resource, append(verbs[s.Action], "get")...)
	if s.object.Wave() == waveWorkloads {
		rights = append(rights, kube.Rights(s.Namespace, resource, "list", "watch")...)
		rights = append(rights, kube.Rights(s.Namespace, "pods", "list", "watch")...)
	}
	return rights
}

// each works on items concurrently. One that fails does not cut the others off in mid-write.
func each[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	var group errgroup.Group
	group.SetLimit(kube.Concurrency)
	errs := make([]error, len(items))
	for i, item := range items {
		group.Go(func() error {
			errs[i] = work(ctx, item)
			return nil
		})
	}
	_ = group.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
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
