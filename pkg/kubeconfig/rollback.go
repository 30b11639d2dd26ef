package kubeconfig

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kubeconfig/journal"
	"github.com/kubestead/kubestead/pkg/kubeconfig/node"
	"github.com/kubestead/kubestead/pkg/report"
)

// rollbackLimit is how long a rollback may outlast --timeout or Ctrl-C.
const rollbackLimit = 2 * time.Minute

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

// recover rolls back a change that neither its run nor the node's guard has ended, as after a power cut.
func (r *Run) recover(ctx context.Context, site *Site, record *journal.Record, result *Result) error {
	result.Changed = true
	if r.DryRun {
		result.Findings = append(result.Findings, interruption(site, record))
		return nil
	}
	restarts := record.Restarts
	if r.NoRestart || site.node == nil {
		restarts = nil
	}
	if len(restarts) > 0 {
		question := fmt.Sprintf("Roll back the interrupted `%s` on %s, and restart %s?", record.Command, site, report.Few(restarts))
		if err := r.Approve(ctx, nil, question); err != nil {
			return err
		}
	}
	r.Progress.Warnf("%s: rolling back the interrupted `%s` first", site, record.Command)
	if err := r.lock(ctx, site); err != nil {
		return err
	}
	if err := site.releaseKubectlLocks(ctx, record); err != nil {
		return err
	}
	if _, err := r.rollBack(ctx, site, record, restarts); err != nil {
		return err
	}
	result.Recovered = append(result.Recovered, site.place(site.store().Path(record.ID)))
	return site.observe(ctx)
}

func interruption(site *Site, record *journal.Record) report.Finding {
	return site.finding(report.Warning, "interrupted-change", site.store().Marker(record),
		fmt.Sprintf("`%s` is still running or was interrupted, and its files may be half changed", record.Command),
		"Run it again, which first rolls that back")
}
