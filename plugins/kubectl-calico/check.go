package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/calico/check"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
	"github.com/kubestead/kubestead/pkg/report"
)

func newCheckCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "check",
		Short: "Prove with short-lived pods that the pod network, Services, DNS, MTU and policy work",
		Example: `  kubectl calico check
  kubectl calico check --node worker-1,worker-7
  kubectl calico check --sample 12 --registry registry.example.com`,
	}
	flags, options := command.Flags(), check.Options{Progress: app.Progress}
	nodes := addNodeFlags(flags)
	flags.IntVar(&options.Sample, "sample", check.DefaultSample, "Most nodes to check, spread over the zones")
	flags.DurationVar(&options.PodTimeout, "pod-timeout", 90*time.Second, "Fail a node whose probe pod has not run after this long")
	addProbeFlags(flags, &options.Probe)
	chartcli.AddRegistryFlag(flags, &options.Probe.Image.Registry)

	return app.Changing(command, 5*time.Minute, func(ctx context.Context, change *cli.Change, _ []string) (err error) {
		if options.Selection, err = nodes.selection(); err != nil {
			return err
		} else if options.Sample < 2 || options.Sample > check.MaxSample {
			return cli.Usagef("--sample takes a number from 2 to %d", check.MaxSample)
		} else if options.PodTimeout <= 0 {
			return cli.Usagef("--pod-timeout must be more than 0")
		}
		client, install, err := connectToCalico(ctx, app, change.Connect)
		if err != nil {
			return err
		}
		options.DryRun = change.DryRun
		result, err := check.Run(ctx, client, install, options)
		if result == nil {
			return err
		}
		return cmp.Or(errors.Join(err, app.Print(result, func(p *report.Printer) { printCheck(p, result) })), cli.Verdict(result.Findings))
	})
}

func printCheck(p *report.Printer, result *check.Result) {
	if result.DryRun {
		p.Linef("Dry run: probe pods would run on %d of %s: %s", len(result.Nodes), report.Count(result.Candidates, "node"), strings.Join(result.Nodes, ", "))
		return
	}
	p.Linef("Checked %d of %s.\n", len(result.Nodes), report.Count(result.Candidates, "node"))
	printMatrix(p, result)
	var rows [][]string
	for _, test := range result.Tests {
		outcome := p.Good(fmt.Sprintf("%d passed", test.Passed))
		if test.Skipped != "" {
			outcome = p.Faint("skipped: " + test.Skipped)
		} else if test.Failed > 0 {
			outcome = p.Bad(fmt.Sprintf("%d of %d failed", test.Failed, test.Passed+test.Failed))
		}
		rows = append(rows, []string{test.Name, outcome})
	}
	p.Linef("")
	p.Table(nil, rows)
	printFindings(p, result.Findings)
}

// printMatrix heads its columns with numbers, because node names are too wide.
func printMatrix(p *report.Printer, result *check.Result) {
	cells := map[[2]string]string{}
	for _, link := range result.Matrix {
		cell := "ok"
		if !link.Reached {
			cell = "FAIL"
		} else if !link.FullMTU {
			cell = "MTU"
		}
		cells[[2]string{link.From, link.To}] = cell
	}
	header := []string{`FROM \ TO`}
	var rows [][]string
	for i, from := range result.Nodes {
		header = append(header, strconv.Itoa(i+1))
		row := []string{fmt.Sprintf("%d %s", i+1, from)}
		for _, to := range result.Nodes {
			row = append(row, cmp.Or(cells[[2]string{from, to}], "-"))
		}
		rows = append(rows, row)
	}
	p.Table(header, rows)
}
