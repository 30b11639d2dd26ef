// Package tiller finds and removes what is left of Helm 2's server, and never touches what it deployed.
package tiller

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

const (
	// usualName is what `helm init` calls the Deployment and the Service.
	usualName = "tiller-deploy"
	// usualAccount is Tiller's account in nearly every guide, and counts as Tiller's even after its Deployment has gone.
	usualAccount = "tiller"
)

var (
	// tillerLabels are what `helm init` puts on the Deployment, its pods, the Service and the TLS Secret.
	tillerLabels = labels.Set{"app": "helm", "name": "tiller"}

	resources = map[string]schema.GroupVersionResource{
		"Deployment":         appsv1.SchemeGroupVersion.WithResource("deployments"),
		"Service":            corev1.SchemeGroupVersion.WithResource("services"),
		"Secret":             corev1.SchemeGroupVersion.WithResource("secrets"),
		"ConfigMap":          corev1.SchemeGroupVersion.WithResource("configmaps"),
		"ServiceAccount":     corev1.SchemeGroupVersion.WithResource("serviceaccounts"),
		"RoleBinding":        rbacv1.SchemeGroupVersion.WithResource("rolebindings"),
		"ClusterRoleBinding": rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings"),
	}
)

// Action is what removing Tiller does to an object.
type Action string

// Unbind takes Tiller's account out of a binding that has other subjects too.
const (
	Delete Action = "delete"
	Unbind Action = "unbind"
	Keep   Action = "keep"
)

// Part is one object of Tiller's.
type Part struct {
	Action    Action `json:"action"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Role is what a binding grants.
	Role string `json:"role,omitempty"`
	// Reason says why an account or a binding stays.
	Reason string `json:"reason,omitempty"`

	object metav1.Object
}

// Title names the object, as "Kind namespace/name".
func (p Part) Title() string { return report.Title(p.Kind, p.Namespace, p.Name) }

func partOf(kind string, object metav1.Object) Part {
	return Part{Action: Delete, Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), object: object}
}

// Scope says where to look.
type Scope struct {
	// Namespace is Tiller's, or "" for any.
	Namespace string
	// Accounts are names that the user vouches for as Tiller's alone.
	Accounts []string
}

// Inventory is Tiller in a cluster.
type Inventory struct {
	// Parts are in the order of removal. Rights go first, and the Deployment, which names the account, goes last.
	Parts    []Part    `json:"objects"`
	Releases []Release `json:"helm2Releases"`

	// doomed are the accounts that lose their rights.
	doomed map[types.NamespacedName]bool
}

// Removable returns the parts that removal changes.
func (i *Inventory) Removable() []Part {
	return slices.DeleteFunc(slices.Clone(i.Parts), func(part Part) bool { return part.Action == Keep })
}

// Find looks for Tiller and for Helm 2's release records.
func Find(ctx context.Context, client *kube.Client, scope Scope) (*Inventory, error) {
	inventory := &Inventory{Parts: []Part{}, doomed: map[types.NamespacedName]bool{}}
	var (
		deployments       []*appsv1.Deployment
		services          []*corev1.Service
		secrets, accounts []*metav1.PartialObjectMetadata
		bindings          []binding
		reading           errgroup.Group
	)
	reading.Go(func() (err error) {
		deployments, err = listTillers[*appsv1.Deployment](ctx, client.AppsV1().Deployments(scope.Namespace))
		return err
	})
	reading.Go(func() (err error) {
		services, err = listTillers[*corev1.Service](ctx, client.CoreV1().Services(scope.Namespace))
		return err
	})
	reading.Go(func() (err error) {
		secrets, err = listMetadata(ctx, client, "Secret", scope.Namespace, tillerLabels.String()+",!OWNER")
		return err
	})
	reading.Go(func() (err error) {
		accounts, err = listMetadata(ctx, client, "ServiceAccount", scope.Namespace, "")
		return err
	})
	reading.Go(func() (err error) {
		bindings, err = listBindings(ctx, client)
		return err
	})
	reading.Go(func() (err error) {
		inventory.Releases, err = listReleases(ctx, client, scope.Namespace)
		return err
	})
	if err := reading.Wait(); err != nil {
		return nil, fmt.Errorf("cannot look for Tiller: %w", err)
	}

	accountParts, err := inventory.judgeAccounts(ctx, client, scope, suspects(scope, deployments, accounts, bindings))
	if err != nil {
		return nil, fmt.Errorf("cannot tell what else uses Tiller's account: %w", err)
	}
	for _, binding := range bindings {
		if part, affected := binding.without(inventory.doomed); affected {
			inventory.Parts = append(inventory.Parts, part)
		}
	}
	others := slices.Concat(partsOf("Service", services), partsOf("Secret", secrets), accountParts, partsOf("Deployment", deployments))
	inventory.Parts = append(inventory.Parts, others...)
	return inventory, nil
}

// listTillers goes by label and by name, since tools that deploy Tiller change one or the other.
func listTillers[T kube.Object, L runtime.Object](ctx context.Context, source kube.Source[L]) ([]T, error) {
	labelled, err := kube.List(ctx, source, kube.Query[T]{Labels: tillerLabels.String()})
	if err != nil {
		return nil, err
	}
	named, err := kube.List(ctx, source, kube.Named[T](usualName))
	return append(labelled, slices.DeleteFunc(named, func(object T) bool { return hasTillerLabels(object) })...), err
}

func hasTillerLabels(object metav1.Object) bool {
	return tillerLabels.AsSelector().Matches(labels.Set(object.GetLabels()))
}

func partsOf[T metav1.Object](kind string, objects []T) (parts []Part) {
	for _, object := range objects {
		parts = append(parts, partOf(kind, object))
	}
	return parts
}

func listMetadata(ctx context.Context, client *kube.Client, kind, namespace, selector string) ([]*metav1.PartialObjectMetadata, error) {
	return kube.List(ctx, client.Metadata.Resource(resources[kind]).Namespace(namespace), kube.Query[*metav1.PartialObjectMetadata]{Labels: selector})
}
