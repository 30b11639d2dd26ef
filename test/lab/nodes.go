package lab

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
)

// kubeletAddress leads the API server to the stand-in that serves pods' logs.
var kubeletAddress = corev1.NodeAddress{Type: corev1.NodeExternalDNS, Address: "localhost"}

// Node returns the ready Linux node "node-NUMBER", from 1 up, to change and pass to AddNodes. Node 1 has the IP 198.18.0.1.
func Node(number int) *corev1.Node {
	name := fmt.Sprintf("node-%d", number)
	capacity := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("16"), corev1.ResourceMemory: resource.MustParse("64Gi"), corev1.ResourcePods: resource.MustParse("1000"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{}, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
		}},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"}},
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: fmt.Sprintf("198.18.%d.%d", number/256, number%256)},
				{Type: corev1.NodeHostName, Address: name},
			},
			NodeInfo: corev1.NodeSystemInfo{
				OperatingSystem: "linux", Architecture: "amd64", OSImage: "Debian GNU/Linux 12 (bookworm)",
				KernelVersion: "6.1.0", KubeletVersion: "v1.34.3", ContainerRuntimeVersion: "simulated://1",
			},
		},
	}
}

// Nodes returns Node(1) to Node(count).
func Nodes(count int) []*corev1.Node {
	nodes := make([]*corev1.Node, count)
	for i := range nodes {
		nodes[i] = Node(i + 1)
	}
	return nodes
}

// AddNodes registers simulated nodes. They send no heartbeats, so a Node stays as a test leaves it.
func (l *Lab) AddNodes(ctx context.Context, nodes ...*corev1.Node) error {
	return kube.Each(ctx, nodes, func(ctx context.Context, node *corev1.Node) error {
		node = node.DeepCopy()
		node.Status.Addresses = append(node.Status.Addresses, kubeletAddress)
		node.Status.DaemonEndpoints.KubeletEndpoint.Port = l.kubelets.port()
		_, err := l.Client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
		return err
	})
}
