package calico

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
)

// PodQuery selects the calico-node pods, grouped by node, without the bulk of their specs.
func (i *Install) PodQuery() kube.Query[*corev1.Pod] {
	byNode := func(pod *corev1.Pod) []string { return []string{PodNode(pod)} }
	return kube.Query[*corev1.Pod]{Labels: i.Selector(), GroupBy: byNode, Trim: func(pod *corev1.Pod) {
		spec := corev1.PodSpec{NodeName: PodNode(pod)}
		if agent := ContainerNamed(&pod.Spec, NodeContainer); agent != nil {
			spec.Containers = []corev1.Container{{Name: agent.Name, Image: agent.Image}}
		}
		pod.Spec, pod.Annotations = spec, nil
		if kube.PodReady(pod) {
			pod.Status = corev1.PodStatus{Phase: pod.Status.Phase, Conditions: []corev1.PodCondition{
				{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(ReadySince(pod))},
			}}
		}
	}}
}

// IsCurrent reports whether a pod comes from a revision. With none recorded, every pod does.
func IsCurrent(pod *corev1.Pod, revision string) bool {
	return revision == "" || kube.PodRevision(pod) == revision
}

// ReadySince returns when a pod became ready, or when it was made if that is not known.
func ReadySince(pod *corev1.Pod) time.Time {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue && !condition.LastTransitionTime.IsZero() {
			return condition.LastTransitionTime.Time
		}
	}
	return pod.CreationTimestamp.Time
}

// PodNode returns the node of a DaemonSet's pod, which until it is scheduled stands only in its affinity.
func PodNode(pod *corev1.Pod) string {
	affinity := pod.Spec.Affinity
	if pod.Spec.NodeName != "" || affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return pod.Spec.NodeName
	}
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key == metav1.ObjectNameField && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

// PodVersion returns the tag of a pod's calico-node image, or "" if it has none.
func PodVersion(pod *corev1.PodSpec) string {
	container := ContainerNamed(pod, NodeContainer)
	if container == nil {
		return ""
	}
	return kube.ParseImage(container.Image).Tag
}

// ContainerNamed returns a pod's container or init container of that name, or nil.
func ContainerNamed(pod *corev1.PodSpec, name string) *corev1.Container {
	for _, containers := range [][]corev1.Container{pod.Containers, pod.InitContainers} {
		if i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
			return &containers[i]
		}
	}
	return nil
}
