package kube

import corev1 "k8s.io/api/core/v1"

// NodeCondition returns a node's condition of that type, with an empty Status if the node has none.
func NodeCondition(node *corev1.Node, kind corev1.NodeConditionType) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.NodeCondition{Type: kind}
}

// NodeReady reports whether a node's kubelet is ready.
func NodeReady(node *corev1.Node) bool {
	return NodeCondition(node, corev1.NodeReady).Status == corev1.ConditionTrue
}
