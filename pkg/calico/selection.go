package calico

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubestead/kubestead/pkg/report"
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

// ParseAddress parses an IP address, also in the forms that `ip address` and URLs show: with a prefix length, a zone or brackets.
func ParseAddress(text string) (netip.Addr, bool) {
	text, _, _ = strings.Cut(text, "/")
	address, err := netip.ParseAddr(strings.Trim(text, "[]"))
	return address.Unmap().WithZone(""), err == nil
}
