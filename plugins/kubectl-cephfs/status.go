package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/status"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/report"
)

// rowsShown bounds each table of the text; -o json has every row.
const rowsShown = 50

func newStatusCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:     "status",
		Short:   "Show the driver on each node, its classes and volumes, and why claims or mounts fail",
		Long:    "Show the driver on each node, its classes and volumes, pending claims and failed mounts with their causes,\nand the in-tree volumes that remain. The exit status is 3 if there is an error.",
		Example: "  kubectl cephfs status --wait",
	}
	wait := command.Flags().Bool("wait", false, "Wait until nothing is an error")
	return app.Reading(command, 5*time.Minute, func(ctx context.Context, _ []string) error {
		client, err := app.Connect()
		if err != nil {
			return err
		}
		result, err := status.Read(ctx, client, app.Namespace(driver.DefaultNamespace), *wait)
		if err != nil {
			return err
		}
		return cmp.Or(app.Print(result, func(p *report.Printer) { printStatus(p, result) }), cli.Verdict(result.Findings))
	})
}

func printStatus(p *report.Printer, s *status.Status) {
	if s.Installed {
		p.Table(nil, [][]string{
			{"Driver:", s.Driver + " in namespace " + s.Namespace}, {"Image:", s.Image},
			{"Controller:", fmt.Sprintf("%d of %d ready", s.Controller.Ready, s.Controller.Wanted)},
		})
	}
	yes := map[bool]string{true: "yes", false: "no"}
	printSection(p, "NODE,READY,REGISTERED,CURRENT,FUSE PODS", s.Nodes, func(n status.Node) []string {
		return []string{n.Name, yes[n.Ready], yes[n.Registered], yes[n.Current], strconv.Itoa(len(n.FusePods))}
	})
	printSection(p, "CLASS,FILESYSTEM,MOUNTER,CLUSTER,MONITORS", s.Classes, func(c status.Class) []string {
		return []string{c.Name, c.FSName, c.Mounter, c.ClusterID, strings.Join(c.Monitors, ",")}
	})
	volume := func(v status.Volume) []string {
		return []string{v.Name, cmp.Or(v.Claim, "-"), v.Phase, v.Origin, v.ReclaimPolicy, cmp.Or(v.Path, "-")}
	}
	printSection(p, "VOLUME,CLAIM,PHASE,ORIGIN,POLICY,PATH", s.Volumes, volume)
	printSection(p, "LEGACY VOLUME,CLAIM,PHASE,ORIGIN,POLICY,PATH", s.Legacy, volume)
	if len(s.Findings) > 0 {
		p.Linef("")
		p.Findings(s.Findings)
	}
}

func printSection[T any](p *report.Printer, header string, items []T, row func(T) []string) {
	rows := make([][]string, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	p.Section(strings.Split(header, ","), rows, rowsShown, "-o json")
}
