package calico

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubestead/kubestead/pkg/kube"
)

// How many names an error, and the one line of a finding, list before they count the rest.
const (
	ShownNames     = 10
	ShownInFinding = 3
)

// Selection picks nodes: those named, or else those that match Labels. The zero value picks all.
type Selection struct {
	// Nodes are names, in any letter case and short or fully qualified, or any of the nodes' addresses.
	Nodes  []string
	Labels labels.Selector
}

// List returns those of the cluster's nodes that Pick selects.
func (s Selection) List(ctx context.Context, client *kube.Client) ([]*corev1.Node, error) {
	nodes, err := Nodes(ctx, client)
	if err != nil {
		return nil, err
	}
	return s.Pick(nodes)
}

// Pick returns the selected nodes, each once. A name that fits no node or several is an error, as is an empty result.
func (s Selection) Pick(nodes []*corev1.Node) ([]*corev1.Node, error) {
	var picked []*corev1.Node
	if len(s.Nodes) == 0 {
		for _, node := range nodes {
			if s.Labels == nil || s.Labels.Matches(labels.Set(node.Labels)) {
				picked = append(picked, node)
			}
		}
		if len(picked) == 0 && s.Labels != nil {
			return nil, fmt.Errorf("no node has labels that match %q", s.Labels)
		}
		return picked, nil
	}
	index := NewNodeIndex(nodes)
	seen := map[string]bool{}
	for _, given := range s.Nodes {
		node, err := index.Find(given)
		if err != nil {
			return nil, err
		}
		if !seen[node.Name] {
			seen[node.Name] = true
			picked = append(picked, node)
		}
	}
	return picked, nil
}
