// Package facts answers what a playbook needs to know about a host before it sets up Calico.
package facts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
	"github.com/kubestead/kubestead/pkg/userfile"
)

const fileLimit = userfile.MiB

// Sources say where to look. A file wins over the cluster.
type Sources struct {
	// Host is a node's name, or any of a host's addresses, those that its kubelet does not use included.
	Host []string
	// CNIConfig and OSRelease are paths.
	CNIConfig, OSRelease string
	// Connect is called only if the files leave a question open.
	Connect   func() (*kube.Client, error)
	Namespace string
	Progress  report.Progress
}

// Facts holds what the sources gave.
type Facts struct {
	Datastore calico.Datastore `json:"datastore,omitempty"`
	// DatastoreSource is the file or the DaemonSet that Datastore was read from.
	DatastoreSource string     `json:"datastoreSource,omitempty"`
	NodeName        string     `json:"nodeName,omitempty"`
	OS              *OS        `json:"os,omitempty"`
	WireGuard       *WireGuard `json:"wireguard,omitempty"`
}

// Gather reads the facts.
func Gather(ctx context.Context, sources Sources) (*Facts, error) {
	facts := &Facts{}
	if err := facts.readFiles(sources); err != nil {
		return nil, err
	}
	onlyOSAsked := sources.OSRelease != "" && sources.CNIConfig == ""
	if len(sources.Host) > 0 || facts.Datastore == "" && !onlyOSAsked {
		if err := facts.readCluster(ctx, sources); err != nil {
			return nil, err
		}
	}
	if facts.OS != nil {
		facts.WireGuard = facts.OS.wireGuard()
	}
	return facts, nil
}

func (f *Facts) readFiles(sources Sources) error {
	if path := sources.OSRelease; path != "" {
		text, err := userfile.ReadText(path, fileLimit)
		if err != nil {
			return err
		}
		if f.OS, err = ParseOSRelease(text); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if path := sources.CNIConfig; path != "" {
		text, err := userfile.ReadText(path, fileLimit)
		if errors.Is(err, fs.ErrNotExist) {
			// A host has no such file until Calico has run on it.
			sources.Progress.Warnf("%s does not exist, so the datastore is read from the cluster", path)
			return nil
		} else if err != nil {
			return err
		}
		plugin, err := calico.ParseConflist(text)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		f.Datastore, f.DatastoreSource = plugin.Datastore(), path
	}
	return nil
}

func (f *Facts) readCluster(ctx context.Context, sources Sources) error {
	client, err := sources.Connect()
	if err != nil {
		return err
	}
	if len(sources.Host) > 0 {
		nodes, err := calico.Nodes(ctx, client)
		if err != nil {
			return err
		}
		node, err := findHost(nodes, sources.Host)
		if err != nil {
			return err
		}
		if f.NodeName = node.Name; f.OS == nil {
			f.OS = osOfNode(node.Status.NodeInfo)
		}
	}
	if f.Datastore != "" {
		return nil
	}
	install, err := calico.Find(ctx, client, sources.Namespace)
	if errors.Is(err, calico.ErrNotInstalled) && (f.NodeName != "" || f.OS != nil) {
		sources.Progress.Warnf("Calico is not installed, so there is no datastore to report")
		return nil
	} else if err != nil {
		return err
	}
	f.Datastore, f.DatastoreSource = install.Datastore, "DaemonSet "+install.Namespace+"/"+install.Name
	return nil
}

// findHost returns the one node that a host's names and addresses lead to.
// InternalIPs go first, because hosts often share their other addresses, such as that of a NAT gateway or of docker0.
func findHost(nodes []*corev1.Node, host []string) (*corev1.Node, error) {
	var addresses []netip.Addr
	for _, given := range host {
		if address, ok := calico.ParseAddress(given); ok {
			addresses = append(addresses, address)
		}
	}
	index := calico.NewNodeIndex(nodes)
	var matches []*corev1.Node
	for _, kind := range []corev1.NodeAddressType{corev1.NodeInternalIP, corev1.NodeExternalIP} {
		if len(matches) == 0 {
			matches = slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool { return !hasAddress(node, kind, addresses) })
		}
	}
	for _, given := range host {
		if _, isAddress := calico.ParseAddress(given); !isAddress {
			matches = append(matches, index.Matches(given)...)
		}
	}
	switch names := calico.NodeNames(matches); names.Len() {
	case 1:
		return matches[0], nil
	case 0:
		return nil, index.NoMatch(strings.Join(host, ", "))
	default:
		return nil, calico.SeveralMatch(strings.Join(host, ", "), matches)
	}
}

func hasAddress(node *corev1.Node, kind corev1.NodeAddressType, wanted []netip.Addr) bool {
	return slices.ContainsFunc(node.Status.Addresses, func(entry corev1.NodeAddress) bool {
		address, ok := calico.ParseAddress(entry.Address)
		return ok && entry.Type == kind && slices.Contains(wanted, address)
	})
}
