package kubeconfig

import (
	"context"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/kubeconfig/node"
	"github.com/kubestead/kubestead/pkg/kubeconfig/objects"
)

func (m *move) planObjects(ctx context.Context, result *Result) (*objects.Move, error) {
	if !m.ClusterObjects {
		return &objects.Move{}, nil
	}
	client, err := m.adminClient()
	if err != nil {
		return nil, err
	}
	inCluster, err := objects.Plan(ctx, client, m.URL)
	if err != nil {
		return nil, err
	}
	inCluster.Patience, inCluster.Progress = m.RestartTimeout, m.Progress
	result.Objects, result.Findings = inCluster.Changes, append(result.Findings, inCluster.Findings...)
	return inCluster, nil
}

// adminClient talks to the new endpoint, since the old one may be gone: as a control plane's admin, or else as the user.
func (m *move) adminClient() (*kube.Client, error) {
	for _, site := range m.Sites {
		if !site.isControlPlane() {
			continue
		}
		admin := site.node.Conf(node.AdminConf)
		if admin.Err != nil || admin.Context.CredentialProblem() != nil {
			continue
		}
		route := m.routeTo(site)
		if m.reissuing {
			route.ServerName = usualName
		}
		config, _, err := admin.Context.Config(route)
		if err != nil {
			return nil, err
		}
		return kube.NewClient(config, admin.Context.Name)
	}
	return m.Connect(m.URL.String())
}
