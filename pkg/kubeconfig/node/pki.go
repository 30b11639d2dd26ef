package node

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
)

// The names of certificates are their paths below pki, without ".crt".
const (
	ClusterCA          = "ca"
	ServingCertificate = "apiserver"
)

// Authorities are the CAs that a control plane may have.
var Authorities = []string{ClusterCA, "front-proxy-ca", "etcd/ca"}

// Leaf is one of the control plane's own certificates.
type Leaf struct{ Name, Authority string }

// Leaves are the certificates that kubeadm renews, besides those in kubeconfigs.
var Leaves = []Leaf{
	{ServingCertificate, ClusterCA}, {"apiserver-kubelet-client", ClusterCA}, {"front-proxy-client", "front-proxy-ca"},
	{"apiserver-etcd-client", "etcd/ca"}, {"etcd/server", "etcd/ca"}, {"etcd/peer", "etcd/ca"}, {"etcd/healthcheck-client", "etcd/ca"},
}

// CertificateFile returns the file of a certificate.
func (n *Node) CertificateFile(name string) host.File {
	if file, read := n.pki[name]; read {
		return file
	}
	return host.Absent(n.Dir + "/pki/" + name + ".crt")
}

// KeyPath returns the path of a certificate's key.
func (n *Node) KeyPath(name string) string {
	return strings.TrimSuffix(n.CertificateFile(name).Path, ".crt") + ".key"
}

// Certificate returns a certificate, or nil if it is missing or corrupt.
func (n *Node) Certificate(name string) *x509.Certificate { return access.Leaf(n.pki[name].Data) }

// TrustedCA returns the cluster's CA in PEM, from pki or else from a kubeconfig.
func (n *Node) TrustedCA() []byte {
	candidates := [][]byte{n.pki[ClusterCA].Data}
	for _, conf := range n.Confs {
		candidates = append(candidates, conf.Context.Cluster.Material(access.CAKey).Data)
	}
	if i := slices.IndexFunc(candidates, func(data []byte) bool { return access.Leaf(data) != nil }); i >= 0 {
		return candidates[i]
	}
	return nil
}

// CanSign says why kubeadm cannot sign with one of the node's CAs.
func (n *Node) CanSign(authority string) error {
	path := n.CertificateFile(authority).Path
	switch certificate := n.Certificate(authority); {
	case certificate == nil:
		return fmt.Errorf("%s is missing or corrupt: restore it from another control plane or a backup", path)
	case access.Expired(certificate):
		return ExpiredCA(path, certificate)
	case !n.present[n.KeyPath(authority)]:
		return fmt.Errorf("%s has no key beside it, so this is an external CA, and kubeadm cannot sign with it. "+
			"Make requests with `kubeadm certs generate-csr`, and have that CA sign them", path)
	default:
		return nil
	}
}

// ExpiredCA explains why nothing can be renewed.
func ExpiredCA(place string, authority *x509.Certificate) error {
	return fmt.Errorf("the CA in %s %s, so no certificate that it signs can work. The cluster needs a new CA on every node "+
		"and in every kubeconfig: see \"Manual Rotation of CA Certificates\" in the Kubernetes documentation", place, access.Expiry(authority))
}

// Down reports whether the control plane cannot be working, because a certificate that it needs has expired.
func (n *Node) Down() bool {
	return slices.ContainsFunc([]string{ServingCertificate, "apiserver-etcd-client", "etcd/server", "etcd/peer"}, func(name string) bool {
		certificate := n.Certificate(name)
		return certificate != nil && access.Expired(certificate)
	})
}
