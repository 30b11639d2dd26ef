package calico

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/kubestead/kubestead/pkg/kube"
)

const annotationPrefix = "projectcalico.org/"

// NodeQuery selects every node, with only what Calico's commands read of it.
var NodeQuery = kube.Query[*corev1.Node]{Trim: func(node *corev1.Node) {
	maps.DeleteFunc(node.Annotations, func(key, _ string) bool { return !strings.HasPrefix(key, annotationPrefix) })
	status := node.Status
	node.Status = corev1.NodeStatus{Addresses: status.Addresses, NodeInfo: status.NodeInfo, Conditions: []corev1.NodeCondition{
		kube.NodeCondition(node, corev1.NodeReady), kube.NodeCondition(node, corev1.NodeNetworkUnavailable),
	}}
}}

// Nodes lists what NodeQuery selects.
func Nodes(ctx context.Context, client *kube.Client) ([]*corev1.Node, error) {
	nodes, err := kube.List(ctx, client.CoreV1().Nodes(), NodeQuery)
	if err != nil {
		return nil, fmt.Errorf("cannot list the nodes: %w", err)
	}
	return nodes, nil
}

// NodeNames returns the names of nodes.
func NodeNames(nodes []*corev1.Node) sets.Set[string] {
	names := make(sets.Set[string], len(nodes))
	for _, node := range nodes {
		names.Insert(node.Name)
	}
	return names
}

// PodQuery selects the calico-node pods, grouped by node, without the bulk of their specs.
func (i *Install) PodQuery() kube.Query[*corev1.Pod] {
	return kube.Query[*corev1.Pod]{Labels: i.Selector(), GroupBy: PodNode, Trim: func(pod *corev1.Pod) {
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

// KubeletWorks reports whether a node is Ready, or lacks only the CNI configuration that a new calico-node pod would write.
func KubeletWorks(node *corev1.Node) bool {
	ready := kube.NodeCondition(node, corev1.NodeReady)
	// The kubelet puts several troubles in one bracketed list, which this does not match.
	return ready.Status == corev1.ConditionTrue ||
		ready.Status == corev1.ConditionFalse && strings.HasPrefix(ready.Message, "container runtime network not ready")
}

// NetworkUnavailable reports whether a node's network is marked as down, which keeps new pods away from it.
func NetworkUnavailable(node *corev1.Node) bool {
	return kube.NodeCondition(node, corev1.NodeNetworkUnavailable).Status == corev1.ConditionTrue
}

// IsWindows reports whether a node runs Windows.
func IsWindows(node *corev1.Node) bool {
	return node.Labels[corev1.LabelOSStable] == string(corev1.Windows) || node.Status.NodeInfo.OperatingSystem == string(corev1.Windows)
}

// IsRouteReflector reports whether a node reflects BGP routes, by Calico's annotation or kubespray's label.
func IsRouteReflector(node *corev1.Node) bool {
	return node.Annotations[annotationPrefix+"RouteReflectorClusterID"] != "" || node.Labels["i-am-a-route-reflector"] == "true"
}

// NodeAddresses returns the IP addresses that a node's kubelet reports.
func NodeAddresses(node *corev1.Node) []netip.Addr {
	var addresses []netip.Addr
	for _, address := range node.Status.Addresses {
		if ip, ok := ParseAddress(address.Address); ok {
			addresses = append(addresses, ip)
		}
	}
	return addresses
}

// DetectedAddresses returns the addresses that calico-node chose for a node, which it records there with the Kubernetes datastore.
func DetectedAddresses(node *corev1.Node) []netip.Addr {
	var addresses []netip.Addr
	for _, key := range []string{"IPv4Address", "IPv6Address"} {
		if ip, ok := ParseAddress(node.Annotations[annotationPrefix+key]); ok {
			addresses = append(addresses, ip)
		}
	}
	return addresses
}
