package kube

import (
	"context"
	"encoding/json"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Create retries a typed client's Create, and counts an existing object of that name as success.
func Create[T any](ctx context.Context, post func(context.Context, T, metav1.CreateOptions) (T, error), object T) error {
	return Retry(ctx, func() error {
		if _, err := post(ctx, object, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
			return err
		}
		return nil
	})
}

// Delete retries a typed client's Delete of exactly this object. One that is gone, or replaced, counts as success.
func Delete(ctx context.Context, send func(context.Context, string, metav1.DeleteOptions) error, object metav1.Object) error {
	var options metav1.DeleteOptions
	uid := object.GetUID()
	if uid != "" {
		options.Preconditions = &metav1.Preconditions{UID: &uid}
	}
	return Retry(ctx, func() error {
		err := send(ctx, object.GetName(), options)
		// Only a failed precondition quotes the UID. After any other conflict the object is still there.
		replaced := uid != "" && apierrors.IsConflict(err) && strings.Contains(err.Error(), string(uid))
		if replaced || apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
}

// Remove is Delete for a resource of any kind.
func (c *Client) Remove(ctx context.Context, resource schema.GroupVersionResource, object metav1.Object) error {
	return Delete(ctx, func(ctx context.Context, name string, options metav1.DeleteOptions) error {
		return c.Metadata.Resource(resource).Namespace(object.GetNamespace()).Delete(ctx, name, options)
	}, object)
}

// Fields are a JSON merge patch, or a part of one. A nil value removes its field.
type Fields map[string]any

// Patch retries a typed client's Patch with a JSON merge patch.
func Patch[T any](ctx context.Context, send func(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (T, error), name string, fields Fields) (patched T, err error) {
	patch, err := json.Marshal(fields)
	if err != nil {
		return patched, err
	}
	err = Retry(ctx, func() (err error) {
		patched, err = send(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	})
	return patched, err
}
