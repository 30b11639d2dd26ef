package roll

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/probe"
	"github.com/kubestead/kubestead/pkg/kube"
)

// bgpStartUp is how long after its start BIRD may still hold the routes of the pod before it. A restart then drops them.
const bgpStartUp = 30 * time.Second

// skipError ends the work on a node without stopping the roll.
type skipError string

func (e skipError) Error() string { return string(e) }

func (s Step) awaitsDeletion(agent calico.Agent) bool {
	return s.Stage != Resumed && agent.Pod != nil && agent.Pod.UID == s.old && agent.Pod.DeletionTimestamp == nil
}

// restart replaces one node's pod and waits until the replacement has passed.
func (r *roller) restart(ctx context.Context, step Step) outcome {
	start := time.Now()
	limited, cancel := context.WithTimeoutCause(ctx, r.options.NodeTimeout, fmt.Errorf("gave up after %s (--node-timeout)", r.options.NodeTimeout))
	defer cancel()

	ended := outcome{node: step.Node}
	var pod *corev1.Pod
	var err error
	if ended.deleted, err = r.deletePod(limited, step); err == nil {
		pod, err = r.awaitReplacement(limited, step)
	}
	if err == nil && r.verifier != nil {
		err = r.verifier.verify(limited, step.Node)
	}

	var skip skipError
	var probeErr *probe.PodError
	_, exists := r.fleet.agent(step.Node)
	switch {
	case err == nil:
		ended.done = &Restart{Node: step.Node, Pod: pod.Name, Restarted: ended.deleted, Seconds: time.Since(start).Round(time.Millisecond).Seconds()}
	case !exists:
		ended.skip = &Skip{step.Node, reasonDeleted}
	case errors.As(err, &skip):
		ended.skip = &Skip{step.Node, string(skip)}
	case r.mustStop(ctx) != nil: // Not this node's fault.
	case errors.As(err, &probeErr):
		ended.failure = &Failure{Node: step.Node, Reason: "a new pod does not start there: " + probeErr.Reason, Evidence: probeErr.Evidence}
	default:
		ended.failure = r.fail(ctx, step.Node, pod, err.Error())
	}
	return ended
}

func (r *roller) fail(ctx context.Context, node string, pod *corev1.Pod, reason string) *Failure {
	failure := &Failure{Node: node, Reason: reason}
	if pod != nil {
		failure.Pod, failure.Evidence = pod.Name, r.client.PodEvidence(ctx, pod)
	} else {
		// The controller's events say why it could not make a pod.
		failure.Evidence.Events = r.client.LastEvents(ctx, r.fleet.install.DaemonSet)
	}
	return failure
}

// deletePod deletes the planned pod and no other, so that no retry or rerun can hit its replacement.
func (r *roller) deletePod(ctx context.Context, step Step) (deleted bool, err error) {
	agent, found := r.fleet.agent(step.Node)
	if !found || !step.awaitsDeletion(agent) {
		return false, nil
	}
	r.outlastStartUp(ctx, step, agent.Pod)

	r.options.Progress.Startf(step.Node, "replacing pod %s", step.Pod)
	err = kube.Delete(ctx, func(ctx context.Context, name string, options metav1.DeleteOptions) error {
		err := r.client.CoreV1().Pods(agent.Pod.Namespace).Delete(ctx, name, options)
		// A request that got no answer may have been carried out.
		deleted = deleted || err == nil || kube.Transient(err) || ctx.Err() != nil
		return err
	}, agent.Pod)
	if err != nil {
		return deleted, fmt.Errorf("cannot delete pod %s: %w", step.Pod, err)
	}
	return deleted, nil
}

func (r *roller) outlastStartUp(ctx context.Context, step Step, pod *corev1.Pod) {
	starting := func(pod *corev1.Pod) bool { return !kube.PodReady(pod) && !kube.PodTrouble(pod).Hopeless }
	left := min(bgpStartUp, time.Until(pod.CreationTimestamp.Add(bgpStartUp)), r.options.NodeTimeout/2)
	if !r.fleet.install.UsesBGP() || !starting(pod) || left <= 0 {
		return
	}
	r.options.Progress.Startf(step.Node, "pod %s has only just started; giving BGP up to %s to recover first", pod.Name, left.Round(time.Second))
	ctx, cancel := context.WithTimeout(ctx, left)
	defer cancel()
	_ = r.watcher.Until(ctx, func() (bool, error) {
		agent, found := r.fleet.agent(step.Node)
		return !found || !step.awaitsDeletion(agent) || !starting(agent.Pod), nil
	})
}

// awaitReplacement returns the node's new pod, as last seen if it fails, or nil if none came.
func (r *roller) awaitReplacement(ctx context.Context, step Step) (replacement *corev1.Pod, err error) {
	var problem string
	var lastSeen calico.Agent
	err = r.watcher.Until(ctx, func() (bool, error) {
		agent, found := r.fleet.agent(step.Node)
		if !found {
			return false, skipError(reasonDeleted)
		}
		if _, err := r.fleet.daemonSet(); err != nil || agent == lastSeen {
			return false, err
		}
		lastSeen, replacement = agent, nil
		switch pod := agent.Pod; {
		case !r.fleet.install.Covers(agent):
			return false, skipError(r.fleet.install.Excludes(agent.Node))
		case pod == nil:
			problem = "the DaemonSet has made no new pod"
		case pod.UID == step.old:
			problem = "pod " + pod.Name + " is still terminating"
		case !r.fleet.current(pod):
			problem = "pod " + pod.Name + " does not come from the current template"
		default:
			replacement, problem = pod, agent.Problem()
			if problem != "" && kube.PodTrouble(pod).Hopeless {
				return false, errors.New(problem)
			}
		}
		return problem == "", nil
	})
	if err != nil && ctx.Err() != nil && problem != "" {
		err = fmt.Errorf("%s; %w", problem, err)
	}
	return replacement, err
}
