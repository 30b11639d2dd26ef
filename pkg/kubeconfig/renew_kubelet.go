package kubeconfig

import (
	"cmp"
	"context"
	"path"
	"strings"
	"time"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/journal"
	"github.com/kubestead/kubestead/pkg/kubeconfig/lint"
	"github.com/kubestead/kubestead/pkg/kubeconfig/node"
	"github.com/kubestead/kubestead/pkg/report"
)

// planKubelet points kubelet.conf at the certificate that the kubelet rotates. One that is embedded is never
// renewed, and stops the kubelet at its first start after that has expired.
func (w *nodeRenewal) planKubelet(ctx context.Context, conf *node.Conf) error {
	n, ruin := w.node, w.ruin(conf)
	if n.Rotating.Path == "" {
		return w.planConf(ctx, conf)
	}
	if !n.Live && n.Rotating.Missing && w.plan.site.kubeletCertDir == "" && !strings.HasPrefix(n.Rotating.Path, n.Dir+"/") {
		// This is a copy from another machine, whose kubelet folder must not appear on this one.
		w.findings = append(w.findings, w.plan.site.finding(report.Warning, "file-skipped", conf.Path,
			"it names "+n.Rotating.Path+", which is not on this machine", "Run this on the node itself, or pass --kubelet-cert-dir"))
		return nil
	}
	pointing := ruin == "" && n.PointsAtRotating(conf)
	if n.Rotating.Missing && !pointing && ruin == "" && w.weakness(conf) == "" {
		// Rotation is off, and what the file has still works.
		return nil
	}
	if err := w.planRotating(ctx); err != nil || pointing {
		return err
	}
	if ruin == "" {
		if data, err := conf.Context.User.PointAt(n.Rotating.Path); err == nil {
			w.plan.edit(journal.Replace(conf.File.File, data), "point it at the certificate that the kubelet rotates")
			return nil
		}
	}
	server, err := w.serverFor(ctx, conf)
	if err != nil {
		return err
	}
	edit, err := w.rebuild(conf, server, n.KubeletSubject().CommonName, access.Pair{}, n.Rotating.Path)
	w.plan.replace(edit, cmp.Or(ruin, "it cannot be edited")+": make it anew at "+server+", with the certificate that the kubelet rotates")
	return err
}

func (w *nodeRenewal) planRotating(ctx context.Context) error {
	rotating := w.node.Rotating
	if rotating.Err != nil {
		return rotating.Err
	}
	why := "the kubelet's certificate is missing, corrupt or from another CA"
	if certificate := access.Leaf(rotating.Data); certificate != nil && (w.node.RotatingUsable() || access.Expired(certificate)) {
		if !due(certificate, w.authority, lint.RotationWindow(certificate, w.Window)) {
			return nil
		}
		why = "the kubelet's certificate " + access.Expiry(certificate)
	}
	if err := w.needSigner(ctx, why); err != nil {
		return err
	}
	subject := w.node.KubeletSubject()
	w.plan.issue(rotating.Path, why+": issue one for "+subject.CommonName, func(ctx context.Context) ([]journal.Edit, error) {
		pair, err := w.signer.Client(ctx, subject)
		if !rotating.Missing || path.Base(rotating.Target) != lint.RotatingName {
			return []journal.Edit{journal.Replace(rotating, pair.Joined())}, err
		}
		// The kubelet rotates only if this is a symlink.
		dated := host.Absent(path.Join(path.Dir(rotating.Path), time.Now().UTC().Format("kubelet-client-2006-01-02-15-04-05.pem")))
		link := journal.Replace(rotating, pair.Joined())
		link.After.Link = dated.Path
		return []journal.Edit{journal.Replace(dated, pair.Joined()), link}, err
	})
	return nil
}
