package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/calico/probe"
	"github.com/kubestead/kubestead/pkg/calico/roll"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
)

const upgradePurpose = "calico upgrade"

// UpgradeOptions describe an upgrade.
type UpgradeOptions struct {
	Options
	Input Input
	// Roll selects the nodes and sets the gates. With only some nodes selected, the upgrade pauses after them.
	Roll roll.Options
	// Rollback returns an unfinished upgrade to where it began, and takes no Input.
	Rollback    bool
	SkipPrepull bool
	// Approve sees an upgrade that has work to do, and may stop it.
	Approve func(context.Context, *Upgraded) error
}

// Upgraded is the result of Upgrade.
type Upgraded struct {
	Result
	FromVersion string `json:"fromVersion"`
	// Restarts names the workloads whose pods are replaced, in order.
	Restarts []string `json:"restarts"`
	// Roll says what became of the nodes; before the work, and in a dry run, it holds only their plan.
	Roll *roll.Result `json:"roll,omitempty"`
	// PutBack holds the failed nodes that run their previous version again.
	PutBack []string `json:"putBack,omitempty"`
	// Unfinished is set while the DaemonSet is left OnDelete, and Outdated then counts the nodes that are yet to move.
	Unfinished bool `json:"unfinished"`
	Outdated   int  `json:"outdated,omitempty"`
}

type upgrade struct {
	*site
	*position
	options UpgradeOptions
	pools   []calico.Pool
	goal    goal
	// moving holds the workloads whose pods have to be replaced, and underWay those that an earlier run has given new ones.
	moving, underWay map[chart.Workload]bool
	nodesToMove      []string
	result           *Upgraded
}

// Upgrade changes the release's version or values, or carries on with an unfinished change.
// An upgrade that stops halfway returns its result with the error; one that is refused returns none.
func Upgrade(ctx context.Context, client *kube.Client, options UpgradeOptions) (*Upgraded, error) {
	u := &upgrade{options: options, result: &Upgraded{Restarts: []string{}}}
	var comparison crdComparison
	var err error
	readPools := func() (err error) { u.pools, err = calico.Pools(ctx, client); return err }
	if u.site, err = observe(ctx, client, options.Options, comparison.read(ctx, client), readPools); err != nil {
		return nil, err
	}
	if u.position, err = u.readPosition(); err != nil {
		return nil, err
	}
	if err := u.setGoal(ctx); err != nil {
		return nil, err
	}
	result := u.result
	result.DryRun, result.FromVersion, result.Version = u.DryRun, u.goal.from.Version, u.goal.to.Version
	if !options.Rollback {
		if result.CRDs, err = comparison.planFor(ctx, u.site, u.goal.to); err != nil {
			return nil, err
		}
	}
	plan, err := u.prepare(ctx)
	if err != nil {
		return nil, err
	}
	if u.DryRun || !result.Changed {
		return result, nil
	}

	if err := options.Approve(ctx, result); err != nil {
		return nil, err
	}
	ctx, unlock, err := u.lockRelease(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if result.Roll != nil {
		u.nodesToMove = stepNodes(result.Roll.Plan)
	}
	result.Changed, result.Roll = false, nil
	if err := u.execute(ctx, plan); err != nil && !result.Changed {
		return nil, err
	} else if err != nil {
		return result, err
	}
	return result, nil
}

// prepare plans the last revision, which shows the whole change, and has the roll's gates look at the nodes.
func (u *upgrade) prepare(ctx context.Context) (*release.Plan, error) {
	result := u.result
	spec := chart.Spec(u.goal.final)
	// A Typha that this upgrade turns on guards the roll, but need not be up before the upgrade has waited for it.
	rolled, rehearsed := *u.install, *u.install
	if u.origin[chart.Typha] == nil && u.goal.to.Typha.Enabled {
		rolled.Typha, rehearsed.Typha = u.typha(), nil
	}
	spec.Rights = slices.Concat(result.CRDs.Rights(), roll.Rights(&rolled, u.options.Roll), journalRights(u.Namespace))
	if !u.options.SkipPrepull {
		spec.Rights = append(spec.Rights, probe.Rights(u.Namespace)...)
	}
	plan, err := u.plan(ctx, spec)
	if err != nil {
		return nil, err
	}
	u.moving, u.underWay = map[chart.Workload]bool{}, map[chart.Workload]bool{}
	for _, workload := range chart.Workloads {
		drifted := slices.ContainsFunc(plan.Changes, func(c release.Change) bool { return c.Name == workload.Name() && c.Restarts })
		u.moving[workload] = u.templates[workload] != nil && (drifted || !equality.Semantic.DeepEqual(u.templates[workload], u.goal.templates[workload]))
		u.underWay[workload] = !equality.Semantic.DeepEqual(u.templates[workload], u.origin[workload])
	}
	newTemplate := u.moving[chart.Node]
	set := u.install.DaemonSet
	behind := set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType && set.Status.UpdatedNumberScheduled < set.Status.CurrentNumberScheduled
	u.moving[chart.Node] = newTemplate || u.staged != nil || behind && !u.options.Rollback
	for _, workload := range chart.Workloads {
		if u.moving[workload] {
			result.Restarts = append(result.Restarts, workload.Name())
		}
	}
	result.Outcome, result.Unfinished = plan.Outcome, u.staged != nil
	result.Changed = plan.Changed || result.CRDs.Changed() || u.moving[chart.Node]

	if named := u.options.Roll.Selection; !u.moving[chart.Node] && (len(named.Nodes) > 0 || named.Labels != nil) {
		// A mistyped node must not pass for a finished one.
		_, err := named.List(ctx, u.client)
		return plan, err
	}
	if !u.moving[chart.Node] {
		return plan, nil
	}
	rehearsal := u.options.Roll
	rehearsal.DryRun, rehearsal.Outdated, rehearsal.StartOver = true, !newTemplate, newTemplate
	result.Roll, err = roll.Run(ctx, u.client, &rehearsed, rehearsal)
	// What closes the gates may be the very thing that going back repairs. They still guard each node.
	if err != nil && (u.options.Rollback || u.staged != nil && u.staged.PutBack != nil) {
		return plan, nil
	}
	return plan, err
}

// withNodeTimeout limits one wait of an upgrade, whose own limit allows for thousands of nodes.
func (u *upgrade) withNodeTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	timeout := cmp.Or(u.options.Roll.NodeTimeout, roll.DefaultNodeTimeout)
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up after %s (--node-timeout)", timeout))
}

// lockRelease holds both Leases across the stages, so that nobody slips in between two of them.
func (u *upgrade) lockRelease(ctx context.Context) (context.Context, func(), error) {
	ctx, unlockCalico, err := u.lock(ctx, upgradePurpose)
	if err != nil {
		return nil, nil, err
	}
	ctx, unlock, err := u.release.Lock(ctx, upgradePurpose)
	if err != nil {
		unlockCalico()
		return nil, nil, err
	}
	return ctx, func() { unlock(); unlockCalico() }, nil
}
