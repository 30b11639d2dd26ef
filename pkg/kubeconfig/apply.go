package kubeconfig

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kubeconfig/journal"
	"github.com/kubestead/kubestead/pkg/kubeconfig/node"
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
		if err := inParallel(batch, func(plan *Plan) error {
			if plan.site != r.Sites[0] {
				defer plan.site.machine.Close()
			}
			return plan.site.about(r.apply(ctx, plan))
		}); err != nil {
			return err
		}
	}
	return nil
}

func inParallel[T any](items []T, work func(T) error) error {
	failures := make([]error, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { failures[i] = work(item) })
	}
	group.Wait()
	return errors.Join(failures...)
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

// arm tells the machine how to roll back by itself. A local change that restarts nothing is over too soon to need that.
func (p *Plan) arm(ctx context.Context, restarted []string) error {
	site, store := p.site, p.site.store()
	if site.machine.Name() == "" && len(p.Restarts) == 0 {
		return nil
	}
	originals := make([]host.File, len(p.edits))
	for i, edit := range p.edits {
		originals[i] = edit.Before
	}
	steps := []host.Command{host.WriteCommand(originals...)}
	for _, component := range restarted {
		steps = append(steps, site.node.RestartCommand(component))
	}
	steps = append(steps, host.WriteCommand(store.Abandonment(&p.record)...))
	return site.machine.Arm(ctx, host.Guard{While: store.Marker(&p.record), Lock: site.lockPath(), Steps: steps})
}

// restart goes stage by stage, and returns the components that it has touched.
func (r *Run) restart(ctx context.Context, plan *Plan) (touched []string, err error) {
	if len(plan.Restarts) == 0 {
		return nil, nil
	}
	if err := plan.site.observe(ctx); err != nil {
		return nil, err
	}
	for _, stage := range node.Stages(plan.Restarts) {
		touched = append(touched, stage...)
		if err := plan.arm(ctx, touched); err != nil {
			return touched, err
		}
		restarted, err := r.restartAll(ctx, plan.site, stage)
		if err == nil && plan.down {
			plan.unproved = append(plan.unproved, restarted...)
		} else if err == nil {
			err = r.prove(ctx, plan.site, restarted)
		}
		if err != nil {
			return touched, err
		}
	}
	return touched, nil
}

func (r *Run) restartAll(ctx context.Context, site *Site, components []string) (all []*node.Restarted, err error) {
	for _, component := range components {
		subject := site.String() + " " + component
		r.Progress.Startf(subject, "restarting")
		restarted, err := site.node.Restart(ctx, component)
		if err != nil {
			return nil, err
		}
		r.Progress.Startf(subject, "waiting for it to come back")
		all = append(all, restarted)
	}
	return all, nil
}

func (r *Run) prove(ctx context.Context, site *Site, restarted []*node.Restarted) error {
	return inParallel(restarted, func(one *node.Restarted) error {
		subject := site.String() + " " + one.Component
		evidence, err := one.Prove(ctx, r.RestartTimeout)
		if err != nil {
			r.Progress.Failf(subject, "not back")
			return err
		}
		r.Progress.Donef(subject, "back: %s", evidence)
		return nil
	})
}

// giveUp rolls back, also after Ctrl-C or a timeout, and says how the machine was left.
func (r *Run) giveUp(ctx context.Context, plan *Plan, touched []string, cause error) error {
	plan.Status = Failed
	r.Progress.Warnf("%s: restoring the files", plan.site)
	restarted, err := r.rollBack(ctx, plan.site, &plan.record, touched)
	switch {
	case errors.Is(err, host.ErrLost):
		plan.Status = RolledBack
		return fmt.Errorf("%w. The node now restores its files and restarts by itself; then run this again", cause)
	case err != nil:
		return fmt.Errorf("%w. Rolling back failed too: %w. The old files are in %s, and the next run tries again", cause, err, plan.site.store().Dir)
	}
	plan.Status = RolledBack
	if len(touched) == 0 {
		return fmt.Errorf("%w. The files are restored", cause)
	}
	if ctx.Err() != nil {
		return fmt.Errorf("%w. The files are restored, and %s restarted on them", cause, strings.Join(touched, ", "))
	}
	if err := r.prove(ctx, plan.site, restarted); err != nil {
		return fmt.Errorf("%w. The files are restored, but it does not work on those either: %w", cause, err)
	}
	return fmt.Errorf("%w. The files are restored, and %s came back on them", cause, strings.Join(touched, ", "))
}

func (r *Run) rollBack(ctx context.Context, site *Site, record *journal.Record, components []string) (restarted []*node.Restarted, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollbackLimit)
	defer cancel()
	store := site.store()
	if err := store.Restore(ctx, record); err != nil {
		return nil, err
	}
	if len(components) > 0 {
		if err := site.observe(ctx); err != nil {
			return nil, err
		}
		if restarted, err = r.restartAll(ctx, site, components); err != nil {
			return nil, err
		}
	}
	return restarted, site.machine.Write(ctx, store.Abandonment(record)...)
}
