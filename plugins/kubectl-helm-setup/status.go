package main

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/helmsetup"
	"github.com/kubestead/kubestead/pkg/report"
)

func newStatusCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show the Helm client, deploy accounts, stuck releases and any Tiller",
		Long:  "Look at the whole cluster, or with -n at one namespace. The exit status is 3 if Tiller is found.",
		Example: `  kubectl helm-setup status
  kubectl helm-setup status -n shop -o json`,
	}
	// Helm names itself in HELM_BIN when it runs a plugin.
	options := helmsetup.Options{Helm: cmp.Or(os.Getenv("HELM_BIN"), "helm")}
	command.Flags().DurationVar(&options.StuckAfter, "stuck-after", 10*time.Minute, "Age from which a pending release counts as stuck")
	return app.Reading(command, time.Minute, func(ctx context.Context, _ []string) error {
		client, err := app.Connect()
		if err != nil {
			return err
		}
		options.Namespace = app.NamedNamespace()
		status, err := helmsetup.Observe(ctx, client, options)
		if err != nil {
			return err
		}
		if err := app.Print(status, func(p *report.Printer) { printStatus(p, status) }); err != nil {
			return err
		}
		return cli.Verdict(status.Findings)
	})
}

func printStatus(p *report.Printer, status *helmsetup.Status) {
	helm := "none"
	if client := status.Client; client != nil {
		if helm = client.Version + " at " + client.Path; client.Suits {
			helm += ", suits this cluster"
		}
	}
	count := func(checked bool, n int, noun string) string {
		switch {
		case !checked:
			return "not checked"
		case n == 0:
			return "none"
		default:
			return report.Count(n, noun)
		}
	}
	tillerParts := 0
	if status.Tiller != nil {
		tillerParts = len(status.Tiller.Removable())
	}
	p.Table(nil, [][]string{
		{"Cluster:", status.Context + ", Kubernetes " + status.Kubernetes},
		{"Helm:", helm},
		{"Deployers:", count(status.Accounts != nil, len(status.Accounts), "account")},
		{"Pending:", count(status.Pending != nil, len(status.Pending), "release")},
		{"Tiller:", count(status.Tiller != nil, tillerParts, "object")},
	})
	if len(status.Accounts) > 0 {
		var rows [][]string
		for _, account := range status.Accounts {
			rows = append(rows, []string{account.String(), account.Reach()})
		}
		p.Linef("")
		p.Table([]string{"ACCOUNT", "RIGHTS"}, rows)
	}
	if len(status.Findings) > 0 {
		p.Linef("")
		p.Findings(status.Findings)
	}
}
