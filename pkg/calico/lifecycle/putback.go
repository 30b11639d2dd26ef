package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/calico/roll"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

// recover puts the failed nodes back. If no other node had moved, that ends the upgrade; otherwise it stays paused.
func (u *upgrade) recover(ctx context.Context, rolled *roll.Result, hold chart.Templates) error {
	first := rolled.Failed[0]
	failure := fmt.Errorf("the upgrade stopped at node %s: %s%s", first.Node, first.Reason, first.Evidence)
	request := &chart.PutBack{Nodes: slices.Clone(rolled.Unfinished), Target: u.goal.values}
	for _, failed := range rolled.Failed {
		request.Nodes = append(request.Nodes, failed.Node)
	}
	nodes := report.Some(request.Nodes, calico.ShownInFinding)
	u.Progress.Warnf("putting %s back on the previous version", nodes)
	// Typha and the controllers stay as they are: nodes that have moved may depend on them.
	present := maps.Clone(u.goal.templates)
	maps.Copy(present, hold)
	delete(present, chart.Node)
	if err := u.putBack(ctx, chart.Staged{Hold: present, PutBack: request}); err != nil {
		return fmt.Errorf("%w\nPutting it back failed too: %w\n`kubectl calico upgrade --rollback` tries again", failure, err)
	}
	moved, err := u.countOutdated(ctx)
	if err != nil {
		return errors.Join(failure, err)
	}
	if moved == 0 {
		u.result.Version = u.goal.from.Version
		failure = fmt.Errorf("%w\n%s runs the previous version again, no other node was touched, and the release has its previous values", failure, nodes)
		return errors.Join(failure, u.settle(ctx, u.previous))
	}
	failure = fmt.Errorf("%w\n%s runs the previous version again, and the upgrade is paused with %s on the new one. "+
		"Fix the cause and run `kubectl calico upgrade`, or go back with `kubectl calico upgrade --rollback`", failure, nodes, report.Count(moved, "node"))
	if err := u.stage(ctx, u.goal.values, chart.Staged{Hold: hold}, "paused"); err != nil {
		return errors.Join(failure, err)
	}
	u.result.Outdated, err = u.countOutdated(ctx)
	return errors.Join(failure, err)
}

// putBack gives the DaemonSet its previous template, and replaces the pods of just the failed nodes.
func (u *upgrade) putBack(ctx context.Context, state chart.Staged) error {
	request := state.PutBack
	values, err := u.stagedValues(u.previous, state)
	if err != nil {
		return err
	}
	plan, err := u.plan(ctx, chart.Spec(values))
	if err != nil {
		return err
	}
	u.result.Changed, u.result.Unfinished, u.result.Revision = true, true, plan.Revision
	if err := plan.Apply(ctx, release.ApplyOptions{Purpose: upgradePurpose + ": putting back " + report.Some(request.Nodes, calico.ShownInFinding), NoWait: true}); err != nil {
		return err
	}
	if err := u.rollBack(ctx, request.Nodes); err != nil {
		return err
	}
	u.result.PutBack = request.Nodes
	// A journal of the failed roll would take the restored pods for finished ones.
	return u.forgetRolls(ctx)
}

// rollBack is roll for failed nodes, of which some may be gone or down. No risk to BGP outweighs leaving one broken.
func (u *upgrade) rollBack(ctx context.Context, names []string) error {
	ready, err := u.readyNodes(ctx)
	if err != nil {
		return err
	}
	options := roll.Options{Outdated: true, NodeTimeout: max(u.options.Roll.NodeTimeout, roll.DefaultNodeTimeout), Progress: u.Progress}
	options.MaxUnavailable, options.AllowDeadPeers, options.AllowLastReflector = u.options.Roll.MaxUnavailable, true, true
	options.Selection.Nodes = slices.DeleteFunc(ready, func(name string) bool { return !slices.Contains(names, name) })
	if len(options.Selection.Nodes) > 0 {
		_, err = u.rollWith(ctx, options)
	}
	return err
}
