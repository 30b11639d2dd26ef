package kubeadm

import (
	"context"
	"fmt"
	"os/exec"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// UseRoutedNetwork gives pods a network that needs no image: the reference ptp plugin and static routes.
// Pods then reach each other, services, nodes and Ceph. It returns when every node is Ready and accepts pods.
func (s State) UseRoutedNetwork(ctx context.Context, client kubernetes.Interface) error {
	for _, node := range s.Nodes {
		subnet, err := podSubnet(ctx, client, node)
		if err != nil {
			return err
		}
		if err := s.route(ctx, subnet, node); err != nil {
			return err
		}
		if err := node.WriteFile(ctx, "/etc/cni/net.d/10-routed.conflist", render("routed.conflist", subnet), 0o644); err != nil {
			return err
		}
	}
	return WaitForReadyNodes(ctx, client)
}

// route sends a subnet to its owner, from the bridge and from every other node.
func (s State) route(ctx context.Context, subnet string, owner Node) error {
	route := []string{"ip", "route", "replace", subnet, "via", owner.IP}
	_, err := Output(exec.CommandContext(ctx, route[0], route[1:]...))
	for _, node := range s.Nodes {
		if err == nil && node != owner {
			_, err = node.Run(ctx, route...)
		}
	}
	return err
}

// WaitForReadyNodes waits until every node is Ready and has lost the taint that says otherwise.
func WaitForReadyNodes(ctx context.Context, client kubernetes.Interface) error {
	return Retry(ctx, func(ctx context.Context) error {
		nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, node := range nodes.Items {
			for _, condition := range node.Status.Conditions {
				if condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue {
					return fmt.Errorf("%s is not Ready: %s", node.Name, condition.Message)
				}
			}
			for _, taint := range node.Spec.Taints {
				if taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable {
					return fmt.Errorf("%s has the taint %s", node.Name, taint.Key)
				}
			}
		}
		return nil
	})
}

func podSubnet(ctx context.Context, client kubernetes.Interface, node Node) (string, error) {
	var subnet string
	err := Retry(ctx, func(ctx context.Context) error {
		object, err := client.CoreV1().Nodes().Get(ctx, node.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if subnet = object.Spec.PodCIDR; subnet == "" {
			return fmt.Errorf("%s has no pod CIDR", node.Name)
		}
		return nil
	})
	return subnet, err
}
