package lifecycle

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/release"
)

// execute goes through the stages, each an ordinary revision:
//
//	CRDs, then rights, settings and the nodes' template (OnDelete), the nodes, Typha, the controllers, and the final values.
//
// A newer Typha turns older nodes away, and the controllers change stored data once they think that every node is done.
func (u *upgrade) execute(ctx context.Context, whole *release.Plan) error {
	if u.staged != nil && u.staged.PutBack != nil {
		if err := u.putBack(ctx, *u.staged); err != nil {
			return err
		}
	}
	if !u.options.SkipPrepull && !u.options.Rollback {
		if err := u.prepull(ctx); err != nil {
			return err
		}
	}
	u.result.Changed = u.result.Changed || u.result.CRDs.Changed()
	if err := u.applyCRDs(ctx, u.result.CRDs); err != nil {
		return err
	}
	if !slices.Contains(slices.Collect(maps.Values(u.moving)), true) {
		return u.apply(ctx, whole, "", nil)
	}

	hold := u.holds()
	if u.moving[chart.Node] {
		if paused, err := u.moveNodes(ctx, hold); paused || err != nil {
			return err
		}
	}
	for _, workload := range []chart.Workload{chart.Typha, chart.Controllers} {
		if hold[workload] == nil {
			continue
		}
		delete(hold, workload)
		if err := u.stage(ctx, u.goal.values, chart.Staged{Hold: hold}, workload.Name()); err != nil {
			return err
		}
	}
	return u.settle(ctx, u.goal.final)
}

// holds returns the pod templates that must stay as they are until the nodes have moved.
func (u *upgrade) holds() chart.Templates {
	hold := chart.Templates{}
	for _, workload := range []chart.Workload{chart.Typha, chart.Controllers} {
		// On the way back the order is reversed, unless the workload is to go: nodes may still depend on it.
		if u.moving[workload] && (!u.options.Rollback || u.goal.templates[workload] == nil) {
			hold[workload] = u.templates[workload]
		}
	}
	return hold
}

// moveNodes rolls the selected nodes onto the new template. It pauses the upgrade if others remain.
func (u *upgrade) moveNodes(ctx context.Context, hold chart.Templates) (paused bool, err error) {
	if err := u.stage(ctx, u.goal.values, chart.Staged{Hold: hold}, "nodes"); err != nil {
		return false, err
	}
	rolled, failure := u.roll(ctx, u.options.Roll.Selection)
	u.result.Roll = rolled
	if failure != nil && (rolled == nil || len(rolled.Failed) == 0 || u.options.Rollback || ctx.Err() != nil) {
		return false, fmt.Errorf("%w\nThe upgrade is unfinished: the same command carries on, and `kubectl calico upgrade --rollback` goes back", failure)
	} else if failure != nil {
		return false, u.recover(ctx, rolled, hold)
	}
	if u.result.Outdated, err = u.countOutdated(ctx); err != nil || u.result.Outdated > 0 {
		return true, err
	}
	return false, nil
}

func (u *upgrade) stagedValues(values release.Values, state chart.Staged) (release.Values, error) {
	state.Previous = u.previous
	return state.On(values)
}

// stage deploys a revision that leaves the upgrade unfinished.
func (u *upgrade) stage(ctx context.Context, values release.Values, state chart.Staged, title string) error {
	values, err := u.stagedValues(values, state)
	if err != nil {
		return err
	}
	plan, err := u.plan(ctx, chart.Spec(values))
	if err != nil {
		return err
	}
	u.result.Unfinished = true
	if err := u.apply(ctx, plan, ": "+title, state.Hold); err != nil {
		return fmt.Errorf("%w\n`kubectl calico upgrade --rollback` goes back instead", err)
	}
	return nil
}

// settle deploys the last revision, which gives the DaemonSet its own strategy back.
func (u *upgrade) settle(ctx context.Context, values release.Values) error {
	if err := u.forgetRolls(ctx); err != nil {
		return err
	}
	plan, err := u.plan(ctx, chart.Spec(values))
	if err == nil {
		err = u.apply(ctx, plan, "", nil)
	}
	u.result.Unfinished = err != nil
	return err
}

// apply waits for the Deployments that a revision changes, or that an earlier run has left on their way.
// It ignores the others, since one that was unhealthy before may need this very upgrade. The nodes are the roll's business.
func (u *upgrade) apply(ctx context.Context, plan *release.Plan, title string, hold chart.Templates) error {
	var awaited []string
	for _, workload := range []chart.Workload{chart.Typha, chart.Controllers} {
		changed := slices.ContainsFunc(plan.Changes, func(c release.Change) bool {
			return c.Kind == workload.Kind() && c.Name == workload.Name() && (c.Restarts || c.Action == release.Create)
		})
		if changed || u.underWay[workload] && hold[workload] == nil {
			awaited = append(awaited, workload.Name())
		}
	}
	u.result.Changed, u.result.Revision = u.result.Changed || plan.Changed, plan.Revision
	verify := func(ctx context.Context) error {
		ctx, cancel := u.withNodeTimeout(ctx)
		defer cancel()
		if err := plan.Await(ctx, awaited...); err != nil || !u.goal.to.Typha.Enabled || !slices.Contains(awaited, chart.Typha.Name()) {
			return err
		}
		return u.typha().AwaitEndpoint(ctx, u.client, u.Progress)
	}
	return plan.Apply(ctx, release.ApplyOptions{Purpose: upgradePurpose + title, NoWait: true, Verify: verify})
}
