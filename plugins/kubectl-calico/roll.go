package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/roll"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
	"github.com/kubestead/kubestead/pkg/report"
)

func newRollCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "roll (--node NAME|IP ... | -l SELECTOR | --all)",
		Short: "Restart calico-node on some nodes or all, and prove that each comes back",
		Long: `Restart calico-node on some nodes or all, and prove that each comes back.

One node goes first as a canary, then as many at a time as the budget allows, and route
reflectors last, one by one. The roll stops at the first failure. After a failure or an
interruption, the same command carries on without restarting the finished nodes.`,
		Example: `  kubectl calico roll --node worker-3
  kubectl calico roll -l topology.kubernetes.io/zone=a --dry-run
  kubectl calico roll --all --outdated --max-unavailable 10% --verify --yes`,
	}
	gates, flags := addGateFlags(app, command), command.Flags()
	var registry string
	flags.Bool("all", false, "Every node")
	flags.BoolVar(&gates.roll.Outdated, "outdated", false, "Skip the pods that already come from the DaemonSet's current template")
	flags.BoolVar(&gates.roll.StartOver, "start-over", false, "Do not resume an unfinished roll: restart its finished nodes again")
	chartcli.AddRegistryFlag(flags, &registry)

	return app.Changing(command, 0, func(ctx context.Context, change *cli.Change, _ []string) error {
		options, err := gates.options(registry)
		if err != nil {
			return err
		}
		if all, _ := flags.GetBool("all"); all == (flags.Changed("node") || flags.Changed("selector")) {
			return cli.Usagef("choose the nodes with one of --node, --selector and --all")
		}
		client, install, err := connectToCalico(ctx, app, change.Connect)
		if err != nil {
			return err
		}
		options.DryRun = change.DryRun
		options.Approve = func(ctx context.Context, plan *roll.Plan) error {
			app.Show(func(p *report.Printer) { printRollPlan(p, plan) })
			if plan.Restarts() <= 1 {
				return nil
			}
			return change.Confirm(ctx, fmt.Sprintf("Restart calico-node on %d nodes?", plan.Restarts()))
		}
		result, err := roll.Run(ctx, client, install, options)
		if result != nil {
			err = errors.Join(err, app.Print(result, func(p *report.Printer) { printRoll(p, result) }))
		}
		return err
	})
}

func printRollPlan(p *report.Printer, plan *roll.Plan) {
	p.Linef("%s", plan.Calico)
	var rows [][]string
	add := func(title string, nodes []string) {
		if len(nodes) > 0 {
			rows = append(rows, []string{"  " + title, report.Some(nodes, calico.ShownNames)})
		}
	}
	if plan.ResumedFrom != nil {
		p.Linef("Resuming the roll that began at %s", plan.ResumedFrom.Format(time.RFC3339))
		add("already restarted:", plan.Nodes(roll.Resumed))
	}
	add("broken, so first:", plan.Nodes(roll.Broken))
	add("restart:", plan.Nodes(roll.Healthy))
	add("route reflectors, one by one:", plan.Nodes(roll.Reflector))
	if plan.Restarts() > 1 {
		canary := plan.Steps[len(plan.Steps)-plan.Restarts()].Node
		rows = append(rows, []string{"  pace:", fmt.Sprintf("%s alone, then at most %s down at once", canary, report.Count(plan.MaxUnavailable, "node"))})
	}
	p.Table(nil, rows)
}

func printRoll(p *report.Printer, result *roll.Result) {
	var done, failed []string
	for _, node := range result.Done {
		done = append(done, node.Node)
	}
	for _, node := range result.Failed {
		failed = append(failed, node.Node)
	}
	switch plan := result.Plan; {
	case len(plan.Steps) == 0 && plan.Current > 0:
		p.Linef("Nothing to do: the pod is current on %s.", report.Count(plan.Current, "node"))
	case len(plan.Steps) == 0:
		p.Linef("Nothing to do: no selected node can be rolled.")
	case result.DryRun:
		printRollPlan(p, plan)
		p.Linef("Dry run: the checks pass, and %s would be restarted.", report.Count(plan.Restarts(), "node"))
	case len(failed)+len(result.Unfinished)+len(result.Untouched) == 0:
		p.Linef("%s", p.Good("Rolled "+report.Count(len(done), "node")+"."))
		if plan.Restarts() == 0 {
			p.Linef("An earlier run had restarted them all, so this one restarted nothing. The same command now starts a new roll.")
		}
	default:
		var rows [][]string
		for i, nodes := range [][]string{done, failed, result.Unfinished, result.Untouched} {
			if title := []string{"Done", "Failed", "Unfinished", "Untouched"}[i]; len(nodes) > 0 {
				rows = append(rows, []string{fmt.Sprintf("%s (%d):", title, len(nodes)), report.Some(nodes, calico.ShownNames)})
			}
		}
		p.Table(nil, rows)
	}
	printSkipped(p, result.Skipped)
}

func printSkipped(p *report.Printer, skipped []roll.Skip) {
	byReason := map[string][]string{}
	for _, skip := range skipped {
		byReason[skip.Reason] = append(byReason[skip.Reason], skip.Node)
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		p.Linef("%s %s: %s", p.Notable("Skipped"), report.Some(byReason[reason], calico.ShownNames), reason)
	}
}
