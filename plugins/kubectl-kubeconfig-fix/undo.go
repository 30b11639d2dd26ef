package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/kubeconfig"
	"github.com/kubestead/kubestead/pkg/report"
)

func newUndo(app *cli.App) *cobra.Command {
	var options kubeconfig.UndoOptions
	command := &cobra.Command{
		Use:   "undo",
		Short: "Restore the files of the last change, byte for byte",
		Long: `Restore the files of the last change, byte for byte, and on a node restart what uses them.

A second undo does nothing. To go further back, or to take an undo back, choose a change with --list and --id.`,
		Example: `  kubectl kubeconfig-fix undo
  kubectl kubeconfig-fix undo --ssh cp1 --list`,
	}
	flags := command.Flags()
	flags.StringVar(&options.ID, "id", "", "Undo this change in place of the last")
	flags.BoolVar(&options.Force, "force", false, "Also restore files that have been changed since")
	list := flags.Bool("list", false, "List the changes that have a backup, and undo none")
	return changing(app, command, func(ctx context.Context, job job) (*kubeconfig.Result, error) {
		if *list {
			return nil, printHistory(ctx, app, job.Run)
		}
		return job.Undo(ctx, options)
	})
}

func printHistory(ctx context.Context, app *cli.App, run *kubeconfig.Run) error {
	changes, err := run.History(ctx)
	if err != nil {
		return err
	}
	result := struct {
		Changed bool                    `json:"changed"`
		Changes []kubeconfig.PastChange `json:"changes"`
	}{Changes: changes}
	return app.Print(result, func(p *report.Printer) {
		var rows [][]string
		for _, change := range changes {
			rows = append(rows, dashed(change.Machine, change.ID, string(change.State), change.Command, report.Some(change.Files, 2)))
		}
		p.Table([]string{"NODE", "ID", "STATE", "COMMAND", "FILES"}, rows)
	})
}
