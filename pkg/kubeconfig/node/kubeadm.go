package node

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
)

//go:embed kubeadm.sh
var kubeadmScript string

const validity = 365 * 24 * time.Hour

// Signer has a node's kubeadm make certificates. The CA's key stays on the node, and the results stay in memory.
type Signer struct {
	node    *Node
	version *version.Version
}

// Signer checks that the node has a kubeadm, and that this can sign with the cluster's CA.
func (n *Node) Signer(ctx context.Context) (*Signer, error) {
	if err := n.CanSign(ClusterCA); err != nil {
		return nil, err
	}
	const script = `command -v kubeadm >/dev/null || { echo 'it is not installed, or not on PATH' >&2; exit 1; }; kubeadm version --output=short`
	output, err := n.Host.Run(ctx, host.Command{Script: script})
	if err != nil {
		return nil, fmt.Errorf("cannot run kubeadm: %w", err)
	}
	output = strings.TrimSpace(output)
	found, err := version.ParseGeneric(output)
	if err != nil || found.LessThan(version.MajorMinor(1, 22)) {
		return nil, fmt.Errorf("kubeadm says that it is %q, and signing takes 1.22 or later", output)
	}
	return &Signer{n, found}, nil
}

// Subject returns the identity that this kubeadm gives to one of a control plane's kubeconfigs.
func (s *Signer) Subject(conf string) pkix.Name {
	admins := "kubeadm:cluster-admins"
	if s.version.LessThan(version.MajorMinor(1, 29)) {
		admins = "system:masters"
	}
	return map[string]pkix.Name{
		AdminConf:      {CommonName: "kubernetes-admin", Organization: []string{admins}},
		SuperAdminConf: {CommonName: "kubernetes-super-admin", Organization: []string{"system:masters"}},
		ControllerConf: {CommonName: "system:" + ControllerManager},
		SchedulerConf:  {CommonName: "system:" + Scheduler},
	}[conf]
}

// Client returns a new client certificate.
func (s *Signer) Client(ctx context.Context, subject pkix.Name) (access.Pair, error) {
	args := []string{"kubeconfig", "user", "--client-name=" + subject.CommonName, "--validity-period=" + s.lifetime(ClusterCA)}
	for _, group := range subject.Organization {
		// The flag takes CSV.
		args = append(args, `--org="`+strings.ReplaceAll(group, `"`, `""`)+`"`)
	}
	output, err := s.run(ctx, s.settings(ClusterCA), "", "", args...)
	if err != nil {
		return access.Pair{}, err
	}
	files, err := access.Open(ctx, s.node.Host, host.Absent("").With(output))
	if err != nil {
		return access.Pair{}, err
	}
	issued, _ := files[0].Current()
	return checked(access.Pair{Certificate: issued.User.Material(access.CertificateKey).Data, Key: issued.User.Material(access.KeyKey).Data})
}

// Renew returns a new certificate with the subject and names of one of the node's own.
func (s *Signer) Renew(ctx context.Context, leaf Leaf) (access.Pair, error) {
	// Without a kubeconfig, kubeadm has no cluster to ask.
	output, err := s.run(ctx, s.settings(leaf.Authority), leaf.Name, leaf.Name, "certs", "renew", strings.ReplaceAll(leaf.Name, "/", "-"), "--kubeconfig=none")
	if err != nil {
		return access.Pair{}, err
	}
	return split(output)
}

// Reissue returns a serving certificate that has a further name. `kubeadm certs renew` would ignore it.
func (s *Signer) Reissue(ctx context.Context, name string) (access.Pair, error) {
	old := s.node.Certificate(ServingCertificate)
	settings := s.settings(ClusterCA)
	settings.APIServer.CertSANs = append(access.Names(old), name)
	// kubeadm adds the service's names by itself, so it must learn the cluster's own.
	settings.Networking.ServiceSubnet = s.node.flag(APIServer, "service-cluster-ip-range")
	for _, dnsName := range old.DNSNames {
		if domain, found := strings.CutPrefix(dnsName, "kubernetes.default.svc."); found {
			settings.Networking.DNSDomain = domain
		}
	}
	output, err := s.run(ctx, settings, "", ServingCertificate, "init", "phase", "certs", ServingCertificate)
	if err != nil {
		return access.Pair{}, err
	}
	return split(output)
}

func split(joined []byte) (access.Pair, error) {
	key := max(bytes.LastIndex(joined, []byte("-----BEGIN ")), 0)
	return checked(access.Pair{Certificate: joined[:key:key], Key: joined[key:]})
}

func checked(pair access.Pair) (access.Pair, error) {
	if err := access.PairProblem(pair.Certificate, pair.Key); err != nil {
		return pair, fmt.Errorf("what kubeadm made cannot be used: %w", err)
	}
	return pair, nil
}

// lifetime ends with the CA's, which kubeadm does not check.
func (s *Signer) lifetime(authority string) string {
	return min(validity, time.Until(s.node.Certificate(authority).NotAfter)-time.Minute).Truncate(time.Second).String()
}

type typeMeta struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// initSettings name everything that kubeadm would otherwise detect, and fail to on a broken node.
type initSettings struct {
	typeMeta
	LocalAPIEndpoint struct {
		AdvertiseAddress string `json:"advertiseAddress,omitempty"`
	} `json:"localAPIEndpoint"`
	NodeRegistration struct {
		Name      string `json:"name"`
		CRISocket string `json:"criSocket"`
	} `json:"nodeRegistration"`
}

type clusterSettings struct {
	typeMeta
	// KubernetesVersion keeps kubeadm from looking one up on the internet.
	KubernetesVersion         string `json:"kubernetesVersion"`
	EncryptionAlgorithm       string `json:"encryptionAlgorithm,omitempty"`
	CertificateValidityPeriod string `json:"certificateValidityPeriod,omitempty"`
	APIServer                 struct {
		CertSANs []string `json:"certSANs,omitempty"`
	} `json:"apiServer"`
	Networking struct {
		ServiceSubnet string `json:"serviceSubnet,omitempty"`
		DNSDomain     string `json:"dnsDomain,omitempty"`
	} `json:"networking"`
}

func (s *Signer) settings(authority string) clusterSettings {
	settings := clusterSettings{typeMeta: typeMeta{"kubeadm.k8s.io/v1beta3", "ClusterConfiguration"}, KubernetesVersion: "v" + s.version.String()}
	if s.version.AtLeast(version.MajorMinor(1, 31)) {
		settings.APIVersion, settings.CertificateValidityPeriod = "kubeadm.k8s.io/v1beta4", s.lifetime(authority)
		settings.EncryptionAlgorithm = algorithmOf(cmp.Or(s.node.Certificate(ServingCertificate), s.node.Certificate(authority)))
	}
	return settings
}

// algorithmOf returns kubeadm's name for a kind of key, or "" for its default.
func algorithmOf(certificate *x509.Certificate) string {
	switch key := certificate.PublicKey.(type) {
	case *ecdsa.PublicKey:
		return map[int]string{256: "ECDSA-P256", 384: "ECDSA-P384"}[key.Params().BitSize]
	case *rsa.PublicKey:
		return map[int]string{3072: "RSA-3072", 4096: "RSA-4096"}[key.N.BitLen()]
	default:
		return ""
	}
}

func (s *Signer) run(ctx context.Context, cluster clusterSettings, seed, result string, args ...string) ([]byte, error) {
	local := initSettings{typeMeta: typeMeta{cluster.APIVersion, "InitConfiguration"}}
	local.NodeRegistration.Name, local.NodeRegistration.CRISocket = s.node.Name, "unix:///unused"
	// kubeadm never dials this address, but refuses loopback, and lists it in a serving certificate: so use one that is listed anyway.
	local.LocalAPIEndpoint.AdvertiseAddress = "192.0.2.1"
	if i := slices.IndexFunc(cluster.APIServer.CertSANs, func(name string) bool { return net.ParseIP(name).IsGlobalUnicast() }); i >= 0 {
		local.LocalAPIEndpoint.AdvertiseAddress = cluster.APIServer.CertSANs[i]
	}
	first, firstErr := yaml.Marshal(local)
	second, secondErr := yaml.Marshal(cluster)
	if err := errors.Join(firstErr, secondErr); err != nil {
		return nil, err
	}
	config := string(first) + "---\n" + string(second)
	output, err := s.node.Host.Run(ctx, host.Command{Script: kubeadmScript, Args: append([]string{s.node.Dir + "/pki", config, seed, result}, args...)})
	if err != nil {
		return nil, fmt.Errorf("kubeadm %s %s: %w", args[0], args[1], err)
	}
	return []byte(output), nil
}
