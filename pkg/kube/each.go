package kube

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Concurrency bounds the requests that one step has in flight.
const Concurrency = 32

// Each works on items concurrently, and returns the error of the first item that has one.
// One that fails does not cut the others off in mid-write.
func Each[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	return cmp.Or(InParallel(Concurrency, items, func(_ int, item T) error { return work(ctx, item) })...)
}

// InParallel works on up to limit items at once, and returns every failure, in the items' order.
func InParallel[T any](limit int, items []T, work func(index int, item T) error) []error {
	failures := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error { failures[i] = work(i, item); return nil })
	}
	_ = group.Wait()
	return slices.DeleteFunc(failures, func(err error) bool { return err == nil })
}

// Map asks about items concurrently, and returns the answers in the items' order. The first error ends the others' work.
func Map[T, A any](ctx context.Context, items []T, ask func(context.Context, T) (A, error)) ([]A, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Concurrency)
	answers := make([]A, len(items))
	for i, item := range items {
		group.Go(func() (err error) {
			answers[i], err = ask(ctx, item)
			return err
		})
	}
	return answers, group.Wait()
}
