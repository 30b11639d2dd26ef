package install

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
)

// Apply runs the preflight, writes the release and waits until every node can mount.
func (p *Plan) Apply(ctx context.Context) error {
	purpose := "cephfs install"
	if p.request.Upgrade {
		purpose = "cephfs upgrade"
	}
	if len(p.targets) > 0 || len(p.Restarted) > 0 {
		if err := p.prepareNamespace(ctx); err != nil {
			return err
		}
		locked, unlock, err := p.manager.Lock(ctx, purpose)
		if err != nil {
			return err
		}
		defer unlock()
		ctx = locked
	}
	if err := p.preflight(ctx); err != nil {
		return err
	}
	return p.release.Apply(ctx, release.ApplyOptions{Purpose: purpose, NoWait: true, Verify: p.verify})
}

// prepareNamespace comes before the release, because the Lease and the preflight's pod live there.
func (p *Plan) prepareNamespace(ctx context.Context) (err error) {
	namespaces := p.client.CoreV1().Namespaces()
	if p.changes("Namespace", "", release.Create) {
		err = kube.Create(ctx, namespaces.Create, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.Namespace, Labels: namespaceLabels()}})
	} else if p.changes("Namespace", "", release.Update) {
		_, err = kube.Patch(ctx, namespaces.Patch, p.Namespace, kube.Fields{"metadata": kube.Fields{"labels": namespaceLabels()}})
	}
	if err != nil {
		return fmt.Errorf("cannot prepare namespace %s: %w", p.Namespace, err)
	}
	return nil
}
