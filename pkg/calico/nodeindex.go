package calico

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/report"
)

// NodeIndex finds nodes by what people call them.
type NodeIndex struct {
	nodes                               []*corev1.Node
	byName, byAlias, byShort, byAddress nodesByKey
}

type nodesByKey map[string][]*corev1.Node

func (m nodesByKey) add(key string, node *corev1.Node) {
	if known := m[key]; len(known) == 0 || known[len(known)-1] != node {
		m[key] = append(known, node)
	}
}

// NewNodeIndex indexes nodes by their names, host names and addresses.
func NewNodeIndex(nodes []*corev1.Node) *NodeIndex {
	index := &NodeIndex{nodes: nodes, byName: nodesByKey{}, byAlias: nodesByKey{}, byShort: nodesByKey{}, byAddress: nodesByKey{}}
	for _, node := range nodes {
		index.byName.add(node.Name, node)
		names := []string{node.Name}
		for _, address := range node.Status.Addresses {
			if ip, ok := ParseAddress(address.Address); ok {
				index.byAddress.add(ip.String(), node)
			} else {
				names = append(names, hostName(address.Address))
			}
		}
		for _, ip := range DetectedAddresses(node) {
			index.byAlias.add(ip.String(), node)
		}
		for _, name := range names {
			index.byAlias.add(name, node)
			if _, isAddress := ParseAddress(name); !isAddress {
				short, _, _ := strings.Cut(name, ".")
				index.byShort.add(short, node)
			}
		}
	}
	return index
}

// Matches returns the nodes that a name or an address fits best.
func (x *NodeIndex) Matches(given string) []*corev1.Node {
	name := hostName(given)
	tiers := [][]*corev1.Node{x.byName[name]}
	if ip, ok := ParseAddress(name); ok {
		tiers = append(tiers, x.byAddress[ip.String()], x.byAlias[ip.String()])
	} else {
		// A qualified name fits a node that has a short name, but never one in another domain.
		short, _, _ := strings.Cut(name, ".")
		tiers = append(tiers, x.byAlias[name], x.byShort[name], x.byName[short])
	}
	if best := slices.IndexFunc(tiers, func(nodes []*corev1.Node) bool { return len(nodes) > 0 }); best >= 0 {
		return tiers[best]
	}
	return nil
}

// Find returns the one node that a name or an address fits, or an error that lists the candidates.
func (x *NodeIndex) Find(given string) (*corev1.Node, error) {
	switch matches := x.Matches(given); len(matches) {
	case 1:
		return matches[0], nil
	case 0:
		return nil, x.NoMatch(given)
	default:
		return nil, SeveralMatch(given, matches)
	}
}

// NoMatch is the error for a name or an address that fits no node.
func (x *NodeIndex) NoMatch(given string) error {
	return fmt.Errorf("no node has the name or address %q; the candidates are %s", given, describeNodes(x.closestFirst(hostName(given))))
}

// SeveralMatch is the error for a name or an address that fits more than one node.
func SeveralMatch(given string, matches []*corev1.Node) error {
	return fmt.Errorf("%q fits several nodes: %s. Give the full name of one", given, describeNodes(matches))
}

func (x *NodeIndex) closestFirst(name string) []*corev1.Node {
	shared := func(node *corev1.Node) (length int) {
		for length < min(len(name), len(node.Name)) && name[length] == node.Name[length] {
			length++
		}
		return length
	}
	return slices.SortedStableFunc(slices.Values(x.nodes), func(a, b *corev1.Node) int { return shared(b) - shared(a) })
}

func describeNodes(nodes []*corev1.Node) string {
	if len(nodes) == 0 {
		return "none: the cluster has no nodes"
	}
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
		if addresses := NodeAddresses(node); len(addresses) > 0 {
			names[i] += " (" + addresses[0].String() + ")"
		}
	}
	return report.Some(names, ShownNames)
}

func hostName(given string) string {
	return strings.TrimSuffix(strings.ToLower(strings.TrimSpace(given)), ".")
}
