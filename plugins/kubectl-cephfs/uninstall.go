package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/install"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
	"github.com/kubestead/kubestead/pkg/report"
)

func newUninstallCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:     "uninstall",
		Short:   "Remove the driver and its classes, but never a volume",
		Long:    "Remove the release. It refuses while volumes exist, and never deletes a volume, a Secret that one needs, or the namespace.",
		Example: "  kubectl cephfs uninstall --dry-run",
	}
	force := command.Flags().Bool("force", false, "Uninstall although volumes exist; they stay, but cannot be mounted")
	return app.Changing(command, 5*time.Minute, func(ctx context.Context, change *cli.Change, _ []string) error {
		client, err := change.Connect()
		if err != nil {
			return err
		}
		removal, err := install.PlanRemoval(ctx, client, app.Namespace(driver.DefaultNamespace), *force, app.Progress)
		if err != nil {
			return err
		}
		if removal.Changed && !change.DryRun {
			app.Show(func(p *report.Printer) { chartcli.PrintChanges(p, removal.Changes) })
			question := "Uninstall the CephFS driver?"
			if len(removal.Volumes) > 0 {
				question = "Uninstall the CephFS driver from under " + report.Count(len(removal.Volumes), "volume") + "? Fuse mounts break at once."
			}
			if err := change.Confirm(ctx, question); err != nil {
				return err
			}
			if err := removal.Apply(ctx); err != nil {
				return err
			}
		}
		return app.Print(removal, func(p *report.Printer) {
			chartcli.PrintOutcome(p, removal.Outcome, change.DryRun)
			if len(removal.Volumes) > 0 {
				p.Linef("Kept: %s", report.Some(removal.Volumes, namesShown))
			}
			if len(removal.KeptSecrets) > 0 {
				p.Linef("Kept, since volumes need them: Secret %s", strings.Join(removal.KeptSecrets, ", "))
			}
		})
	})
}
