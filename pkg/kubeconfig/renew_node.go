package kubeconfig

import (
	"cmp"
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"

	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/journal"
	"github.com/kubestead/kubestead/pkg/kubeconfig/lint"
	"github.com/kubestead/kubestead/pkg/kubeconfig/node"
	"github.com/kubestead/kubestead/pkg/report"
)

// nodeRenewal plans the renewal of one node.
type nodeRenewal struct {
	*renewal
	plan *Plan
	node *node.Node
	// trusted is the cluster's CA in PEM, and authority its certificate.
	trusted   []byte
	authority *x509.Certificate
	signer    *node.Signer
	findings  report.Findings
}

func (r *renewal) planNode(ctx context.Context, plan *Plan) (_ report.Findings, err error) {
	n := plan.site.node
	work := &nodeRenewal{renewal: r, plan: plan, node: n, trusted: n.TrustedCA()}
	caPath := n.CertificateFile(node.ClusterCA).Path
	if work.authority, err = checkAuthority(caPath, work.trusted); err != nil {
		return nil, err
	} else if work.authority == nil {
		return nil, fmt.Errorf("%s is missing or corrupt, and no kubeconfig holds a copy: restore it from a control plane", caPath)
	}
	if finding, ending := lint.Expiry("ca", work.authority, r.Window); ending {
		work.findings = append(work.findings, plan.site.finding(finding.Severity, finding.Code, caPath,
			"it "+finding.Message+", and no certificate can be made to last longer", lint.NewCAAdvice))
	}
	plan.down = n.Down()
	for _, leaf := range node.Leaves {
		if err := work.planLeaf(ctx, leaf); err != nil {
			return nil, err
		}
	}
	for _, conf := range n.Confs {
		switch {
		case conf.File.Err != nil:
			err = conf.File.Err
		case conf.Name == node.BootstrapConf:
		case conf.Name == node.KubeletConf:
			err = work.planKubelet(ctx, conf)
		default:
			err = work.planConf(ctx, conf)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", conf.Path, err)
		}
	}
	return work.findings, nil
}

// needSigner finds a kubeadm with the cluster's CA: the node's own, or for a worker that of a control plane.
func (w *nodeRenewal) needSigner(ctx context.Context, why string) (err error) {
	switch {
	case w.signer != nil:
	case w.node.ControlPlane:
		w.signer, err = w.node.Signer(ctx)
	default:
		w.signer, err = w.signerFor(ctx, w.trusted)
	}
	if err != nil {
		return fmt.Errorf("%s, and %w", why, err)
	}
	return nil
}

func (w *nodeRenewal) planLeaf(ctx context.Context, leaf node.Leaf) error {
	certificate, path := w.node.Certificate(leaf.Name), w.node.CertificateFile(leaf.Name).Path
	if certificate == nil || !due(certificate, w.node.Certificate(leaf.Authority), w.Window) {
		return nil
	}
	why := "it " + access.Expiry(certificate)
	if err := w.node.CanSign(leaf.Authority); err != nil {
		return fmt.Errorf("%s: %s, and %w", path, why, err)
	}
	if err := w.needSigner(ctx, why); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	w.plan.issue(path, why+": renew it", func(ctx context.Context) ([]journal.Edit, error) {
		pair, err := w.signer.Renew(ctx, leaf)
		if err != nil {
			return nil, err
		}
		return storeLeaf(ctx, w.node, leaf.Name, pair)
	})
	return nil
}

func (w *nodeRenewal) foreign(user access.Entry) bool {
	certificate := user.Material(access.CertificateKey)
	return certificate.Key != "" && !access.SignedBy(certificate.Data, w.trusted)
}

// weakness says why a file's certificate must be replaced, or is "".
func (w *nodeRenewal) weakness(conf *node.Conf) string {
	user := conf.Context.User
	if user.Material(access.CertificateKey).Key == "" {
		return ""
	}
	switch problem := user.CredentialProblem(); {
	case problem != nil:
		return problem.Error()
	case w.foreign(user):
		return "the cluster's CA did not sign its certificate"
	case due(conf.Context.Certificate(), w.authority, w.Window):
		return "its certificate " + access.Expiry(conf.Context.Certificate())
	default:
		return ""
	}
}

func (w *nodeRenewal) planConf(ctx context.Context, conf *node.Conf) error {
	ruin := w.ruin(conf)
	why := cmp.Or(ruin, w.weakness(conf))
	if why == "" {
		return nil
	}
	if err := w.needSigner(ctx, why); err != nil {
		return err
	}
	subject := w.subjectOf(conf)
	store, action := conf.Context.User.Store, why+": give it a new certificate for "+subject.CommonName
	if ruin != "" {
		server, err := w.serverFor(ctx, conf)
		if err != nil {
			return err
		}
		action = why + ": make it anew for " + subject.CommonName + " at " + server
		store = func(pair access.Pair) ([]journal.Edit, error) {
			edit, err := w.rebuild(conf, server, subject.CommonName, pair, "")
			return []journal.Edit{edit}, err
		}
	} else if err := w.plan.site.checkUnshared(conf.Context.User); err != nil {
		return err
	}
	w.plan.issue(conf.Path, action, func(ctx context.Context) ([]journal.Edit, error) {
		pair, err := w.signer.Client(ctx, subject)
		if err != nil {
			return nil, err
		}
		return store(pair)
	})
	return nil
}

// subjectOf keeps the identity that this cluster gave the file, such as an older admin.conf's group.
func (w *nodeRenewal) subjectOf(conf *node.Conf) pkix.Name {
	if conf.Name == node.KubeletConf {
		return w.node.KubeletSubject()
	}
	if old := conf.Context.Certificate(); old != nil && !w.foreign(conf.Context.User) {
		return old.Subject
	}
	return w.signer.Subject(conf.Name)
}

// storeLeaf returns the edits that replace one of a control plane's certificates and its key.
func storeLeaf(ctx context.Context, n *node.Node, name string, pair access.Pair) ([]journal.Edit, error) {
	keys, err := n.Host.Read(ctx, n.KeyPath(name))
	if err != nil {
		return nil, err
	}
	return []journal.Edit{journal.Replace(keys[0], pair.Key), journal.Replace(n.CertificateFile(name), pair.Certificate)}, keys[0].Err
}
