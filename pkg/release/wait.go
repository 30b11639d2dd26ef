package release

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
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// failurePatience is how long a failing pod may try again: a pull or a dependency often comes good within it.
const failurePatience = time.Minute

var errPodFails = errors.New("a pod keeps failing")

func rolloutOf(object *unstructured.Unstructured) (kube.Rollout, error) {
	if object.GetKind() == "DaemonSet" {
		var set appsv1.DaemonSet
		err := decode(object, &set)
		return kube.DaemonSetRollout(&set), err
	}
	var deployment appsv1.Deployment
	err := decode(object, &deployment)
	return kube.DeploymentRollout(&deployment), err
}

// awaitWorkloads returns the first failure, and stops the other waits then.
func (m *Manager) awaitWorkloads(ctx context.Context, workloads []*step) error {
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	// A DaemonSet's trouble is reported first: pods of a Deployment often wait for it.
	slices.SortStableFunc(workloads, func(a, b *step) int { return cmp.Compare(a.Kind, b.Kind) })
	return kube.Each(waiting, workloads, func(waiting context.Context, s *step) error {
		err := m.awaitWorkload(waiting, s)
		if err == nil || waiting.Err() != nil && ctx.Err() == nil {
			return nil
		}
		stop()
		return err
	})
}

func (m *Manager) awaitWorkload(ctx context.Context, s *step) error {
	if s.Action == "" {
		if state, err := rolloutOf(s.live); state.Done || err != nil {
			return err
		}
	}
	watcher := kube.NewWatcher(ctx)
	defer watcher.Stop()
	workload := kube.Watch(watcher, m.objects(s), kube.Named[*unstructured.Unstructured](s.Name))
	pods, err := m.watchPods(watcher, s)
	if err != nil {
		return err
	}
	m.progress.Startf(s.Title(), "waiting for its pods")

	var state kube.Rollout
	var culprit *corev1.Pod
	failingSince := map[types.UID]time.Time{}
	err = watcher.Until(ctx, func() (done bool, err error) {
		live, found := workload.Get(s.Namespace, s.Name)
		if !found {
			return false, errors.New("it has been deleted")
		}
		if state, err = rolloutOf(live); state.Done || err != nil {
			return true, err
		}
		if culprit = failingPod(pods.Group(unready)); culprit == nil {
			return false, nil
		}
		if failingSince[culprit.UID].IsZero() {
			failingSince[culprit.UID] = time.Now()
			time.AfterFunc(failurePatience, watcher.Wake)
			m.progress.Warnf("pod %s on node %s: %s", culprit.Name, culprit.Spec.NodeName, kube.PodTrouble(culprit).Reason)
		}
		if time.Since(failingSince[culprit.UID]) >= failurePatience {
			return false, errPodFails
		}
		return false, nil
	})
	if err == nil {
		m.progress.Donef(s.Title(), "%s ready", report.Count(int(state.Ready), "pod"))
		return nil
	}
	live, _ := workload.Get(s.Namespace, s.Name)
	return fmt.Errorf("%s has %d of %d pods ready and %d updated: %w%s", s.Title(), state.Ready, state.Wanted, state.Updated, err,
		m.explain(ctx, live, culprit, pods.Group(unready)))
}

const unready = "unready"

func (m *Manager) watchPods(watcher *kube.Watcher, s *step) (*kube.View[*corev1.Pod], error) {
	var workload struct {
		Spec struct {
			Selector *metav1.LabelSelector `json:"selector"`
		} `json:"spec"`
	}
	if err := s.object.Decode(&workload); err != nil {
		return nil, err
	}
	return kube.Watch(watcher, m.client.CoreV1().Pods(s.Namespace), kube.Query[*corev1.Pod]{
		Labels: metav1.FormatLabelSelector(workload.Spec.Selector),
		Trim:   func(pod *corev1.Pod) { pod.Spec = corev1.PodSpec{NodeName: pod.Spec.NodeName} },
		GroupBy: func(pod *corev1.Pod) []string {
			if kube.PodReady(pod) {
				return nil
			}
			return []string{unready}
		},
	}), nil
}

// failingPod returns a pod that has failed, unless a younger version of it is still starting.
func failingPod(pods []*corev1.Pod) *corev1.Pod {
	if len(pods) == 0 {
		return nil
	}
	version := func(pod *corev1.Pod) string {
		return pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] + pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	}
	youngest := slices.MaxFunc(pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, pod := range pods {
		// An evicted pod of a Deployment stays behind, long after it was replaced.
		if version(pod) == version(youngest) && pod.Status.Phase != corev1.PodFailed && kube.PodTrouble(pod).Hopeless {
			return pod
		}
	}
	return nil
}

// explain names the pod, the node and the reason. Without a pod, the workload's events tell why there is none.
func (m *Manager) explain(ctx context.Context, workload *unstructured.Unstructured, culprit *corev1.Pod, notReady []*corev1.Pod) string {
	if culprit == nil && len(notReady) > 0 {
		culprit = notReady[0]
	}
	if culprit != nil {
		others := ""
		if len(notReady) > 1 {
			others = fmt.Sprintf(" (and %d more)", len(notReady)-1)
		}
		return fmt.Sprintf("\n  pod %s on node %s%s: %s%s", culprit.Name, cmp.Or(culprit.Spec.NodeName, "(none yet)"), others,
			kube.PodTrouble(culprit).Reason, m.client.PodEvidence(ctx, culprit))
	}
	if workload == nil {
		return ""
	}
	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	evidence := kube.Evidence{Events: m.client.LastEvents(ctx, workload)}
	var deployment appsv1.Deployment
	if workload.GetKind() == "Deployment" && decode(workload, &deployment) == nil {
		for _, condition := range deployment.Status.Conditions {
			if condition.Type == appsv1.DeploymentReplicaFailure {
				evidence.Events = append(evidence.Events, condition.Reason+": "+condition.Message)
			}
		}
	}
	return evidence.String()
}
