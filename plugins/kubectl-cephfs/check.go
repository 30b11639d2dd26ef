package main

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/probe"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/report"
)

func newCheckCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:     "check",
		Short:   "Prove that a new volume can be written on one node and read on another",
		Long:    "Make a ReadWriteMany claim, write and sync a file on one node, read it back on another, and remove it all again.\nThe exit status is 3 if that fails.",
		Example: "  kubectl cephfs check --storage-class cephfs",
	}
	var options probe.CheckOptions
	addClassFlag(app, command, &options.Class, "Check only this StorageClass")
	addImageFlags(command.Flags(), &options.Image)
	return app.Changing(command, 5*time.Minute, func(ctx context.Context, change *cli.Change, _ []string) error {
		client, err := change.Connect()
		if err != nil {
			return err
		}
		options.Namespace, options.DryRun, options.Progress = app.Namespace(driver.DefaultNamespace), change.DryRun, app.Progress
		result, err := probe.Check(ctx, client, options)
		if err != nil {
			return err
		}
		return cmp.Or(app.Print(result, func(p *report.Printer) {
			for _, check := range result.Checks {
				if result.DryRun {
					p.Linef("Dry run: a trial claim of StorageClass %s would be written and read back.", check.Class)
				} else if check.Passed {
					p.Linef("StorageClass %s %s: a file written on %s was read back on %s.", check.Class, p.Good("works"), check.WrittenOn, check.ReadOn)
				}
			}
			p.Findings(result.Findings)
		}), cli.Verdict(result.Findings))
	})
}
