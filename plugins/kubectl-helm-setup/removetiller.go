package main

import (
	"context"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/helmsetup/tiller"
	"github.com/kubestead/kubestead/pkg/report"
)

func newRemoveTillerCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "remove-tiller",
		Short: "Remove Helm 2's Tiller, and leave what it deployed",
		Long: `Remove Tiller's Deployment, Service, TLS Secret, account and bindings, from every namespace or with -n from one.
Helm 2's release records are listed and never deleted, nor are their workloads. A binding keeps its other subjects,
and an account that anything else runs as keeps its rights.`,
		Example: `  kubectl helm-setup remove-tiller --dry-run
  kubectl helm-setup remove-tiller -n team-a --account team-a-deployer --yes`,
	}
	options := tiller.Options{Progress: app.Progress}
	command.Flags().StringSliceVar(&options.Accounts, "account", nil, "Service account that is Tiller's alone, although its name does not say so")
	everywhere := command.Flags().BoolP("all-namespaces", "A", false, "Look in every namespace: the default, except as a Helm plugin")
	return app.Changing(command, 2*time.Minute, func(ctx context.Context, change *cli.Change, _ []string) error {
		if options.DryRun = change.DryRun; !*everywhere {
			options.Namespace = app.NarrowNamespace()
		} else if app.NamedNamespace() != "" {
			return cli.Usagef("-n and --all-namespaces exclude each other")
		}
		if len(options.Accounts) > 0 && options.Namespace == "" {
			return cli.Usagef("--account needs the account's namespace in -n")
		}
		client, err := change.Connect()
		if err != nil {
			return err
		}
		options.Approve = func(ctx context.Context, inventory *tiller.Inventory) error {
			if !change.Yes {
				app.Show(func(p *report.Printer) {
					printHelm2Releases(p, inventory.Releases)
					printParts(p, inventory.Parts)
				})
			}
			return change.Confirm(ctx, "Remove Tiller?")
		}
		result, err := tiller.Remove(ctx, client, options)
		if err != nil {
			return err
		}
		return app.Print(result, func(p *report.Printer) { printRemoval(p, result, options) })
	})
}

func printRemoval(p *report.Printer, result *tiller.Result, options tiller.Options) {
	printHelm2Releases(p, result.Releases)
	objects := report.Count(len(result.Removable()), "object")
	if result.Changed && options.DryRun {
		printParts(p, result.Parts)
		p.Linef("Dry run: removing Tiller would change %s. Nothing was written.", objects)
		return
	}
	for _, part := range result.Parts {
		if part.Action == tiller.Keep {
			p.Linef("%s %s keeps its rights: %s", p.Notable("warning:"), part.Title(), part.Reason)
		}
	}
	switch {
	case result.Changed:
		p.Linef("Tiller is removed: %s changed.", objects)
	case options.Namespace != "":
		p.Linef("Nothing to do: there is no Tiller in namespace %s. --all-namespaces looks everywhere.", options.Namespace)
	default:
		p.Linef("Nothing to do: there is no Tiller.")
	}
}

func printParts(p *report.Printer, parts []tiller.Part) {
	var rows [][]string
	for _, part := range parts {
		title := part.Title()
		if part.Role != "" {
			title += ", to " + part.Role
		}
		if part.Reason != "" {
			title += " " + p.Notable("("+part.Reason+")")
		}
		rows = append(rows, []string{string(part.Action), title})
	}
	p.Table(nil, rows)
}

func printHelm2Releases(p *report.Printer, releases []tiller.Release) {
	if len(releases) == 0 {
		return
	}
	var rows [][]string
	for _, release := range releases {
		rows = append(rows, []string{release.Name, strconv.Itoa(release.Revision), release.Status, release.Storage + "s in " + release.TillerNamespace})
	}
	p.Table([]string{"HELM 2 RELEASE", "REVISION", "STATUS", "RECORDS"}, rows)
	p.Linef("These records and their workloads stay.\n")
}
