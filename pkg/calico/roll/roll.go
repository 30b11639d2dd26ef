// Package roll restarts calico-node node by node, behind gates that keep the pod network up.
package roll

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/probe"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// DefaultNodeTimeout is as long as calico-node itself waits for Felix and BIRD.
const DefaultNodeTimeout = 5 * time.Minute

// Options describe a roll.
type Options struct {
	Selection calico.Selection
	// Outdated leaves alone the pods that come from the current template.
	Outdated bool
	// MaxUnavailable replaces the DaemonSet's own budget.
	MaxUnavailable *intstr.IntOrString
	// NodeTimeout limits each node's restart, and each wait for a gate to open. Zero means DefaultNodeTimeout.
	NodeTimeout time.Duration
	// Verify, if set, proves on each node that a new pod gets an address and reaches another node.
	Verify *probe.Options
	// AllowDeadPeers and AllowLastReflector each lift one BGP gate.
	AllowDeadPeers, AllowLastReflector bool
	// StartOver ignores what an unfinished run of the same roll has done.
	StartOver bool
	// DryRun stops after the plan and its gates, and writes nothing.
	DryRun bool

	// Approve, if set, sees a plan that has passed the gates and has work to do, and may stop it.
	Approve  func(context.Context, *Plan) error
	Progress report.Progress
}

// Rights are what Run needs.
func Rights(install *calico.Install, options Options) []kube.Right {
	rights := slices.Concat(
		kube.LockRights(install.Namespace),
		kube.Rights("", "nodes", "list", "watch"),
		kube.Rights(install.Namespace, "pods", "list", "watch", "delete"),
		kube.Rights(install.Namespace, "daemonsets.apps", "list", "watch"),
		kube.Rights(install.Namespace, "controllerrevisions.apps", "list"),
		kube.Rights(install.Namespace, "configmaps", "get", "create", "update", "delete"),
	)
	if install.Typha != nil {
		rights = append(rights, kube.Rights(install.Typha.Namespace, "endpointslices.discovery.k8s.io", "list", "watch")...)
	}
	if options.Verify != nil {
		rights = append(rights, probe.Rights(options.Verify.Namespace)...)
	}
	return rights
}

// Run rolls the selected nodes, or resumes an unfinished run of the same roll.
// A roll that stops halfway returns its Result with the error; one that is refused returns no Result.
func Run(ctx context.Context, client *kube.Client, install *calico.Install, options Options) (result *Result, err error) {
	options.NodeTimeout = cmp.Or(options.NodeTimeout, DefaultNodeTimeout)
	if !options.DryRun {
		if err := client.Require(ctx, Rights(install, options)); err != nil {
			return nil, err
		}
		var unlock func()
		if ctx, unlock, err = calico.Lock(ctx, client, install.Namespace, "calico roll", options.Progress); err != nil {
			return nil, err
		}
		defer unlock()
	}
	watcher := kube.NewWatcher(ctx)
	defer watcher.Stop()
	r := &roller{client: client, options: options, watcher: watcher}
	if err := r.prepare(ctx, install); err != nil {
		return nil, err
	}
	if options.DryRun {
		return r.result(), nil
	}
	if len(r.plan.Steps) > 0 && options.Approve != nil {
		if err := options.Approve(ctx, r.plan); err != nil {
			return nil, err
		}
	}
	if len(r.plan.Steps) > 0 && options.Verify != nil {
		if r.verifier, err = newVerifier(ctx, client, r.fleet, options); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, r.verifier.session.Close(ctx)) }()
	}
	err = r.execute(ctx)
	return r.result(), err
}

// prepare observes the cluster, plans, and checks the plan against the gates.
func (r *roller) prepare(ctx context.Context, install *calico.Install) (err error) {
	if r.fleet, err = watchFleet(ctx, r.client, r.watcher, install, r.options.NodeTimeout); err != nil {
		return err
	}
	nodes, err := r.options.Selection.Pick(r.fleet.nodes.List())
	if err != nil {
		return err
	}
	r.journal = newJournal(r.client, r.fleet, r.options, nodes)
	if err := r.journal.load(ctx, r.options); err != nil {
		return err
	}
	if r.gates, err = newGates(ctx, r.client, r.fleet, r.options); err != nil {
		return err
	}
	if r.plan, err = newPlan(r.fleet, nodes, r.journal, r.gates.budget, r.options); err != nil {
		return err
	}
	return r.gates.preflight(r.plan)
}
