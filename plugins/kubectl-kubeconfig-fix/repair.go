package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/kubeconfig"
)

func newRepair(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "repair",
		Short: "Mend the faults that have one right answer",
		Long: `Mend the faults that have one right answer, and list the rest.

It shows a diff and keeps a backup for undo. It never drops a credential or a context.`,
		Example: `  kubectl kubeconfig-fix repair --dry-run
  kubectl kubeconfig-fix repair --offline`,
	}
	options := addCheckFlags(command)
	return changing(app, command, func(ctx context.Context, job job) (*kubeconfig.Result, error) {
		return job.Repair(ctx, *options)
	})
}
