package calico

import corev1 "k8s.io/api/core/v1"

// ContainerNamed returns a pod's container or init container of that name, or nil.
func ContainerNamed(pod *corev1.PodSpec, name string) *corev1.Container {
	return containerNamed(pod, name)
}
