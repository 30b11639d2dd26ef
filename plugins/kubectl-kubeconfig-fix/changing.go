package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/kubeconfig"
	"github.com/kubestead/kubestead/pkg/report"
)

// job is one run of a changing command.
type job struct {
	*kubeconfig.Run
	change  *cli.Change
	targets *targets
}

// changing completes a command with the flags and the output that all changing commands share.
func changing(app *cli.App, command *cobra.Command, work func(context.Context, job) (*kubeconfig.Result, error)) *cobra.Command {
	targets, flags := addTargets(app, command), command.Flags()
	noRestart := flags.Bool("no-restart", false, "Change a node's files, but only name the components that need a restart")
	restartTimeout := flags.Duration("restart-timeout", 2*time.Minute, "Roll a node back if a component is not back after this long")
	batchSize := flags.Int("batch-size", 5, "Change this many workers at once; control planes go one at a time")

	return app.Changing(command, time.Hour, func(ctx context.Context, change *cli.Change, _ []string) error {
		if *batchSize < 1 || *restartTimeout <= 0 {
			return cli.Usagef("--batch-size and --restart-timeout must be above zero")
		}
		run, err := targets.run(ctx)
		if err != nil {
			return err
		}
		run.DryRun, run.NoRestart, run.RestartTimeout, run.BatchSize = change.DryRun, *noRestart, *restartTimeout, *batchSize
		run.Approve = func(ctx context.Context, plan *kubeconfig.Result, question string) error {
			if plan != nil && !change.Yes {
				app.Show(func(p *report.Printer) { printChanges(p, plan) })
			}
			return change.Confirm(ctx, question)
		}
		result, err := work(ctx, job{run, change, targets})
		if result == nil {
			return err
		}
		if printErr := app.Print(result, func(p *report.Printer) { printResult(p, result, err == nil) }); err == nil {
			return printErr
		}
		return err
	})
}

func printResult(p *report.Printer, result *kubeconfig.Result, succeeded bool) {
	printChanges(p, result)
	switch {
	case !succeeded:
	case !result.Changed:
		p.Linef("Nothing to change.")
	case result.DryRun:
		p.Linef("Dry run: nothing was changed.")
	default:
		p.Linef("%s", p.Good("Done."))
	}
}

func printChanges(p *report.Printer, result *kubeconfig.Result) {
	for _, plan := range result.Machines {
		printPlan(p, plan)
	}
	for _, change := range result.Objects {
		state := map[bool]string{true: "moved", false: "to move"}[change.Done]
		if change.From != "" {
			state += " from " + change.From
		}
		p.Linef("%s: %s to %s", change.Object, state, change.To)
		printList(p, "restart", change.Restarts)
	}
	p.Findings(result.Findings)
}

func printPlan(p *report.Printer, plan *kubeconfig.Plan) {
	p.Linef("%s: %s", plan.Machine, plan.Status)
	if plan.Status == kubeconfig.Untouched {
		return
	}
	for _, step := range plan.Steps {
		for _, action := range step.Actions {
			p.Linef("  %s: %s", step.File, action)
		}
		p.Diff(step.Diff)
	}
	printList(p, "restart", plan.Restarts)
	printList(p, p.Notable("not restarted, but in need of a restart"), plan.NeedsRestart)
	if plan.Backup != "" {
		p.Linef("  %s", p.Faint("backup for undo: "+plan.Backup))
	}
}

func printList(p *report.Printer, title string, items []string) {
	if len(items) > 0 {
		p.Linef("  %s: %s", title, strings.Join(items, ", "))
	}
}
