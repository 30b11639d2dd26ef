package kubeconfig

import (
	"context"
	"slices"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/journal"
	"github.com/kubestead/kubestead/pkg/kubeconfig/lint"
	"github.com/kubestead/kubestead/pkg/report"
)

// Repair mends what has one right answer, and returns the rest as findings.
func (r *Run) Repair(ctx context.Context, options CheckOptions) (*Result, error) {
	return r.change(ctx, "repair", func(result *Result) error {
		plans, err := r.planEach(ctx, result, "repair", func(plan *Plan) (findings report.Findings, err error) {
			for _, set := range plan.site.sets() {
				left, err := r.planRepair(ctx, plan, set, options)
				if err != nil {
					return nil, err
				}
				findings = append(findings, left...)
			}
			stale, err := plan.site.staleLocks(ctx)
			for _, lock := range stale {
				plan.Steps = append(plan.Steps, Step{File: lock.Object, Actions: []string{"remove this stale lock"}})
				plan.staleLocks = append(plan.staleLocks, lock.Object)
			}
			return findings, err
		})
		if err != nil {
			return err
		}
		return r.carryOut(ctx, result, plans)
	})
}

func (r *Run) planRepair(ctx context.Context, plan *Plan, set *access.Set, options CheckOptions) (report.Findings, error) {
	site := plan.site
	repaired, err := lint.Repair(ctx, site.machine, set, r.lintOptions(site, options))
	if err != nil {
		return nil, err
	}
	const private, closing = 0o700, "close it to group and others"
	for i, file := range set.Files {
		edit := journal.Edit{Before: file.File, After: repaired.Set.Files[i].File}
		var actions []string
		for _, issue := range repaired.Mended[file.Path] {
			actions = append(actions, issue.Message+": "+issue.Mend)
		}
		if slices.ContainsFunc(repaired.Exposed, func(exposed host.File) bool { return exposed.Target == file.Target }) {
			edit.After.Mode &= private
			actions = append(actions, closing)
		}
		if actions != nil {
			plan.edit(edit, actions...)
		}
	}
	for _, key := range repaired.Exposed {
		if !slices.ContainsFunc(plan.edits, func(edit journal.Edit) bool { return edit.Before.Target == key.Target }) {
			edit := journal.Edit{Before: key, After: key}
			edit.After.Mode &= private
			plan.edit(edit, closing)
		}
	}
	_, unreachable := r.inspect(ctx, site, repaired.Set, options)
	return append(site.placed(lint.Findings(repaired.Left)), unreachable...), nil
}
