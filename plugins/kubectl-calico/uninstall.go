package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/calico/lifecycle"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
	"github.com/kubestead/kubestead/pkg/report"
)

func newUninstallCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove Calico, and keep its pools and policies",
		Long: `Remove the release "calico". Pods lose their network, and no new pod can start.

The CRDs stay, and with them the pools, the policies and the record of pod addresses, so that
a later install carries on where this one left off. --purge deletes them too.`,
		Example: `  kubectl calico uninstall --dry-run
  kubectl calico uninstall --purge --yes`,
	}
	purge := command.Flags().Bool("purge", false, "Also delete Calico's CRDs, and with them every pool, policy and address record")

	return app.Changing(command, 10*time.Minute, func(ctx context.Context, change *cli.Change, _ []string) error {
		client, err := change.Connect()
		if err != nil {
			return err
		}
		removal, err := lifecycle.Uninstall(ctx, client, lifecycle.UninstallOptions{
			Options: lifecycleOptions(app, change), Purge: *purge,
			Approve: func(ctx context.Context, removal *lifecycle.Removal) error {
				app.Show(func(p *report.Printer) { printRemovalPlan(p, removal) })
				return change.Confirm(ctx, "Uninstall Calico?")
			},
		})
		if err != nil {
			return err
		}
		return app.Print(removal, func(p *report.Printer) {
			switch {
			case !removal.Changed:
				chartcli.PrintOutcome(p, removal.Outcome, false)
			case removal.DryRun:
				printRemovalPlan(p, removal)
				p.Linef("Dry run: nothing was deleted.")
			default:
				p.Linef("Calico is uninstalled: %s and %s deleted.", report.Count(len(removal.Changes), "object"), report.Count(len(removal.CRDs), "CRD"))
				p.Linef("Before another CNI takes over, remove Calico's file from each node's CNI folder and reboot the node.")
			}
		})
	})
}

func printRemovalPlan(p *report.Printer, removal *lifecycle.Removal) {
	chartcli.PrintChanges(p, removal.Changes)
	p.Linef("%s would lose the pod network.", p.Notable(report.Count(removal.Pods, "running pod")))
	if len(removal.CRDs) > 0 {
		p.Linef("%s would be deleted, with every pool, policy and address record.", p.Notable(report.Count(len(removal.CRDs), "CRD")))
	} else {
		p.Linef("CRDs, pools and policies stay.")
	}
}
