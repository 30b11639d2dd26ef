package kubeconfig

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubestead/kubestead/pkg/kubeconfig/journal"
	"github.com/kubestead/kubestead/pkg/report"
)

// sameRun is how far apart one command's changes on several nodes can be, reruns after an interruption included.
const sameRun = 24 * time.Hour

// UndoOptions say which change to take back.
type UndoOptions struct {
	// ID chooses a change other than the last.
	ID string
	// Force also restores files that have been changed since.
	Force bool
}

// Undo restores the files of the last change, byte for byte. A second Undo does nothing: it does not go further back.
func (r *Run) Undo(ctx context.Context, options UndoOptions) (*Result, error) {
	return r.change(ctx, "undo", func(result *Result) error {
		chosen, err := r.chooseUndone(ctx, options.ID)
		if err != nil {
			return err
		}
		plans, err := r.planEach(ctx, result, "undo", func(plan *Plan) (report.Findings, error) {
			if record := chosen[plan.site]; record != nil {
				return planUndo(ctx, plan, record, options.Force)
			}
			return nil, nil
		})
		if err != nil {
			return err
		}
		result.Findings = slices.Compact(result.Findings)
		return r.carryOut(ctx, result, plans)
	})
}

// chooseUndone leaves out the nodes that the last command did not touch, whose own last change is an older one.
func (r *Run) chooseUndone(ctx context.Context, id string) (map[*Site]*journal.Record, error) {
	history, err := r.history(ctx)
	if err != nil {
		return nil, err
	}
	chosen := map[*Site]*journal.Record{}
	var newest *journal.Record
	for i, records := range history {
		for _, record := range records {
			if record.ID == id || id == "" && record.Undoes == "" {
				chosen[r.Sites[i]] = record
			}
		}
		if last := chosen[r.Sites[i]]; last != nil && (newest == nil || last.Time.After(newest.Time)) {
			newest = last
		}
	}
	if newest == nil && id != "" {
		return nil, errors.New("there is no change " + id + ": `" + command + " undo --list` shows those that exist")
	}
	for site, record := range chosen {
		if record.Command != newest.Command || newest.Time.Sub(record.Time) > sameRun {
			delete(chosen, site)
		}
	}
	return chosen, nil
}

func planUndo(ctx context.Context, plan *Plan, record *journal.Record, force bool) (report.Findings, error) {
	site, store := plan.site, plan.site.store()
	if record.State != journal.Done {
		return report.Findings{site.finding(report.Info, "already-undone", store.Path(record.ID)+".json",
			fmt.Sprintf("`%s` is already %s", record.Command, record.State), "For an earlier change, see `"+command+" undo --list`")}, nil
	}
	originals, current, err := store.Originals(ctx, record)
	if err != nil {
		return nil, err
	}
	plan.record.Undoes = record.ID
	for i, saved := range record.Files {
		now := journal.Sum(current[i])
		if now == saved.Before && (saved.Missing || current[i].Mode == saved.Mode) {
			continue
		}
		if now != saved.After && now != saved.Before && !force {
			return nil, fmt.Errorf("%s has changed since `%s`, and undoing that would lose the newer change. "+
				"Pass --force to do so; the present file is backed up first", saved.Path, record.Command)
		}
		action := "restore it as it was before `" + record.Command + "`"
		if saved.Missing {
			// What stands there may be a symlink, and must go itself.
			action, current[i].Target = "remove it, since `"+record.Command+"` made it", saved.Target
		}
		plan.replace(journal.Edit{Before: current[i], After: originals[i]}, action)
	}
	if strings.HasSuffix(record.Command, withObjects) {
		return report.Findings{{
			Severity: report.Warning, Code: "objects-stay", Message: "undo restores files; the cluster's ConfigMaps keep the new endpoint",
			Fix: "Run `" + command + " endpoint OLD_URL" + withObjects + "`",
		}}, nil
	}
	return nil, nil
}
