package account

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubestead/kubestead/pkg/kube"
)

// missingNamespaces returns those to create, since the account itself will not be allowed to.
func missingNamespaces(ctx context.Context, client *kube.Client, account Account) ([]runtime.Object, error) {
	namespaces := client.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("namespaces"))
	unseen := sets.New(account.Namespaces...).Insert(account.Namespace)
	if len(unseen) > kube.Concurrency {
		// One list saves many reads. If it is refused, the reads still tell.
		existing, _ := kube.List(ctx, namespaces, kube.Query[*metav1.PartialObjectMetadata]{})
		for _, namespace := range existing {
			unseen.Delete(namespace.Name)
		}
	}
	missing, err := kube.Map(ctx, sets.List(unseen), func(ctx context.Context, name string) (runtime.Object, error) {
		switch _, err := namespaces.Get(ctx, name, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, nil
		case err != nil && !apierrors.IsForbidden(err):
			return nil, fmt.Errorf("cannot read namespace %s: %w", name, err)
		}
		return nil, nil
	})
	return slices.DeleteFunc(missing, func(object runtime.Object) bool { return object == nil }), err
}
