package kube

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

const pageSize = 500

// Object is any API object: typed, unstructured or metadata only.
type Object interface {
	metav1.Object
	runtime.Object
}

// Source is a typed, dynamic or metadata client for one resource.
type Source[L runtime.Object] interface {
	List(ctx context.Context, options metav1.ListOptions) (L, error)
	Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
}

// Query selects objects of type T.
type Query[T Object] struct {
	Labels, Fields string
	// Trim, if set, drops what the caller does not need of each object, to bound memory on large clusters.
	Trim func(T)
	// GroupBy, if set, gives the keys under which View.Group finds an object.
	GroupBy func(T) []string
	// Changed, if set, hears of each object once a View has added, updated or dropped it. It must not block.
	Changed func(T)
}

// Named selects one object by name.
func Named[T Object](name string) Query[T] {
	return Query[T]{Fields: fields.OneTermEqualSelector("metadata.name", name).String()}
}

func (q Query[T]) narrow(options metav1.ListOptions) metav1.ListOptions {
	options.LabelSelector, options.FieldSelector = q.Labels, q.Fields
	return options
}

func (q Query[T]) keep(object runtime.Object) (T, error) {
	typed, ok := object.(T)
	if !ok {
		return typed, fmt.Errorf("the server sent a %T where a %T was expected", object, typed)
	}
	typed.SetManagedFields(nil)
	if q.Trim != nil {
		q.Trim(typed)
	}
	return typed, nil
}

// List returns the selected objects, fetched in pages and without their managed fields.
func List[T Object, L runtime.Object](ctx context.Context, source Source[L], query Query[T]) ([]T, error) {
	objects, _, err := listPages(ctx, source, query)
	return objects, err
}

func listPages[T Object, L runtime.Object](ctx context.Context, source Source[L], query Query[T]) (objects []T, version string, err error) {
	options := query.narrow(metav1.ListOptions{Limit: pageSize})
	for {
		page, err := source.List(ctx, options)
		if err != nil {
			return nil, "", err
		}
		if err := meta.EachListItem(page, func(item runtime.Object) error {
			object, err := query.keep(item)
			objects = append(objects, object)
			return err
		}); err != nil {
			return nil, "", err
		}
		position, err := meta.ListAccessor(page)
		if err != nil {
			return nil, "", err
		}
		if options.Continue = position.GetContinue(); options.Continue == "" {
			return objects, position.GetResourceVersion(), nil
		}
	}
}
