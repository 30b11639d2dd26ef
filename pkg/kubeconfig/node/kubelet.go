package node

import (
	"cmp"
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"path"
	"regexp"
	"strings"

	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/lint"
)

// userPrefix begins the user name of every kubelet.
const userPrefix = "system:node:"

var (
	hostnameOverride = regexp.MustCompile(`--hostname-override[= ]([\w.-]+)`)
	certDirFlag      = regexp.MustCompile(`--cert-dir[= ](/[^\s"']+)`)
)

func (n *Node) readKubelet(ctx context.Context, certDir string) error {
	var flags string
	if n.Live {
		files, err := n.Host.Read(ctx, kubeletFlagsFile)
		if err != nil {
			return err
		}
		flags = string(files[0].Data)
	}
	var certificate access.Material
	if conf := n.Conf(KubeletConf); conf != nil {
		certificate = conf.Context.User.Material(access.CertificateKey)
	}
	if source := certificate.Source; source != nil && path.Base(source.Path) == lint.RotatingName {
		certDir = cmp.Or(certDir, path.Dir(source.Path))
	}
	if n.Live {
		certDir = cmp.Or(certDir, submatch(certDirFlag, flags), DefaultKubeletCertDir)
	}
	if certDir != "" {
		files, err := n.Host.Read(ctx, path.Join(certDir, lint.RotatingName))
		if err != nil {
			return err
		}
		n.Rotating = files[0]
	}
	n.Name = cmp.Or(nameIn(access.Leaf(n.Rotating.Data)), nameIn(access.Leaf(certificate.Data)),
		submatch(hostnameOverride, flags), n.nameInEtcdCertificate(), strings.ToLower(n.Hostname))
	return nil
}

func submatch(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func nameIn(certificate *x509.Certificate) string {
	if certificate == nil || !strings.HasPrefix(certificate.Subject.CommonName, userPrefix) {
		return ""
	}
	return strings.TrimPrefix(certificate.Subject.CommonName, userPrefix)
}

// nameInEtcdCertificate relies on kubeadm naming etcd's certificate after the node.
func (n *Node) nameInEtcdCertificate() string {
	if certificate := n.Certificate("etcd/server"); certificate != nil {
		return certificate.Subject.CommonName
	}
	return ""
}

// KubeletSubject returns the identity of the node's kubelet.
func (n *Node) KubeletSubject() pkix.Name {
	return pkix.Name{CommonName: userPrefix + n.Name, Organization: []string{"system:nodes"}}
}

// RotatingUsable reports whether the certificate that the kubelet rotates can work in this cluster now.
func (n *Node) RotatingUsable() bool {
	return access.PairProblem(n.Rotating.Data, n.Rotating.Data) == nil && access.SignedBy(n.Rotating.Data, n.TrustedCA())
}

// PointsAtRotating reports whether a kubeconfig takes both its certificate and its key from that file.
func (n *Node) PointsAtRotating(conf *Conf) bool {
	certificate, key := conf.Context.User.Material(access.CertificateKey), conf.Context.User.Material(access.KeyKey)
	return certificate.Source != nil && key.Source != nil && certificate.Source.Path == n.Rotating.Path && key.Source.Path == n.Rotating.Path
}
