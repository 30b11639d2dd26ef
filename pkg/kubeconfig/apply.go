package kubeconfig

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/kubeconfig/journal"
	"github.com/kubestead/kubestead/pkg/report"
)

// carryOut approves the plans and applies them.
func (r *Run) carryOut(ctx context.Context, result *Result, plans []*Plan) error {
	if proceed, err := r.approve(ctx, result); !proceed {
		return err
	}
	controlPlanes, others := splitByRole(plans)
	if err := r.applyInTurn(ctx, controlPlanes); err != nil {
		return err
	}
	return r.applyInBatches(ctx, others)
}

// applyInTurn changes one machine at a time, and stops at the first failure.
func (r *Run) applyInTurn(ctx context.Context, plans []*Plan) error {
	// Control planes that are down go first. etcd needs most of its members, so none can be proved before the last is done.
	for _, down := range []bool{true, false} {
		for _, plan := range plans {
			if plan.down != down {
				continue
			}
			if err := r.apply(ctx, plan); err != nil {
				return plan.site.about(err)
			}
		}
		for _, plan := range plans {
			if err := r.prove(ctx, plan.site, plan.unproved); err != nil {
				plan.Status = Failed
				return plan.site.about(fmt.Errorf("%w. The new certificates stay, since the old ones have expired. "+
					"If other control planes have expired too, renew them: etcd needs most of its members", err))
			}
			plan.unproved = nil
		}
	}
	return nil
}

// applyInBatches stops after the first batch with a failure.
func (r *Run) applyInBatches(ctx context.Context, plans []*Plan) error {
	for batch := range slices.Chunk(plans, max(r.BatchSize, 1)) {
		if failures := kube.InParallel(len(batch), batch, func(_ int, plan *Plan) error {
			if plan.site != r.Sites[0] {
				defer plan.site.machine.Close()
			}
			return plan.site.about(r.apply(ctx, plan))
		}); len(failures) > 0 {
			return errors.Join(failures...)
		}
	}
	return nil
}

// apply makes one machine's change, or leaves the machine as it was.
func (r *Run) apply(ctx context.Context, plan *Plan) error {
	site, store, record := plan.site, plan.site.store(), &plan.record
	if err := r.prepare(ctx, plan); err != nil {
		return err
	}
	if len(plan.edits) == 0 {
		plan.Status = Done
		return nil
	}
	record.Restarts = plan.Restarts
	if err := store.Begin(ctx, record, plan.edits); err != nil {
		return err
	}
	var restarted []string
	written, err := r.write(ctx, plan)
	if err == nil {
		restarted, err = r.restart(ctx, plan)
	}
	if err == nil && plan.verify != nil {
		err = plan.verify(ctx)
	}
	if err == nil {
		err = store.Commit(ctx, record)
	}
	if err != nil && !written {
		return errors.Join(err, site.machine.Write(context.WithoutCancel(ctx), store.Abandonment(record)...))
	}
	if err != nil {
		return r.giveUp(ctx, plan, restarted, err)
	}
	plan.Status, plan.Backup = Done, store.Path(record.ID)+".json"
	r.Progress.Donef(site.String(), "%s changed", report.Count(len(plan.edits), "file"))
	return nil
}

func (r *Run) prepare(ctx context.Context, plan *Plan) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := r.lock(ctx, plan.site); err != nil {
		return err
	}
	for _, issuer := range plan.issuers {
		edits, err := issuer(ctx)
		if err != nil {
			return err
		}
		plan.edits = append(plan.edits, edits...)
	}
	plan.edits = oncePerTarget(plan.edits, func(edit journal.Edit) string { return edit.Before.Target })
	for _, lock := range plan.staleLocks {
		if err := plan.site.machine.Write(ctx, host.Absent(lock)); err != nil {
			return err
		}
	}
	return nil
}

// write reports whether any file may have changed.
func (r *Run) write(ctx context.Context, plan *Plan) (written bool, err error) {
	site := plan.site
	release, err := site.takeKubectlLocks(ctx, &plan.record)
	if err != nil {
		return false, err
	}
	defer release()
	if err := site.store().Unchanged(ctx, plan.edits); err != nil {
		return false, err
	}
	if err := plan.arm(ctx, nil); err != nil {
		return false, err
	}
	files := make([]host.File, len(plan.edits))
	for i, edit := range plan.edits {
		files[i] = edit.After
	}
	return true, site.machine.Write(ctx, files...)
}

// approve reports whether to go on from the plan to the change. Besides restarts, it asks about any further deeds.
func (r *Run) approve(ctx context.Context, result *Result, deeds ...string) (bool, error) {
	planned := len(result.Machines)+len(result.Objects) > 0
	if r.DryRun || !planned {
		result.Changed = result.Changed || planned
		return false, nil
	}
	var components []string
	nodes := 0
	for _, plan := range result.Machines {
		components, nodes = append(components, plan.Restarts...), nodes+min(len(plan.Restarts), 1)
	}
	if slices.Sort(components); nodes > 0 {
		deeds = append(deeds, fmt.Sprintf("restart %s on %s", strings.Join(slices.Compact(components), ", "), report.Count(nodes, "node")))
	}
	if len(deeds) > 0 {
		if err := r.Approve(ctx, result, "This will "+strings.Join(deeds, ", and ")+". Go ahead?"); err != nil {
			return false, err
		}
	}
	for _, plan := range result.Machines {
		plan.Status = Untouched
	}
	result.begun = true
	return true, nil
}
