package kubeconfig

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// NodeAddresses returns an address of each selected Linux node: its name for "", or else the address of that type.
func NodeAddresses(ctx context.Context, client *kube.Client, selector string, kind corev1.NodeAddressType, progress report.Progress) ([]string, error) {
	nodes, err := kube.List(ctx, client.CoreV1().Nodes(), kube.Query[*corev1.Node]{Labels: selector, Trim: func(n *corev1.Node) { n.Status.Images = nil }})
	if err != nil {
		return nil, fmt.Errorf("cannot list the nodes (--ssh HOST,... needs no API server): %w", err)
	}
	var addresses []string
	for _, one := range nodes {
		i := slices.IndexFunc(one.Status.Addresses, func(address corev1.NodeAddress) bool { return address.Type == kind })
		switch {
		case one.Labels[corev1.LabelOSStable] == "windows":
			progress.Warnf("Skipping %s, which runs Windows", one.Name)
		case kind == "":
			addresses = append(addresses, one.Name)
		case i < 0:
			return nil, fmt.Errorf("node %s has no %s: choose another --node-address", one.Name, kind)
		default:
			addresses = append(addresses, one.Status.Addresses[i].Address)
		}
	}
	if addresses == nil {
		return nil, errors.New("no Linux node is selected")
	}
	return addresses, nil
}
