package workload

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

var scalable = map[string]schema.GroupVersionResource{
	"Deployment":            appsv1.SchemeGroupVersion.WithResource("deployments"),
	"StatefulSet":           appsv1.SchemeGroupVersion.WithResource("statefulsets"),
	"ReplicaSet":            appsv1.SchemeGroupVersion.WithResource("replicasets"),
	"ReplicationController": corev1.SchemeGroupVersion.WithResource("replicationcontrollers"),
}

// Scale is how a workload was before it was scaled down. Journals store it.
type Scale struct {
	Kind      string    `json:"kind"`
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
	Replicas  int32     `json:"replicas"`
	// DeletesClaims is set for a StatefulSet whose whenScaled policy was Delete.
	DeletesClaims bool `json:"deletesClaims,omitempty"`
}

func (s Scale) String() string { return report.Title(s.Kind, s.Namespace, s.Name) }

// Scale returns the workload's present scale, or why scaling it down would not stop its pods.
func (w *Workload) Scale() (Scale, error) {
	if w.Controller != nil {
		return Scale{}, fmt.Errorf("%s is managed by %s %s", w, w.Controller.Kind, w.Controller.Name)
	} else if w.Replicas == nil {
		return Scale{}, fmt.Errorf("%s cannot be scaled", w)
	}
	return Scale{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name, UID: w.UID, Replicas: *w.Replicas, DeletesClaims: w.deletesClaims}, nil
}

// Rights are what Down and Restore need.
func (s Scale) Rights() []kube.Right {
	return kube.Rights(s.Namespace, scalable[s.Kind].GroupResource().String(), "get", "patch")
}

// Down scales the workload to zero. In the same write it stops a StatefulSet from deleting its claims, which may be on any storage.
func (s Scale) Down(ctx context.Context, client *kube.Client) error {
	return s.set(ctx, client, 0, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
}

// Restore undoes Down. A workload that someone has scaled up or replaced since keeps its number of replicas.
func (s Scale) Restore(ctx context.Context, client *kube.Client) error {
	return s.set(ctx, client, int64(s.Replicas), appsv1.DeletePersistentVolumeClaimRetentionPolicyType)
}

func (s Scale) set(ctx context.Context, client *kube.Client, replicas int64, whenScaled appsv1.PersistentVolumeClaimRetentionPolicyType) error {
	objects := client.Dynamic.Resource(scalable[s.Kind]).Namespace(s.Namespace)
	live, err := objects.Get(ctx, s.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && live.GetUID() != s.UID {
		return nil
	}
	if err == nil {
		spec := kube.Fields{}
		if now, _, _ := unstructured.NestedInt64(live.Object, "spec", "replicas"); now == 0 || replicas == 0 {
			spec["replicas"] = replicas
		}
		if s.DeletesClaims {
			spec["persistentVolumeClaimRetentionPolicy"] = kube.Fields{"whenScaled": whenScaled}
		}
		_, err = kube.Patch(ctx, objects.Patch, s.Name, kube.Fields{"metadata": kube.Fields{"uid": s.UID}, "spec": spec})
	}
	if err != nil {
		return fmt.Errorf("cannot scale %s to %d: %w", s, replicas, err)
	}
	return nil
}
