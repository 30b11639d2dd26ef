package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/calico/ctlconfig"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/report"
)

func newCtlConfigCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "ctl-config",
		Short: "Write a calicoctl.cfg for this cluster's datastore, at mode 0600",
		Example: `  kubectl calico ctl-config && calicoctl get ippools --config calicoctl.cfg
  kubectl calico ctl-config --file /etc/calico/calicoctl.cfg`,
	}
	file := command.Flags().String("file", "calicoctl.cfg", "Where to write it")

	return app.Changing(command, time.Minute, func(ctx context.Context, change *cli.Change, _ []string) error {
		if *file == "" || *file == "-" {
			return cli.Usagef("--file needs a path, because the content may hold a key; --dry-run shows it without one")
		}
		client, install, err := connectToCalico(ctx, app, change.Connect)
		if err != nil {
			return err
		}
		spec, err := ctlconfig.For(ctx, client, install, app.Flags.ToRawKubeConfigLoader())
		if err != nil {
			return err
		}
		result, err := ctlconfig.Write(ctx, spec, ctlconfig.Options{
			File: *file, DryRun: change.DryRun, Progress: app.Progress,
			Approve: func(ctx context.Context) error { return change.Confirm(ctx, *file+" has other content. Replace it?") },
		})
		if err != nil {
			return err
		}
		return app.Print(result, func(p *report.Printer) { printCtlConfig(p, result) })
	})
}

func printCtlConfig(p *report.Printer, result *ctlconfig.Result) {
	switch {
	case !result.Changed:
		p.Linef("Nothing to do: %s is up to date.", result.File)
	case result.DryRun:
		p.Linef("%sDry run: this would be written to %s.", result.Spec.Document(), result.File)
	default:
		p.Linef("Wrote %s for the %s datastore. Try: calicoctl get nodes --config %s", result.File, result.Spec.Datastore, report.ShellWord(result.File))
	}
	if result.Spec.NamesNodeFiles() {
		p.Linef("It names certificate files on the nodes' disks, so use it on a node.")
	}
}
