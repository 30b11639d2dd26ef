package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestPodTroubleBlamesTheContainerThatFailed(t *testing.T) {
	waiting := func(name, reason string) []corev1.ContainerStatus {
		return []corev1.ContainerStatus{{Name: name, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}}}
	}
	unschedulable := []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: "Unschedulable", Message: "no ports"}}
	unsynced := waiting("main", "CreateContainerConfigError")
	unsynced[0].State.Waiting.Message = "failed to sync configmap cache"
	assert.False(t, PodTrouble(&corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: unsynced}}).Hopeless)
	for want, status := range map[Trouble]corev1.PodStatus{
		{Reason: "container init: CrashLoopBackOff", Container: "init", Hopeless: true}: {
			InitContainerStatuses: waiting("init", "CrashLoopBackOff"), ContainerStatuses: waiting("main", "PodInitializing"),
		},
		{Reason: "container side: ImagePullBackOff", Container: "side", Hopeless: true}: {
			ContainerStatuses: append(waiting("main", "ContainerCreating"), waiting("side", "ImagePullBackOff")...),
		},
		{Reason: "container main: ContainerCreating", Container: "main"}: {ContainerStatuses: waiting("main", "ContainerCreating")},
		{Reason: "Unschedulable (no ports)"}:                             {Conditions: unschedulable},
		{Reason: "it is Failed (evicted)", Hopeless: true}:               {Phase: corev1.PodFailed, Message: "evicted"},
	} {
		assert.Equal(t, want, PodTrouble(&corev1.Pod{Status: status}))
	}
}
