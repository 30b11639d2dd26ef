package lab

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Annotations that steer pods without Go code. On a node they apply to its new pods.
const (
	// StartupAnnotation is a duration, such as "5s".
	StartupAnnotation = "lab.kubestead.io/startup"
	// WaitingAnnotation is a Behavior's Waiting. Set on a running pod, it breaks that pod.
	WaitingAnnotation = "lab.kubestead.io/waiting"
)

// Behavior is what a simulated pod does. By default it is ready at once, and goes at once when deleted.
type Behavior struct {
	Startup, Shutdown time.Duration
	// Waiting, such as CrashLoopBackOff, ImagePullBackOff or ContainerCreating, is where the containers get stuck.
	Waiting string
	// NeverReady containers run, but fail their readiness probe.
	NeverReady bool
	// Exits makes the containers end with ExitCode.
	Exits    bool
	ExitCode int32
	// Message explains Waiting, or is the termination message.
	Message string
	// Log is what the pod has printed.
	Log string
	// Warning, if set, is the reason of an event with that Message, such as FailedMount. A Waiting pod has one anyway.
	Warning string
	// Manual leaves the pod's status to the test. The pod still goes when it is deleted.
	Manual bool
}

// SetBehavior decides what each pod does from now on; nil restores the default. Ready and finished pods stay as they are.
// The function is asked again whenever such a pod changes, and from several goroutines.
func (l *Lab) SetBehavior(behavior func(*corev1.Pod) Behavior) {
	l.kubelets.behavior.Store(&behavior)
	for _, pod := range l.kubelets.pods.List() {
		l.kubelets.enqueue(pod)
	}
}

func (k *kubelets) behaviorOf(pod *corev1.Pod, node *corev1.Node) (behavior Behavior) {
	if chosen := k.behavior.Load(); chosen != nil && *chosen != nil {
		behavior = (*chosen)(pod)
	}
	annotation := func(name string) string { return cmp.Or(pod.Annotations[name], node.Annotations[name]) }
	if startup, err := time.ParseDuration(annotation(StartupAnnotation)); err == nil {
		behavior.Startup = startup
	}
	if waiting := annotation(WaitingAnnotation); waiting != "" {
		behavior.Waiting, behavior.Message, behavior.Log = waiting, "simulated failure", "simulated failure\n"
	}
	return behavior
}

// applyTo gives a pod the status in which the Behavior ends.
func (b Behavior) applyTo(pod *corev1.Pod) {
	now := metav1.Now()
	state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, cmp.Or(pod.Status.StartTime, &now)
	var restarts int32
	switch {
	case b.Waiting == "CrashLoopBackOff":
		state, restarts = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: b.Waiting, Message: b.Message}}, 2
	case b.Waiting != "":
		state, pod.Status.Phase = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: b.Waiting, Message: b.Message}}, corev1.PodPending
	case b.Exits:
		ended := &corev1.ContainerStateTerminated{ExitCode: b.ExitCode, Reason: "Completed", Message: b.Message, FinishedAt: now}
		state, pod.Status.Phase = corev1.ContainerState{Terminated: ended}, corev1.PodSucceeded
		if b.ExitCode != 0 {
			ended.Reason, pod.Status.Phase = "Error", corev1.PodFailed
		}
	}
	ready := state.Running != nil && !b.NeverReady

	statuses := func(containers []corev1.Container, state corev1.ContainerState, ready bool, restarts int32) (all []corev1.ContainerStatus) {
		for _, container := range containers {
			status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, State: state, Ready: ready, RestartCount: restarts}
			if pod.Status.Phase != corev1.PodPending {
				status.ImageID = "simulated://" + container.Image
			}
			all = append(all, status)
		}
		return all
	}
	pod.Status.ContainerStatuses = statuses(pod.Spec.Containers, state, ready, restarts)
	if pod.Status.Phase == corev1.PodPending {
		pod.Status.InitContainerStatuses = statuses(pod.Spec.InitContainers, state, false, 0)
	} else {
		completed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", FinishedAt: now}}
		pod.Status.InitContainerStatuses = statuses(pod.Spec.InitContainers, completed, true, 0)
	}
	readiness := map[bool]corev1.ConditionStatus{true: corev1.ConditionTrue, false: corev1.ConditionFalse}[ready]
	pod.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: *pod.Status.StartTime},
		{Type: corev1.ContainersReady, Status: readiness, LastTransitionTime: now},
		{Type: corev1.PodReady, Status: readiness, LastTransitionTime: now},
	}
}
