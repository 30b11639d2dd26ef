package release

import (
	"context"
	"maps"
	"slices"
	"strings"

	helmrelease "helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
)

// prepareRecord makes the record of a new revision, unless the newest one serves: deployed, or ours and cut off.
func (p *Plan) prepareRecord() error {
	m := p.manager
	newest := m.newest()
	if newest != nil && p.sameAs(newest) {
		if status := newest.status(); status == Deployed || status.Pending() && newest.secret.Annotations[leaseAnnotation] != "" {
			p.Revision = newest.number()
			return nil
		}
	}
	p.Revision = m.nextNumber()
	now := helmtime.Now()
	info := &helmrelease.Info{FirstDeployed: now, LastDeployed: now, Status: helmrelease.StatusPendingInstall, Description: "In progress", Notes: p.rendered.notes}
	labels := map[string]string{}
	if m.Latest() != nil {
		info.FirstDeployed, info.Status = newest.content.Info.FirstDeployed, helmrelease.StatusPendingUpgrade
		maps.Copy(labels, newest.secret.Labels) // Users can label a release.
	}
	p.fresh = &record{
		secret: &corev1.Secret{Type: recordType, ObjectMeta: metav1.ObjectMeta{
			Name: m.recordName(p.Revision), Namespace: p.Namespace,
			Labels: labels, Annotations: map[string]string{leaseAnnotation: m.leaseName()},
		}},
		content: &helmrelease.Release{
			Name: p.Release, Namespace: p.Namespace, Version: p.Revision, Info: info,
			Chart: p.rendered.chart, Config: p.rendered.values, Manifest: p.rendered.manifest,
		},
	}
	return p.fresh.seal()
}

// sameAs reports whether a record already says what this plan would store. Helm 4 spaces its manifests differently.
func (p *Plan) sameAs(stored *record) bool {
	lines := func(manifest string) []string {
		return strings.FieldsFunc(manifest, func(r rune) bool { return r == '\n' })
	}
	return stored.content != nil && slices.Equal(lines(stored.content.Manifest), lines(p.rendered.manifest)) &&
		infoOf(stored.content.Chart).Version == p.Chart.Version &&
		equality.Semantic.DeepEqual(Merge(stored.content.Config), p.rendered.values)
}

// begin stores the new revision as pending. Under the Lease, an earlier pending one is known to be dead.
func (p *Plan) begin(ctx context.Context) error {
	m := p.manager
	newest := m.newest()
	if newest != nil && newest.status().Pending() {
		m.progress.Infof("Revision %d of release %s was left %s by a run that has ended; recovering", newest.number(), p.Release, newest.status())
		if p.fresh != nil {
			if err := m.setStatus(ctx, newest, Failed, "Interrupted"); err != nil {
				return err
			}
		}
	}
	if p.fresh == nil {
		return nil
	}
	return m.createRecord(ctx, p.fresh)
}

// untidy reports whether a run was cut off before its last writes to the history.
func (m *Manager) untidy() bool {
	older := m.history[:max(len(m.history)-1, 0)]
	return len(m.history) > 0 && m.newest().status() != Deployed ||
		slices.ContainsFunc(older, func(stored *record) bool { return stored.status() == Deployed })
}

// finish marks the newest revision as deployed before it supersedes the older, so that there always is one.
// Only then does it trim the history: Helm's users may keep a longer one, which alone is no reason to write.
func (m *Manager) finish(ctx context.Context, description string) error {
	if newest := m.newest(); newest.status() != Deployed {
		if err := m.setStatus(ctx, newest, Deployed, description); err != nil {
			return err
		}
	}
	excess := max(len(m.history)-maxHistory, 0)
	if err := kube.Each(ctx, m.history[:excess], m.deleteRecord); err != nil {
		return err
	}
	m.history = m.history[excess:]
	return kube.Each(ctx, m.history[:len(m.history)-1], func(ctx context.Context, stored *record) error {
		if stored.status() != Deployed {
			return nil
		}
		return m.setStatus(ctx, stored, Superseded, "")
	})
}
