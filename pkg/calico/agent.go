package calico

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/kubestead/kubestead/pkg/kube"
)

// Agent is a node and its calico-node pod, which is nil if there is none.
type Agent struct {
	Node *corev1.Node
	Pod  *corev1.Pod
}

// Agent pairs a node with the newest of its pods that the DaemonSet owns, preferring one that is not terminating.
func (i *Install) Agent(node *corev1.Node, pods []*corev1.Pod) Agent {
	agent := Agent{Node: node}
	for _, pod := range pods {
		if !metav1.IsControlledBy(pod, i.DaemonSet) {
			continue
		}
		best := agent.Pod
		if best == nil || best.DeletionTimestamp != nil || pod.DeletionTimestamp == nil && best.CreationTimestamp.Before(&pod.CreationTimestamp) {
			agent.Pod = pod
		}
	}
	return agent
}

// Agents pairs each node that should run calico-node with its pod.
func (i *Install) Agents(nodes []*corev1.Node, pods []*corev1.Pod) []Agent {
	byNode := make(map[string][]*corev1.Pod, len(nodes))
	for _, pod := range pods {
		byNode[PodNode(pod)] = append(byNode[PodNode(pod)], pod)
	}
	agents := make([]Agent, 0, len(nodes))
	for _, node := range nodes {
		if agent := i.Agent(node, byNode[node.Name]); i.Covers(agent) {
			agents = append(agents, agent)
		}
	}
	return agents
}

// Covers reports whether a node has a calico-node pod or should have one.
func (i *Install) Covers(agent Agent) bool {
	return i.Excludes(agent.Node) == "" || agent.Pod != nil && agent.Pod.DeletionTimestamp == nil
}

// Covered returns the nodes on which the DaemonSet puts a pod.
func (i *Install) Covered(nodes []*corev1.Node) []*corev1.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool { return i.Excludes(node) != "" })
}

// Excludes returns why the DaemonSet puts no pod on a node, or "" if it does.
func (i *Install) Excludes(node *corev1.Node) string {
	if IsWindows(node) {
		return "it is a Windows node, where Calico does not run in this DaemonSet"
	}
	spec := &i.DaemonSet.Spec.Template.Spec
	if fits, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *spec}).Match(node); !fits {
		return "the DaemonSet's node selector or affinity leaves it out"
	}
	for _, taint := range node.Spec.Taints {
		// The controller tolerates the taints for node conditions by itself.
		if taint.Effect == corev1.TaintEffectPreferNoSchedule || strings.HasPrefix(taint.Key, "node.kubernetes.io/") {
			continue
		}
		if !slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Background(), &taint, true) }) {
			return "the DaemonSet does not tolerate its taint " + taint.Key
		}
	}
	return ""
}

// Problem returns why a node that should run calico-node has no working one, or "" if it has.
func (a Agent) Problem() string {
	switch {
	case !KubeletWorks(a.Node):
		return "the node is not Ready"
	case a.Pod == nil:
		return "it has no calico-node pod"
	case !kube.PodReady(a.Pod):
		return fmt.Sprintf("pod %s is not ready: %s", a.Pod.Name, kube.PodTrouble(a.Pod).Reason)
	case !kube.NodeReady(a.Node):
		return fmt.Sprintf("pod %s is ready, but the kubelet finds no CNI configuration", a.Pod.Name)
	case NetworkUnavailable(a.Node):
		return fmt.Sprintf("pod %s is ready, but the node has NetworkUnavailable=True (%s)", a.Pod.Name, kube.NodeCondition(a.Node, corev1.NodeNetworkUnavailable).Reason)
	default:
		return ""
	}
}
