package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// hopelessReasons are the reasons for which a container waits after it has failed to start.
var hopelessReasons = []string{
	"CrashLoopBackOff", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError",
}

// PodReady reports whether a pod is ready and not being deleted.
func PodReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Trouble is why a pod is not ready.
type Trouble struct {
	Reason string
	// Container is the container at fault, if there is one.
	Container string
	// Hopeless is set when the pod has already failed, as opposed to still starting.
	Hopeless bool
}

// PodTrouble explains a pod that is not ready.
func PodTrouble(pod *corev1.Pod) Trouble {
	if pod.DeletionTimestamp != nil {
		return Trouble{Reason: "it is still terminating"}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return Trouble{Reason: explained(condition.Reason, condition.Message)}
		}
	}
	var first Trouble
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		trouble := containerTrouble(status)
		if trouble.Hopeless {
			return trouble
		}
		first = cmp.Or(first, trouble)
	}
	first.Hopeless = pod.Status.Phase == corev1.PodFailed
	if first.Reason == "" {
		first.Reason = explained("it is "+string(pod.Status.Phase), pod.Status.Message)
	}
	return first
}

func containerTrouble(status corev1.ContainerStatus) Trouble {
	trouble := Trouble{Container: status.Name}
	switch state := status.State; {
	case state.Waiting != nil:
		trouble.Reason = explained(state.Waiting.Reason, state.Waiting.Message)
		// A kubelet that has not yet read a ConfigMap or Secret reports a config error, which passes.
		trouble.Hopeless = slices.Contains(hopelessReasons, state.Waiting.Reason) && !strings.Contains(state.Waiting.Message, "failed to sync")
	case state.Terminated != nil && state.Terminated.ExitCode != 0:
		trouble.Reason = explained(fmt.Sprintf("exited with status %d", state.Terminated.ExitCode), state.Terminated.Message)
	case state.Running != nil && !status.Ready:
		trouble.Reason = "running, but not ready"
	default:
		return Trouble{}
	}
	trouble.Reason = "container " + status.Name + ": " + trouble.Reason
	return trouble
}

func explained(reason, message string) string {
	if message = strings.TrimSpace(message); message == "" {
		return reason
	}
	return reason + " (" + message + ")"
}
