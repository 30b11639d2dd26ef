package main

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/calico/crds"
	"github.com/kubestead/kubestead/pkg/calico/lifecycle"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

func newUpgradeCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "upgrade",
		Short: "Change Calico's version or values, node by node",
		Long: `Change Calico's version or values, node by node. The release keeps the values that it has.

New images are pulled first. Then come the CRDs and rights, a canary, the other nodes, Typha
and the controllers. A node that fails is put back on its previous version. With --node or
--selector the upgrade pauses after those nodes; run it again without them to finish.`,
		Example: `  kubectl calico upgrade --set mtu=1400 --dry-run
  kubectl calico upgrade --version ` + crds.Version + ` --node worker-3
  kubectl calico upgrade --verify --yes
  kubectl calico upgrade --rollback`,
	}
	flags := command.Flags()
	values, gates := addValueFlags(flags), addGateFlags(app, command)
	flags.StringVar(&values.version, "version", "", "Calico release (default: the running one, or "+crds.Version+" from an older minor release)")
	rollback := flags.Bool("rollback", false, "Return an unfinished upgrade to where it began")
	skipPrepull := flags.Bool("skip-prepull", false, "Do not pull the new images ahead")

	return app.Changing(command, 2*time.Hour, func(ctx context.Context, change *cli.Change, _ []string) (err error) {
		if *rollback && slices.ContainsFunc([]string{"values", "set", "set-string", "set-json", "registry", "version", "node", "selector"}, flags.Changed) {
			return cli.Usagef("--rollback takes no values, version or nodes")
		}
		options := lifecycle.UpgradeOptions{Options: lifecycleOptions(app, change), Rollback: *rollback, SkipPrepull: *skipPrepull}
		if options.Input, err = values.input(); err != nil {
			return err
		}
		if options.Roll, err = gates.options(values.registry); err != nil {
			return err
		}
		client, err := change.Connect()
		if err != nil {
			return err
		}
		options.Approve = func(ctx context.Context, planned *lifecycle.Upgraded) error {
			app.Show(func(p *report.Printer) {
				chartcli.PrintChanges(p, planned.Changes)
				printUpgradePlan(p, planned)
			})
			if !needsConsent(planned, flags.Changed("node") || flags.Changed("selector")) {
				return nil
			}
			return change.Confirm(ctx, "Go ahead?")
		}
		result, err := lifecycle.Upgrade(ctx, client, options)
		if result != nil {
			err = errors.Join(err, app.Print(result, func(p *report.Printer) { printUpgrade(p, result, err != nil) }))
		}
		return err
	})
}

// needsConsent is false for a single node that the user chose, and for a change that neither restarts nor removes anything.
func needsConsent(planned *lifecycle.Upgraded, nodesChosen bool) bool {
	if nodesChosen && planned.Roll != nil {
		return planned.Roll.Plan.Restarts() > 1
	}
	return len(planned.Restarts) > 0 || planned.Has(release.Delete)
}

func printUpgradePlan(p *report.Printer, planned *lifecycle.Upgraded) {
	if planned.Roll != nil && len(planned.Roll.Plan.Steps) > 0 {
		printRollPlan(p, planned.Roll.Plan)
	}
	if planned.FromVersion != planned.Version {
		p.Linef("Version: %s to %s", planned.FromVersion, planned.Version)
	}
	if others := slices.DeleteFunc(slices.Clone(planned.Restarts), func(name string) bool { return name == chart.Node.Name() }); len(others) > 0 {
		p.Linef("After the nodes: %s", strings.Join(others, ", then "))
	}
}

func printUpgrade(p *report.Printer, result *lifecycle.Upgraded, failed bool) {
	if result.DryRun {
		printUpgradePlan(p, result)
		printResult(p, result.Result)
		return
	}
	if result.Roll != nil {
		printRoll(p, result.Roll)
	}
	switch {
	case len(result.PutBack) > 0 && failed:
		p.Linef("Put back: %s", report.Some(result.PutBack, calico.ShownNames))
	case failed:
	case result.Unfinished:
		p.Linef("The upgrade is paused with %s to go. `kubectl calico upgrade` finishes it, and --rollback undoes it.", report.Count(result.Outdated, "node"))
	default:
		printResult(p, result.Result)
	}
}
