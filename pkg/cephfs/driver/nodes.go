package driver

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubestead/kubestead/pkg/kube"
)

// Nodes is a live view of the nodes and of the driver on each.
type Nodes struct {
	// All includes nodes without the driver.
	All      *kube.View[*corev1.Node]
	csiNodes *kube.View[*storagev1.CSINode]
	plugins  *kube.View[*corev1.Pod]
}

// Node is a node that runs the node plugin.
type Node struct {
	*corev1.Node
	Plugin *corev1.Pod
	// Registered is set once the kubelet knows the driver.
	Registered bool
}

// NodeRights are what WatchNodes needs.
func NodeRights(namespace string) []kube.Right {
	return slices.Concat(
		kube.Rights("", "nodes", "list", "watch"), kube.Rights("", "csinodes.storage.k8s.io", "list", "watch"),
		kube.Rights(namespace, "pods", "list", "watch"),
	)
}

// WatchNodes starts the view for the driver in a namespace.
func WatchNodes(watcher *kube.Watcher, client *kube.Client, namespace string) *Nodes {
	return &Nodes{
		All: kube.Watch(watcher, client.CoreV1().Nodes(), kube.Query[*corev1.Node]{Trim: func(node *corev1.Node) {
			node.Annotations, node.Status = nil, corev1.NodeStatus{Conditions: node.Status.Conditions, NodeInfo: node.Status.NodeInfo}
		}}),
		csiNodes: kube.Watch(watcher, client.StorageV1().CSINodes(), kube.Query[*storagev1.CSINode]{}),
		plugins: kube.Watch(watcher, client.CoreV1().Pods(namespace), kube.Query[*corev1.Pod]{
			Labels:  Selector("node"),
			Trim:    func(pod *corev1.Pod) { pod.Spec = corev1.PodSpec{NodeName: pod.Spec.NodeName} },
			GroupBy: func(pod *corev1.Pod) []string { return []string{pod.Spec.NodeName} },
		}),
	}
}

// Get returns a node, if it runs the node plugin.
func (n *Nodes) Get(driverName, name string) (Node, bool) {
	node, found := n.All.Get(metav1.NamespaceNone, name)
	pods := n.plugins.Group(name)
	if !found || len(pods) == 0 {
		return Node{}, false
	}
	newest := slices.MaxFunc(pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	drivers, found := n.csiNodes.Get(metav1.NamespaceNone, name)
	registered := found && slices.ContainsFunc(drivers.Spec.Drivers, func(listed storagev1.CSINodeDriver) bool { return listed.Name == driverName })
	return Node{Node: node, Plugin: newest, Registered: registered}, true
}

// List returns the nodes that run the node plugin, by name.
func (n *Nodes) List(driverName string) (nodes []Node) {
	for _, candidate := range n.All.List() {
		if node, found := n.Get(driverName, candidate.Name); found {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// CanMount reports whether a pod on this node could mount a volume now.
func (n Node) CanMount() bool {
	return n.Registered && kube.NodeReady(n.Node) && kube.PodReady(n.Plugin)
}

// KernelBefore reports whether a node's kernel is known to be older than a version of Linux.
func KernelBefore(node *corev1.Node, major, minor uint) bool {
	kernel, err := version.ParseGeneric(node.Status.NodeInfo.KernelVersion)
	return err == nil && kernel.LessThan(version.MajorMinor(major, minor))
}

// OnlyFuse reports whether the driver falls back on ceph-fuse on a node, whatever a volume asks for.
func OnlyFuse(node *corev1.Node) bool { return KernelBefore(node, 4, 17) }

// UnregisteredFix is what to do about a node whose plugin runs but whose kubelet does not know the driver.
const UnregisteredFix = "find the kubelet's --root-dir on that node, and pass it to `kubectl cephfs upgrade --kubelet-dir`"
