package kube

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
)

// Concurrency bounds the requests that one step has in flight.
const Concurrency = 32

// Each works on items concurrently, and returns the error of the first item that has one.
// One that fails does not cut the others off in mid-write.
func Each[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	return EachUpTo(ctx, Concurrency, items, work)
}

// EachUpTo is Each with another limit than Concurrency.
func EachUpTo[T any](ctx context.Context, limit int, items []T, work func(context.Context, T) error) error {
	var group errgroup.Group
	group.SetLimit(limit)
	errs := make([]error, len(items))
	for i, item := range items {
		group.Go(func() error {
			errs[i] = work(ctx, item)
			return nil
		})
	}
	_ = group.Wait()
	return cmp.Or(errs...)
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
