package node

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// The components that kubeadm sets up.
const (
	Kubelet           = "kubelet"
	Etcd              = "etcd"
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
)

// confOf names the kubeconfig of each component.
var confOf = map[string]string{Kubelet: KubeletConf, ControllerManager: ControllerConf, Scheduler: SchedulerConf}

type staticPod struct {
	name, namespace string
	flags           map[string]string
	// files are the paths that the pod mounts or names in a flag.
	files []string
}

func parseStaticPod(manifest []byte) *staticPod {
	var spec corev1.Pod
	if yaml.Unmarshal(manifest, &spec) != nil || spec.Name == "" {
		return nil
	}
	pod := &staticPod{name: spec.Name, namespace: cmp.Or(spec.Namespace, "default"), flags: map[string]string{}}
	for _, container := range spec.Spec.Containers {
		for _, word := range slices.Concat(container.Command, container.Args) {
			if name, value, isFlag := strings.Cut(word, "="); isFlag {
				pod.flags[strings.TrimLeft(name, "-")] = value
				pod.files = append(pod.files, value)
			}
		}
	}
	for _, volume := range spec.Spec.Volumes {
		if volume.HostPath != nil {
			pod.files = append(pod.files, volume.HostPath.Path)
		}
	}
	return pod
}

func (n *Node) pod(name string) *staticPod {
	if i := slices.IndexFunc(n.pods, func(pod *staticPod) bool { return pod.name == name }); i >= 0 {
		return n.pods[i]
	}
	return nil
}

func (n *Node) flag(pod, name string) string {
	if found := n.pod(pod); found != nil {
		return found.flags[name]
	}
	return ""
}
