package calico

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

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

// ParseAddress parses an IP address, also in the forms that `ip address` and URLs show: with a prefix length, a zone or brackets.
func ParseAddress(text string) (netip.Addr, bool) {
	text, _, _ = strings.Cut(text, "/")
	address, err := netip.ParseAddr(strings.Trim(text, "[]"))
	return address.Unmap().WithZone(""), err == nil
}
