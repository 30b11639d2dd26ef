package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"helm.sh/helm/v3/pkg/chartutil"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/restmapper"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

const (
	// fieldManager is Helm's, so that a later server-side apply by Helm meets no conflict.
	fieldManager = "helm"
	maxHistory   = 10
)

// Manager works on one release. It follows its own writes, so it can plan and apply several revisions in a row.
type Manager struct {
	client   *kube.Client
	progress report.Progress
	owner    owner

	administrator bool
	kubeVersion   string
	apiVersions   []string
	mapper        meta.RESTMapper
	// history is ordered, oldest first. Its records are open from the last deployed one on.
	history []*record
}

// Open reads a release's history, which may be empty, and what the cluster serves.
func Open(ctx context.Context, client *kube.Client, namespace, name string, progress report.Progress) (*Manager, error) {
	if err := chartutil.ValidateReleaseName(name); err != nil {
		return nil, fmt.Errorf("%q cannot name a release: use at most 53 lower-case letters, digits, dashes and dots", name)
	}
	manager := &Manager{client: client, progress: progress, owner: owner{namespace, name}}
	server := discovery.ToDiscoveryInterfaceWithContext(client.Discovery())
	var reading errgroup.Group
	reading.Go(func() error { return manager.discover(ctx, server) })
	reading.Go(func() error {
		version, err := server.ServerVersionWithContext(ctx)
		if err != nil {
			return err
		}
		manager.kubeVersion = version.GitVersion
		// Discovery takes two round trips, so asking now saves the check of rights its own.
		manager.administrator, err = client.IsAdministrator(ctx)
		return err
	})
	reading.Go(func() (err error) {
		manager.history, err = manager.readHistory(ctx)
		return client.ExplainRefusal(ctx, err, Rights(namespace))
	})
	if err := reading.Wait(); err != nil {
		return nil, fmt.Errorf("cannot read release %s: %w", name, err)
	}
	return manager, nil
}

func (m *Manager) discover(ctx context.Context, server discovery.DiscoveryInterfaceWithContext) error {
	groups, err := restmapper.GetAPIGroupResourcesWithContext(ctx, server)
	if err != nil {
		return err
	}
	m.mapper = restmapper.NewDiscoveryRESTMapper(groups)
	for _, group := range groups {
		for _, version := range group.Group.Versions {
			m.apiVersions = append(m.apiVersions, version.GroupVersion)
			for _, resource := range group.VersionedResources[version.Version] {
				m.apiVersions = append(m.apiVersions, version.GroupVersion+"/"+resource.Kind)
			}
		}
	}
	return nil
}

func (m *Manager) readHistory(ctx context.Context) ([]*record, error) {
	query := kube.Query[*corev1.Secret]{Labels: labels.Set{"owner": "helm", "name": m.owner.name}.String()}
	secrets, err := kube.List(ctx, m.client.CoreV1().Secrets(m.owner.namespace), query)
	if err != nil {
		return nil, err
	}
	history := make([]*record, len(secrets))
	for i, secret := range secrets {
		history[i] = &record{secret: secret}
	}
	slices.SortFunc(history, func(a, b *record) int { return cmp.Compare(a.number(), b.number()) })
	for _, stored := range inForce(history) {
		if err := stored.open(); err != nil {
			return nil, err
		}
	}
	return history, nil
}

// inForce returns the records whose objects may be in the cluster: the last deployed one and every attempt since.
func inForce(history []*record) []*record {
	for i, stored := range slices.Backward(history) {
		switch stored.status() {
		case Deployed:
			return history[i:]
		case Uninstalled:
			return history[i+1:]
		}
	}
	return history
}

// Latest returns the newest revision, whatever its status, or nil if the release is not installed.
func (m *Manager) Latest() *Revision {
	records := inForce(m.history)
	if len(records) == 0 {
		return nil
	}
	return records[len(records)-1].revision()
}

// Deployed returns the newest revision that succeeded, or nil if none has.
func (m *Manager) Deployed() *Revision {
	if records := inForce(m.history); len(records) > 0 && records[0].status() == Deployed {
		return records[0].revision()
	}
	return nil
}

// Target describes the release and its cluster, for Render.
func (m *Manager) Target() Target {
	return Target{Name: m.owner.name, Namespace: m.owner.namespace, KubeVersion: m.kubeVersion, APIVersions: m.apiVersions, revision: m.nextNumber()}
}

func (m *Manager) newest() *record {
	if len(m.history) == 0 {
		return nil
	}
	return m.history[len(m.history)-1]
}

func (m *Manager) nextNumber() int {
	if newest := m.newest(); newest != nil {
		return newest.number() + 1
	}
	return 1
}
