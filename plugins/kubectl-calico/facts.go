package main

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/calico/facts"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/report"
)

func newFactsCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "facts",
		Short: "Print the datastore, a host's node name and its WireGuard packages",
		Long: `Print the datastore, a host's node name and its WireGuard packages.

A file wins over the cluster. Given only files, the command needs no cluster.`,
		Example: `  kubectl calico facts --node "$(hostname -I)" -o json
  kubectl calico facts --cni-config /etc/cni/net.d/10-calico.conflist --os-release /etc/os-release`,
	}
	flags, sources := command.Flags(), facts.Sources{Connect: app.Connect, Progress: app.Progress}
	host := flags.StringSlice("node", nil, "A host's name or all its addresses, separated by commas or spaces")
	flags.StringVar(&sources.CNIConfig, "cni-config", "", "Read the datastore from this CNI configuration, if it exists; - is standard input")
	flags.StringVar(&sources.OSRelease, "os-release", "", "Read the operating system from this os-release file; - is standard input")

	return app.Reading(command, time.Minute, func(ctx context.Context, _ []string) error {
		sources.Host, sources.Namespace = strings.Fields(strings.Join(*host, " ")), app.NamedNamespace()
		if flags.Changed("node") && len(sources.Host) == 0 {
			return cli.Usagef("--node is empty")
		}
		result, err := facts.Gather(ctx, sources)
		if err != nil {
			return err
		}
		return app.Print(result, func(p *report.Printer) { printFacts(p, result) })
	})
}

func printFacts(p *report.Printer, f *facts.Facts) {
	var rows [][]string
	if f.Datastore != "" {
		rows = append(rows, []string{"Datastore:", string(f.Datastore) + " (from " + f.DatastoreSource + ")"})
	}
	if f.NodeName != "" {
		rows = append(rows, []string{"Node name:", f.NodeName})
	}
	if f.OS != nil {
		rows = append(rows,
			[]string{"System:", strings.TrimSpace(f.OS.Distribution+" "+f.OS.Version) + " (family " + f.OS.Family + ")"},
			[]string{"WireGuard:", cmp.Or(strings.Join(f.WireGuard.Packages, " "), "no packages") + " (entry " + f.WireGuard.Match + ")"})
	}
	p.Table(nil, rows)
}
