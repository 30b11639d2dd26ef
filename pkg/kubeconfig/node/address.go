package node

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
)

// advertised returns the address of the node's own API server, which is not valid if that is unknown.
func (n *Node) advertised() netip.Addr {
	address, err := netip.ParseAddr(n.flag(APIServer, "advertise-address"))
	// kubeadm lists the service address first, and the node's second.
	if serving := n.Certificate(ServingCertificate); err != nil && serving != nil && len(serving.IPAddresses) > 1 {
		address, _ = netip.AddrFromSlice(serving.IPAddresses[1])
	}
	return address.Unmap()
}

// OwnServer returns the URL of the node's own API server, or "" if there is no sign of one.
func (n *Node) OwnServer() string {
	if n.pod(APIServer) == nil {
		for _, conf := range n.Confs {
			if conf.Err == nil && n.StaysLocal(conf) {
				return conf.Context.Server()
			}
		}
	}
	if !n.advertised().IsValid() {
		return ""
	}
	return "https://" + net.JoinHostPort(n.advertised().String(), cmp.Or(n.flag(APIServer, "secure-port"), "6443"))
}

// StaysLocal reports whether a file belongs to a control plane's component, and points at that node's own API server.
func (n *Node) StaysLocal(conf *Conf) bool {
	text := conf.Context.Server()
	server, err := access.ParseServer(text)
	if err != nil || !n.ControlPlane || conf.IsAdmin() || conf.Name == BootstrapConf {
		return false
	}
	if port := n.flag(APIServer, "secure-port"); port != "" && port != access.Port(server) {
		return false
	}
	address, err := netip.ParseAddr(server.Hostname())
	switch {
	case access.IsLoopback(text):
		return true
	case err != nil:
		return strings.EqualFold(server.Hostname(), n.Name)
	case n.advertised().IsValid():
		// Another address of the node may be a virtual IP that it holds only for now.
		return address == n.advertised()
	default:
		return slices.Contains(n.Addresses, address) || n.onlyComponentsUse(text)
	}
}

// onlyComponentsUse recognises kubeadm's layout where nothing else tells: one server for both components, another for admins.
func (n *Node) onlyComponentsUse(server string) bool {
	uses := func(name string) bool {
		return n.Conf(name) != nil && access.SameServer(n.Conf(name).Context.Server(), server)
	}
	return uses(ControllerConf) && uses(SchedulerConf) && !uses(AdminConf)
}

// CheckOwnAddress refuses a move that is really a change of the node's own IP.
func (n *Node) CheckOwnAddress(endpoint *url.URL) error {
	old, err := netip.ParseAddr(n.flag(APIServer, "advertise-address"))
	if err != nil || old.IsLoopback() || len(n.Addresses) == 0 || slices.Contains(n.Addresses, old) {
		return nil
	}
	// An advertised address may be translated on its way here, but etcd can listen only on one that the node has.
	etcdLostIt := n.Live && strings.Contains(n.flag(Etcd, "listen-peer-urls"), net.JoinHostPort(old.String(), ""))
	target, _ := netip.ParseAddr(endpoint.Hostname())
	if !etcdLostIt && (target.IsLoopback() || !slices.Contains(n.Addresses, target)) {
		return nil
	}
	return fmt.Errorf("this is a change of the node's own IP: its API server advertises %s, which the node no longer has. "+
		"That also takes new etcd peer URLs and certificates, and new static pod manifests, which this command does not make. "+
		"Give the node its old address back, or reset it and join it again", old)
}
