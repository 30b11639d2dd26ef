package node

import (
	"cmp"
	"path"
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

// Users returns the components that read any of the files when they start, in the order in which to restart them.
func (n *Node) Users(paths ...string) []string {
	var users []string
	for _, one := range paths {
		name, inDir := strings.CutPrefix(one, n.Dir+"/")
		if one == n.Rotating.Path || name == KubeletConf {
			users = append(users, Kubelet)
		}
		for _, pod := range n.pods {
			// kubespray's manifests reach pki through its other name.
			if inDir && slices.ContainsFunc(pod.files, func(file string) bool {
				return slices.Contains([]string{one, DefaultDir + "/" + name, DefaultDir + "/" + strings.Replace(name, "pki/", "ssl/", 1)}, path.Clean(file))
			}) {
				users = append(users, pod.name)
			}
		}
		if inDir && len(n.pods) == 0 {
			users = append(users, usualUsers(name)...)
		}
	}
	slices.SortFunc(users, func(a, b string) int { return cmp.Or(cmp.Compare(stageOf(a), stageOf(b)), cmp.Compare(a, b)) })
	return slices.Compact(users)
}

// usualUsers stands in for manifests that are not there.
func usualUsers(name string) []string {
	for component, conf := range confOf {
		if conf == name {
			return []string{component}
		}
	}
	switch {
	case strings.HasPrefix(name, "pki/etcd/"):
		return []string{Etcd}
	case strings.HasPrefix(name, "pki/"):
		return []string{APIServer}
	default:
		return nil
	}
}

// stageOf orders restarts: the kubelet starts the pods, and the other pods need the API server.
func stageOf(component string) int {
	return cmp.Or(map[string]int{Kubelet: 1, Etcd: 2, APIServer: 2}[component], 3)
}

// Stages groups the components that Users returned. Those of one stage restart together.
func Stages(components []string) [][]string {
	var stages [][]string
	for i, component := range components {
		if i == 0 || stageOf(component) != stageOf(components[i-1]) {
			stages = append(stages, nil)
		}
		stages[len(stages)-1] = append(stages[len(stages)-1], component)
	}
	return stages
}

// CanRestart reports whether a component runs here in a way that this package can restart.
func (n *Node) CanRestart(component string) bool {
	return n.Live && (component == Kubelet || n.pod(component) != nil)
}
