package main

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/kubeconfig"
	"github.com/kubestead/kubestead/pkg/kubeconfig/lint"
	"github.com/kubestead/kubestead/pkg/report"
)

func newCheck(app *cli.App) *cobra.Command {
	return asCheck(app, &cobra.Command{
		Use:   "check",
		Short: "Explain what is wrong with kubeconfigs, with file and line",
		Long: `Explain what is wrong with kubeconfigs, with file and line.

It reads each file by itself, also one that kubectl cannot load, and probes all contexts at once,
each for --request-timeout (5s). It changes nothing, and exits with 3 if it finds an error.`,
		Example: `  kubectl kubeconfig-fix check
  kubectl kubeconfig-fix check --all-nodes
  sudo kubectl kubeconfig-fix check --kube-dir /etc/kubernetes --offline`,
	})
}

func addCheckFlags(command *cobra.Command) *kubeconfig.CheckOptions {
	options, flags := &kubeconfig.CheckOptions{}, command.Flags()
	flags.BoolVar(&options.Offline, "offline", false, "Only read the files; probe no server")
	flags.BoolVar(&options.RunPlugins, "exec", false, "Let probes run the exec plugins that your kubeconfig names")
	flags.DurationVar(&options.Window, "within", lint.DefaultWindow, "Warn of certificates that expire within this time")
	return options
}

func asCheck(app *cli.App, command *cobra.Command) *cobra.Command {
	targets, options := addTargets(app, command), addCheckFlags(command)
	command.Flags().Var(endpointFlag{&options.Endpoint}, "endpoint", "The URL that nodes should share, in place of the one in kubeadm-config")
	return app.Reading(command, 10*time.Minute, func(ctx context.Context, _ []string) error {
		run, err := targets.run(ctx)
		if err != nil {
			return err
		}
		result, err := run.Check(ctx, *options)
		if err != nil {
			return err
		}
		return cmp.Or(app.Print(result, func(p *report.Printer) { printReport(p, result) }), cli.Verdict(result.Findings))
	})
}

func printReport(p *report.Printer, result *kubeconfig.Report) {
	for _, machine := range result.Machines {
		if len(machine.Rows) == 0 {
			continue
		}
		if machine.Role == "" {
			printContexts(p, machine)
		} else {
			printNode(p, machine)
		}
		p.Linef("")
	}
	p.Findings(result.Findings)
	if len(result.Findings) == 0 {
		p.Linef("%s", p.Good("No problems found."))
	}
}

func printContexts(p *report.Printer, machine *kubeconfig.Machine) {
	var rows [][]string
	for _, row := range machine.Rows {
		marker := map[bool]string{true: "* ", false: "  "}[row.Current]
		rows = append(rows, dashed(marker+row.Context, row.Server, row.Identity, daysLeft(row), string(row.Reach)))
	}
	p.Table([]string{"  CONTEXT", "SERVER", "IDENTITY", "DAYS LEFT", "REACH"}, rows)
}

func printNode(p *report.Printer, machine *kubeconfig.Machine) {
	p.Linef("%s (%s)", machine.Name, machine.Role)
	var rows [][]string
	for _, row := range machine.Rows {
		rows = append(rows, dashed(strings.TrimPrefix(row.File, machine.Dir+"/"), row.Server, row.Fit, row.Identity, daysLeft(row), row.Mode, string(row.Reach)))
	}
	p.Table([]string{"FILE", "SERVER", "FOR ITS ROLE", "IDENTITY", "DAYS LEFT", "MODE", "REACH"}, rows)
}

func daysLeft(row *kubeconfig.Row) string {
	switch {
	case row.DaysLeft == nil:
		return ""
	case *row.DaysLeft < 0:
		return "expired"
	default:
		return strconv.Itoa(*row.DaysLeft)
	}
}

// dashed keeps a row in its columns, whatever a file holds.
func dashed(cells ...string) []string {
	for i, cell := range cells {
		if strings.ContainsFunc(cell, unicode.IsControl) {
			cell = strconv.Quote(cell)
		}
		cells[i] = cmp.Or(cell, "-")
	}
	return cells
}
