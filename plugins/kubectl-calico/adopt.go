package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/kubestead/kubestead/pkg/calico/lifecycle"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
	"github.com/kubestead/kubestead/pkg/report"
)

func newAdoptCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "adopt",
		Short: "Make a running Calico a Helm release, without restarting a pod",
		Long: `Make a Calico from a plain manifest or kubespray a Helm release, without restarting a pod.

The running version and settings become the release's values. The pods keep their exact
templates until an upgrade changes a value of theirs. Nothing is deleted, even on failure.`,
		Example: `  kubectl calico adopt --dry-run
  kubectl calico adopt --set node.maxUnavailable=10%`,
	}
	values := addValueFlags(command.Flags())

	return app.Changing(command, 5*time.Minute, func(ctx context.Context, change *cli.Change, _ []string) error {
		input, err := values.input()
		if err != nil {
			return err
		}
		client, err := change.Connect()
		if err != nil {
			return err
		}
		adoption, err := lifecycle.Adopt(ctx, client, lifecycle.AdoptOptions{
			Options: lifecycleOptions(app, change), Input: input,
			Approve: func(ctx context.Context, adoption *lifecycle.Adoption) error {
				app.Show(func(p *report.Printer) { printNotCarried(p, adoption.NotCarried) })
				return change.Confirm(ctx, "Adopt it without these settings?")
			},
		})
		if err != nil {
			return err
		}
		derived, err := yaml.Marshal(adoption.Values)
		if err != nil {
			return err
		}
		return app.Print(adoption, func(p *report.Printer) {
			switch {
			case !adoption.Changed:
				printResult(p, adoption.Result)
			case adoption.DryRun:
				// The diffs would show little but Helm's marks and reordered rules. -o json has them.
				p.Linef("Values for %s:\n\n%s", adoption.Calico, derived)
				printNotCarried(p, adoption.NotCarried)
				chartcli.PrintChanges(p, adoption.Changes)
				p.Linef("Dry run: the server accepts these changes, and none restarts a pod. Nothing was written.")
			default:
				printResult(p, adoption.Result)
				p.Linef("Calico %s is adopted, and no pod was restarted.", adoption.Version)
			}
		})
	})
}

func printNotCarried(p *report.Printer, notes []string) {
	if len(notes) == 0 {
		p.Linef("Every setting can be carried.")
		return
	}
	p.Linef("%s", p.Notable("Cannot be carried:"))
	for _, note := range notes {
		p.Linef("  %s", note)
	}
}
