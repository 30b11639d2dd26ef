package kubeconfig

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"

	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/kubeconfig/journal"
	"github.com/kubestead/kubestead/pkg/kubeconfig/node"
	"github.com/kubestead/kubestead/pkg/kubeconfig/objects"
	"github.com/kubestead/kubestead/pkg/report"
)

// EndpointOptions say where to move, and how much.
type EndpointOptions struct {
	URL *url.URL
	// AllFiles also moves the files that rightly point at their own node.
	NoProbe, AllFiles, ClusterObjects bool
	// Reissue adds the new name to serving certificates that lack it. OfferReissue does so after asking.
	Reissue, OfferReissue bool
	// RunPlugins lets a probe run the user's exec plugin.
	RunPlugins bool
}

// withObjects ends the recorded command of a move that reached into the cluster.
const withObjects = " --cluster-objects"

// move is one run of Endpoint.
type move struct {
	*Run
	EndpointOptions
	name string
	// reissuing says that the serving certificate will get the new name before any file points at it.
	reissuing bool

	mutex sync.Mutex
	// unverified holds the contexts that cannot pass their probe until then.
	unverified map[*Site][]access.Context
}

// Endpoint points kubeconfigs at another address of the same cluster.
func (r *Run) Endpoint(ctx context.Context, options EndpointOptions) (*Result, error) {
	m := &move{Run: r, EndpointOptions: options, name: "endpoint " + options.URL.String(), unverified: map[*Site][]access.Context{}}
	if options.ClusterObjects {
		m.name += withObjects
	}
	return r.change(ctx, m.name, func(result *Result) error {
		reissues, err := m.planReissues(ctx, result)
		if err != nil {
			return err
		}
		plans, err := r.planEach(ctx, result, m.name, func(plan *Plan) (report.Findings, error) {
			if plan.site.node == nil {
				return m.planUser(ctx, plan)
			}
			return m.planNode(ctx, plan)
		})
		if err != nil {
			return err
		}
		inCluster, err := m.planObjects(ctx, result)
		if err != nil {
			return err
		}
		var deeds []string
		if m.reissuing && !m.Reissue {
			deeds = append(deeds, "reissue the API server's certificate with the name "+m.URL.Hostname())
		}
		if len(inCluster.Changes) > 0 {
			deeds = append(deeds, "change "+report.Count(len(inCluster.Changes), "ConfigMap")+" and restart the pods that read them")
		}
		if proceed, err := r.approve(ctx, result, deeds...); !proceed {
			return err
		}
		return m.apply(ctx, reissues, plans, inCluster)
	})
}

func (m *move) apply(ctx context.Context, reissues, plans []*Plan, inCluster *objects.Move) error {
	if len(inCluster.Changes) > 0 {
		locked, unlock, err := inCluster.Lock(ctx)
		if err != nil {
			return err
		}
		defer unlock()
		ctx = locked
	}
	controlPlanes, others := splitByRole(plans)
	for _, step := range []func() error{
		func() error { return m.applyInTurn(ctx, reissues) },
		func() error { return m.verifyReissue(ctx) },
		func() error { return inCluster.Apply(ctx, objects.BeforeNodes) },
		func() error { return m.applyInTurn(ctx, controlPlanes) },
		func() error { return inCluster.Apply(ctx, objects.AfterControlPlanes) },
		func() error { return m.applyInBatches(ctx, others) },
		func() error { return inCluster.Apply(ctx, objects.AfterWorkers) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (m *move) planUser(ctx context.Context, plan *Plan) (report.Findings, error) {
	site := plan.site
	current, err := site.currentContext(m.Context)
	if err != nil {
		return nil, err
	}
	if access.SameServer(current.Server(), m.URL.String()) {
		return nil, nil
	}
	if err := m.planEdit(plan, current); err != nil {
		return nil, err
	}
	findings, err := m.probe(ctx, site, current, false)
	sharing := slices.DeleteFunc(slices.Clone(site.set.Contexts), func(name string) bool {
		return name == current.Name || site.set.Find(document.Context, name).Body.Text("cluster") != current.Cluster.Name
	})
	if len(sharing) > 0 {
		message := fmt.Sprintf("%s is also used by %s, which move with it", current.Cluster, report.Few(sharing))
		findings = append(findings, site.finding(report.Info, "shared-cluster", current.Cluster.At(""), message, ""))
	}
	return findings, err
}

func (m *move) planNode(ctx context.Context, plan *Plan) (findings report.Findings, err error) {
	site, n := plan.site, plan.site.node
	if err := n.CheckOwnAddress(m.URL); err != nil {
		return nil, err
	}
	for _, conf := range n.Confs {
		server := conf.Context.Server()
		stays := func(code, why string) {
			findings = append(findings, site.finding(report.Info, code, conf.Path, "it stays at "+document.Printable(server)+", "+why+" (--all-files moves it too)", ""))
		}
		switch {
		case conf.Missing || conf.Err != nil && conf.Name == node.BootstrapConf:
			findings = append(findings, site.finding(report.Warning, "file-skipped", conf.Path, conf.Err.Error(), "Run `"+command+" check`"))
		case conf.Err != nil:
			return nil, unusable(conf.Path, conf.Err, "renew")
		case access.SameServer(server, m.URL.String()):
		case !m.AllFiles && n.StaysLocal(conf):
			stays("own-api-server", "its own node's API server")
		case !m.AllFiles && !conf.IsAdmin() && access.ViaLocalBalancer(server, m.URL.String()):
			stays("local-balancer", "a load balancer on its own node")
		default:
			if err := m.planEdit(plan, conf.Context); err != nil {
				return nil, err
			}
			restarts := !m.NoRestart && slices.ContainsFunc(n.Users(conf.Path), n.CanRestart)
			if problem := conf.Context.CredentialProblem(); problem != nil && restarts {
				return nil, fmt.Errorf("%s: %w, so a restart would fail. Run `%s renew` first; if the old endpoint is gone, "+
					"run this with --no-restart before that", conf.Path, problem, command)
			}
			// A bootstrap token is meant to expire.
			more, err := m.probe(ctx, site, conf.Context, conf.Name == node.BootstrapConf)
			if err != nil {
				return nil, err
			}
			findings = append(findings, more...)
		}
	}
	return findings, nil
}

func (m *move) planEdit(plan *Plan, current access.Context) error {
	file := current.Cluster.File
	data, err := file.Doc.SetServer(current.Cluster.Entry, m.URL.String())
	if errors.Is(err, document.ErrUnloadable) {
		return unusable(file.Path, err, "repair")
	} else if err != nil {
		return fmt.Errorf("%s: %w", current.Cluster.At("server"), err)
	}
	plan.edit(journal.Replace(file.File, data), fmt.Sprintf("move %s to %s", current.Cluster, m.URL))
	return nil
}
