package kube

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"
)

// Rollout is how far a DaemonSet or a Deployment has come.
type Rollout struct {
	Wanted, Updated, Ready int32
	// Held says that the workload replaces no pod by itself. It is then Done as soon as its pods are ready.
	Held, Done bool
}

// DaemonSetRollout reads a DaemonSet's status.
func DaemonSetRollout(set *appsv1.DaemonSet) Rollout {
	state := Rollout{Wanted: set.Status.DesiredNumberScheduled, Updated: set.Status.UpdatedNumberScheduled, Ready: set.Status.NumberAvailable}
	state.Held = set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	state.Done = set.Status.ObservedGeneration >= set.Generation && state.Ready >= state.Wanted && (state.Held || state.Updated >= state.Wanted)
	return state
}

// DeploymentRollout reads a Deployment's status.
func DeploymentRollout(deployment *appsv1.Deployment) Rollout {
	status := deployment.Status
	state := Rollout{Wanted: ptr.Deref(deployment.Spec.Replicas, 1), Updated: status.UpdatedReplicas, Ready: status.AvailableReplicas}
	state.Held = deployment.Spec.Paused
	replaced := state.Updated >= state.Wanted && status.Replicas == state.Updated
	state.Done = status.ObservedGeneration >= deployment.Generation && state.Ready >= state.Wanted && (state.Held || replaced)
	return state
}
