// Package workload finds the workloads whose pods use, or will use, a claim, and scales them.
package workload

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// Workload is anything with a pod template, or a pod itself.
type Workload struct {
	Kind, Namespace, Name string
	UID                   types.UID
	// Controller is what manages this one, if anything does.
	Controller *metav1.OwnerReference
	// Pod holds what driver.TrimPodSpec keeps.
	Pod            corev1.PodSpec
	Images         []string
	ServiceAccount string
	// Replicas is nil for a kind that cannot be scaled.
	Replicas *int32

	claimTemplates []string
	firstOrdinal   int32
	// deletesClaims is set for a StatefulSet that deletes its claims when it is scaled down.
	deletesClaims bool
}

func (w *Workload) String() string { return report.Title(w.Kind, w.Namespace, w.Name) }

func newWorkload(kind string, object metav1.Object, pod corev1.PodSpec, replicas *int32) *Workload {
	w := &Workload{
		Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(), Controller: metav1.GetControllerOf(object),
		Pod: driver.TrimPodSpec(pod), ServiceAccount: pod.ServiceAccountName, Replicas: replicas,
	}
	for _, container := range pod.Containers {
		w.Images = append(w.Images, container.Image)
	}
	return w
}

// Rights are what List needs.
func Rights() (rights []kube.Right) {
	for _, resource := range []string{"deployments.apps", "statefulsets.apps", "daemonsets.apps", "replicasets.apps", "replicationcontrollers", "jobs.batch", "cronjobs.batch"} {
		rights = append(rights, kube.Rights("", resource, "list")...)
	}
	return rights
}

// Set holds a cluster's workloads.
type Set struct {
	mutex sync.Mutex
	byUID map[types.UID]*Workload
}

// List reads the workloads of every namespace.
func List(ctx context.Context, client *kube.Client) (*Set, error) {
	set, apps, batch := &Set{byUID: map[types.UID]*Workload{}}, client.AppsV1(), client.BatchV1()
	var reading errgroup.Group
	reading.Go(collect(ctx, set, apps.Deployments(""), func(o *appsv1.Deployment) *Workload {
		return newWorkload("Deployment", o, o.Spec.Template.Spec, o.Spec.Replicas)
	}))
	reading.Go(collect(ctx, set, apps.ReplicaSets(""), func(o *appsv1.ReplicaSet) *Workload {
		return newWorkload("ReplicaSet", o, o.Spec.Template.Spec, o.Spec.Replicas)
	}))
	reading.Go(collect(ctx, set, apps.StatefulSets(""), ofStatefulSet))
	reading.Go(collect(ctx, set, apps.DaemonSets(""), func(o *appsv1.DaemonSet) *Workload {
		return newWorkload("DaemonSet", o, o.Spec.Template.Spec, nil)
	}))
	reading.Go(collect(ctx, set, client.CoreV1().ReplicationControllers(""), func(o *corev1.ReplicationController) *Workload {
		return newWorkload("ReplicationController", o, ptr.Deref(o.Spec.Template, corev1.PodTemplateSpec{}).Spec, o.Spec.Replicas)
	}))
	reading.Go(collect(ctx, set, batch.Jobs(""), func(o *batchv1.Job) *Workload { return newWorkload("Job", o, o.Spec.Template.Spec, nil) }))
	reading.Go(collect(ctx, set, batch.CronJobs(""), func(o *batchv1.CronJob) *Workload {
		return newWorkload("CronJob", o, o.Spec.JobTemplate.Spec.Template.Spec, nil)
	}))
	if err := reading.Wait(); err != nil {
		return nil, fmt.Errorf("cannot read the workloads: %w", err)
	}
	return set, nil
}

func collect[T kube.Object, L runtime.Object](ctx context.Context, set *Set, source kube.Source[L], convert func(T) *Workload) func() error {
	return func() error {
		objects, err := kube.List(ctx, source, kube.Query[T]{})
		set.mutex.Lock()
		defer set.mutex.Unlock()
		for _, object := range objects {
			set.byUID[object.GetUID()] = convert(object)
		}
		return err
	}
}

func ofStatefulSet(set *appsv1.StatefulSet) *Workload {
	w := newWorkload("StatefulSet", set, set.Spec.Template.Spec, set.Spec.Replicas)
	for _, template := range set.Spec.VolumeClaimTemplates {
		w.claimTemplates = append(w.claimTemplates, template.Name+"-"+set.Name+"-")
	}
	w.firstOrdinal = ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
	policy := set.Spec.PersistentVolumeClaimRetentionPolicy
	w.deletesClaims = policy != nil && policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	return w
}

func (s *Set) controllerOf(w *Workload) *Workload {
	if w.Controller == nil {
		return nil
	}
	return s.byUID[w.Controller.UID]
}

// OwnerOf returns the topmost workload above a pod, or the pod itself.
func (s *Set) OwnerOf(pod *corev1.Pod) *Workload {
	owner := newWorkload("Pod", pod, pod.Spec, nil)
	// Pod, ReplicaSet or Job, and what manages those: the bound also ends a cycle of owners.
	for range 2 {
		if above := s.controllerOf(owner); above != nil {
			owner = above
		}
	}
	return owner
}

// Sources returns what a user would edit to change a pod: the topmost workloads, and those of the pods that none of them owns.
func (s *Set) Sources(pods []*corev1.Pod) (sources []*Workload) {
	for _, w := range s.byUID {
		if s.controllerOf(w) == nil {
			sources = append(sources, w)
		}
	}
	for _, pod := range pods {
		if owner := s.OwnerOf(pod); owner.UID == pod.UID && len(pod.Spec.Volumes) > 0 {
			sources = append(sources, owner)
		}
	}
	slices.SortFunc(sources, func(a, b *Workload) int { return strings.Compare(a.String(), b.String()) })
	return sources
}

// Wants reports whether one of the workload's replicas mounts a claim of its namespace, even if its pod does not exist yet.
func (w *Workload) Wants(claim string) bool {
	replicas, first := int(ptr.Deref(w.Replicas, 0)), int(w.firstOrdinal)
	return replicas > 0 && slices.ContainsFunc(w.Pod.Volumes, func(volume corev1.Volume) bool {
		return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == claim
	}) || slices.ContainsFunc(w.claimTemplates, func(prefix string) bool {
		number, _ := strconv.Atoi(strings.TrimPrefix(claim, prefix))
		return claim == prefix+strconv.Itoa(number) && number >= first && number-first < replicas
	})
}

var ordinal = regexp.MustCompile(`\d+$`)

// Writes reports whether the workload's pods mount a claim of its namespace, other than read-only.
func (w *Workload) Writes(claim string) bool {
	return slices.ContainsFunc(w.Pod.Volumes, func(volume corev1.Volume) bool {
		source := volume.PersistentVolumeClaim
		return source != nil && source.ClaimName == claim && !source.ReadOnly
	}) || len(w.claimTemplates) > 0 && slices.Contains(w.claimTemplates, ordinal.ReplaceAllString(claim, ""))
}
