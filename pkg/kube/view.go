package kube

import (
	"cmp"
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

const (
	relistPeriod = 200 * time.Millisecond
	groupIndex   = "group"
)

// View is a live copy of the selected objects. Callers must not change what it returns.
type View[T Object] struct{ store cache.Indexer }

// Watch starts a View. It survives dropped connections, server errors and expired resource versions.
func Watch[T Object, L runtime.Object](watcher *Watcher, source Source[L], query Query[T]) *View[T] {
	indexers := cache.Indexers{}
	if query.GroupBy != nil {
		indexers[groupIndex] = func(object any) ([]string, error) { return query.GroupBy(object.(T)), nil }
	}
	view := &View[T]{store: cache.NewIndexer(cache.MetaNamespaceKeyFunc, indexers)}
	watcher.announce(+1)
	go func() {
		everSynced, lastAccepted := false, time.Now()
		wait.UntilWithContext(watcher.ctx, func(ctx context.Context) {
			began := time.Now()
			version, err := fill(ctx, view, source, query)
			if err == nil {
				if everSynced {
					watcher.Wake()
				} else {
					everSynced = true
					watcher.announce(-1)
				}
				err = follow(ctx, view, source, query, version, watcher.Wake)
			}
			expired := apierrors.IsResourceExpired(err) || apierrors.IsGone(err)
			if !refused(err) || time.Since(began) > refusalPatience {
				lastAccepted = time.Now()
			}
			passing := everSynced && (Transient(err) || refused(err) && time.Since(lastAccepted) < refusalPatience)
			if err != nil && !expired && !passing {
				watcher.stop(err)
			}
		}, relistPeriod)
	}()
	return view
}

func fill[T Object, L runtime.Object](ctx context.Context, view *View[T], source Source[L], query Query[T]) (string, error) {
	objects, version, err := listPages(ctx, source, query)
	if err != nil {
		return "", err
	}
	items := make([]any, len(objects))
	for i, object := range objects {
		items[i] = object
	}
	before := view.store.List()
	err = view.store.Replace(items, version)
	if query.Changed != nil {
		for _, item := range slices.Concat(before, items) {
			query.Changed(item.(T))
		}
	}
	return version, err
}

func follow[T Object, L runtime.Object](ctx context.Context, view *View[T], source Source[L], query Query[T], version string, changed func()) error {
	stream, err := watchtools.NewRetryWatcherWithContext(ctx, version, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := source.Watch(ctx, query.narrow(options))
			// The retrying watcher gives up on an expired version only when that arrives as an event.
			if status, ok := err.(*apierrors.StatusError); ok && (apierrors.IsResourceExpired(err) || apierrors.IsGone(err)) { //nolint:errorlint // Clients return it unwrapped.
				expiry := watch.NewRaceFreeFake()
				expiry.Error(&status.ErrStatus)
				return expiry, nil
			}
			return events, err
		},
	})
	if err != nil {
		return err
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		if event.Type == watch.Error {
			return apierrors.FromObject(event.Object)
		}
		object, err := query.keep(event.Object)
		if err != nil {
			return err
		}
		record := view.store.Update
		if event.Type == watch.Deleted {
			record = view.store.Delete
		}
		if err := record(object); err != nil {
			return err
		}
		if query.Changed != nil {
			query.Changed(object)
		}
		changed()
	}
	return nil
}

// Get returns one object. The namespace is "" for an object that has none.
func (v *View[T]) Get(namespace, name string) (object T, found bool) {
	item, _, _ := v.store.GetByKey(cache.NewObjectName(namespace, name).String())
	object, found = item.(T)
	return object, found
}

// List returns every object, ordered by namespace and name.
func (v *View[T]) List() []T { return sorted[T](v.store.List()) }

// Len counts the objects.
func (v *View[T]) Len() int { return len(v.store.ListKeys()) }

// Group returns the objects for which the query's GroupBy gave this key.
func (v *View[T]) Group(key string) []T {
	items, _ := v.store.ByIndex(groupIndex, key)
	return sorted[T](items)
}

func sorted[T Object](items []any) []T {
	objects := make([]T, len(items))
	for i, item := range items {
		objects[i] = item.(T)
	}
	slices.SortFunc(objects, func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return objects
}

// Await watches one object until done accepts it, and returns it as last seen. While it does not exist, done gets nil.
func Await[T Object, L runtime.Object](ctx context.Context, source Source[L], name string, done func(T) (bool, error)) (T, error) {
	watcher := NewWatcher(ctx)
	defer watcher.Stop()
	view := Watch(watcher, source, Named[T](name))
	var last T
	err := watcher.Until(ctx, func() (bool, error) {
		var absent T
		last = absent
		for _, object := range view.List() {
			last = object
		}
		return done(last)
	})
	return last, err
}
