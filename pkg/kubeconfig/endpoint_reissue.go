package kubeconfig

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubestead/kubestead/pkg/kubeconfig/journal"
	"github.com/kubestead/kubestead/pkg/kubeconfig/node"
	"github.com/kubestead/kubestead/pkg/report"
)

// planReissues covers every control plane that lacks the name, since a probe through a load balancer meets only one.
func (m *move) planReissues(ctx context.Context, result *Result) ([]*Plan, error) {
	if !slices.ContainsFunc(m.Sites, (*Site).isControlPlane) {
		return nil, nil
	}
	name := m.URL.Hostname()
	plans, err := m.planEach(ctx, result, m.name, func(plan *Plan) (report.Findings, error) {
		n := plan.site.node
		serving, file := n.Certificate(node.ServingCertificate), n.CertificateFile(node.ServingCertificate)
		if serving == nil || serving.VerifyHostname(name) == nil {
			return nil, nil
		}
		// An offer that cannot be kept must not stop a move that works without it, as through a load balancer with its own certificate.
		offered := m.OfferReissue && n.CanSign(node.ClusterCA) == nil && n.Conf(node.AdminConf).Context.Cluster.Body.Text("tls-server-name") == ""
		if !m.Reissue && !offered {
			return report.Findings{plan.site.finding(report.Warning, "name-missing", file.Path,
				"it lacks the name "+name+", so clients that reach this API server by that name fail", "Run this again with --reissue-cert")}, nil
		}
		if err := n.CheckOwnAddress(m.URL); err != nil {
			return nil, err
		}
		signer, err := n.Signer(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s lacks the name %s, and cannot be reissued: %w", file.Path, name, err)
		}
		plan.issue(file.Path, "reissue it with the name "+name+", and keep the old names", func(ctx context.Context) ([]journal.Edit, error) {
			pair, err := signer.Reissue(ctx, name)
			if err != nil {
				return nil, err
			}
			return storeLeaf(ctx, n, node.ServingCertificate, pair)
		})
		// The API server loads a new serving certificate by itself.
		plan.reread = nil
		if n.CanRestart(node.APIServer) {
			plan.verify = func(ctx context.Context) error {
				return node.Poll(ctx, m.RestartTimeout, func(ctx context.Context) error { return n.APIServerReady(ctx, name) })
			}
		}
		return nil, nil
	})
	m.reissuing = len(plans) > 0
	return plans, err
}

// verifyReissue repeats the probes that the old certificate failed.
func (m *move) verifyReissue(ctx context.Context) error {
	if len(m.unverified) == 0 {
		return nil
	}
	return m.each(func(_ int, site *Site) error {
		for _, current := range m.unverified[site] {
			route := m.routeTo(site)
			route.Anonymous = true
			if err := node.Poll(ctx, m.RestartTimeout, func(ctx context.Context) error {
				outcome, err := m.try(ctx, site, current, route)
				if err == nil && !outcome.Good() {
					return errors.New(outcome.Cause)
				}
				return err
			}); err != nil {
				return fmt.Errorf("after the reissue, %s still %w. Name every control plane behind it; no kubeconfig was changed", m.URL, err)
			}
		}
		return nil
	})
}
