package objects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

var errStalled = errors.New("its pods do not come back")

// workload is a DaemonSet or a Deployment.
type workload struct {
	title, namespace string
	selector         *metav1.LabelSelector
	held             bool
	patch            func(ctx context.Context, fields kube.Fields) error
	// follow reports each state of the rollout until done accepts one.
	follow func(ctx context.Context, done func(kube.Rollout) bool) error
}

func (w *workload) String() string { return w.title }

type workloadClient[T kube.Object, L runtime.Object] interface {
	kube.Source[L]
	Patch(ctx context.Context, name string, kind types.PatchType, data []byte, options metav1.PatchOptions, subresources ...string) (T, error)
}

type workloadObject interface {
	kube.Object
	*appsv1.DaemonSet | *appsv1.Deployment
}

func newWorkload[T workloadObject, L runtime.Object](kind string, client workloadClient[T, L], object T, selector *metav1.LabelSelector, state func(T) kube.Rollout) *workload {
	name := object.GetName()
	return &workload{
		title: report.Title(kind, object.GetNamespace(), name), namespace: object.GetNamespace(), selector: selector, held: state(object).Held,
		patch: func(ctx context.Context, fields kube.Fields) error {
			_, err := kube.Patch(ctx, client.Patch, name, fields)
			return err
		},
		follow: func(ctx context.Context, done func(kube.Rollout) bool) error {
			_, err := kube.Await(ctx, kube.Source[L](client), name, func(latest T) (bool, error) { return latest == nil || done(state(latest)), nil })
			return err
		},
	}
}

// findWorkloads puts Deployments first, since Calico's nodes need its Typha.
func (m *Move) findWorkloads(ctx context.Context, change *Change) error {
	apps, holder := m.client.AppsV1(), change.holder
	deployments, err := kube.List(ctx, apps.Deployments(holder.namespace), kube.Query[*appsv1.Deployment]{})
	if err != nil {
		return err
	}
	for _, one := range deployments {
		if reads(one.Spec.Template.Spec, holder.name) {
			change.workloads = append(change.workloads, newWorkload("Deployment", apps.Deployments(holder.namespace), one, one.Spec.Selector, kube.DeploymentRollout))
		}
	}
	sets, err := kube.List(ctx, apps.DaemonSets(holder.namespace), kube.Query[*appsv1.DaemonSet]{})
	for _, one := range sets {
		if reads(one.Spec.Template.Spec, holder.name) {
			change.workloads = append(change.workloads, newWorkload("DaemonSet", apps.DaemonSets(holder.namespace), one, one.Spec.Selector, kube.DaemonSetRollout))
		}
	}
	for _, workload := range change.workloads {
		change.Restarts = append(change.Restarts, workload.title)
		if workload.held {
			m.note(report.Warning, "rollout-held", workload, "it replaces no pod by itself, so its pods keep the old endpoint",
				"Restart them before you retire that endpoint; for Calico, with `kubectl calico roll --all --outdated`")
		}
	}
	return err
}

func reads(pod corev1.PodSpec, configMap string) bool {
	var names []string
	for _, volume := range pod.Volumes {
		if volume.ConfigMap != nil {
			names = append(names, volume.ConfigMap.Name)
		}
	}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, source := range container.EnvFrom {
			if source.ConfigMapRef != nil {
				names = append(names, source.ConfigMapRef.Name)
			}
		}
		for _, variable := range container.Env {
			if variable.ValueFrom != nil && variable.ValueFrom.ConfigMapKeyRef != nil {
				names = append(names, variable.ValueFrom.ConfigMapKeyRef.Name)
			}
		}
	}
	return slices.Contains(names, configMap)
}

// restart does what `kubectl rollout restart` does, but with a stored time, so that a rerun restarts nothing twice.
func (m *Move) restart(ctx context.Context, w *workload, stamp string) error {
	metadata := kube.Fields{"annotations": kube.Fields{"kubectl.kubernetes.io/restartedAt": stamp}}
	if err := w.patch(ctx, kube.Fields{"spec": kube.Fields{"template": kube.Fields{"metadata": metadata}}}); err != nil || w.held {
		return err
	}
	waiting, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stall := time.AfterFunc(m.Patience, func() { stop(errStalled) })
	defer stall.Stop()
	// A pod that keeps crashing changes the ready count, so only newly replaced pods are progress.
	updated := int32(-1)
	err := w.follow(waiting, func(state kube.Rollout) bool {
		if state.Updated != updated && !state.Done {
			updated = state.Updated
			stall.Reset(m.Patience)
			m.Progress.Startf(w.title, "%d of %d pods replaced", state.Updated, state.Wanted)
		}
		return state.Done
	})
	switch {
	case err == nil:
		m.Progress.Donef(w.title, "every pod is replaced and ready")
		return nil
	case errors.Is(context.Cause(waiting), errStalled):
		return fmt.Errorf("%s: %w%s", w, errStalled, m.culprit(ctx, w))
	default:
		return cmp.Or(context.Cause(ctx), err)
	}
}

func (m *Move) culprit(ctx context.Context, w *workload) string {
	pods, _ := kube.List(ctx, m.client.CoreV1().Pods(w.namespace), kube.Query[*corev1.Pod]{Labels: metav1.FormatLabelSelector(w.selector)})
	for _, pod := range pods {
		if !kube.PodReady(pod) {
			return fmt.Sprintf(": pod %s on %s: %s", pod.Name, pod.Spec.NodeName, kube.PodTrouble(pod).Reason)
		}
	}
	return ""
}
