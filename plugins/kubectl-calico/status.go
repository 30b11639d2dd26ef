package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/status"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/report"
)

// shownPools keeps the status to one screen on a cluster with a pool for each rack.
const shownPools = 4

func newStatusCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show how Calico is doing on one screen, with a fix for each finding",
		Example: `  kubectl calico status
  kubectl calico status --wait --timeout 10m
  kubectl calico status --bgp --node worker-3`,
	}
	wait := command.Flags().Bool("wait", false, "First wait until every node and workload is ready")
	bgp := command.Flags().Bool("bgp", false, "Ask a sample of nodes for their BGP peers, through short-lived CalicoNodeStatus objects")
	nodes := command.Flags().StringSlice("node", nil, "Ask these nodes for their BGP peers, instead of a sample")

	return app.Reading(command, 5*time.Minute, func(ctx context.Context, _ []string) error {
		client, install, err := connectToCalico(ctx, app, app.Connect)
		if err != nil {
			return err
		}
		var result *status.Status
		if *wait {
			result, err = status.Await(ctx, client, install, app.Progress)
		} else {
			result, err = status.Read(ctx, client, install)
		}
		if err == nil && (*bgp || len(*nodes) > 0) && ctx.Err() == nil {
			err = result.AddBGP(ctx, client, *nodes)
		}
		if err != nil {
			return err
		}
		return cmp.Or(app.Print(result, func(p *report.Printer) { printStatus(p, result) }), cli.Verdict(result.Findings))
	})
}

func printStatus(p *report.Printer, s *status.Status) {
	nodes := fmt.Sprintf("%d of %d healthy, %d outdated", s.Nodes.Healthy, s.Nodes.Total-s.Nodes.Uncovered, len(s.Nodes.Outdated))
	if s.Nodes.Uncovered > 0 {
		nodes += fmt.Sprintf(", %d more outside this DaemonSet", s.Nodes.Uncovered)
	}
	if reflectors := s.Nodes.RouteReflectors; len(reflectors) > 0 {
		nodes += "; route reflectors: " + report.Some(reflectors, calico.ShownInFinding)
	}
	p.Linef("%s", s.Install)
	p.Table(nil, [][]string{
		{"Datastore:", string(s.Datastore)},
		{"Encapsulation:", cmp.Or(strings.Join(s.Encapsulation, ", "), "not recorded in the Kubernetes API") + " (backend " + s.Backend + ")"},
		{"Nodes:", nodes},
	})

	var rows [][]string
	for _, workload := range s.Workloads {
		rows = append(rows, []string{workload.Name, fmt.Sprintf("%d/%d", workload.Ready, workload.Desired), strconv.Itoa(workload.Updated), workload.Version})
	}
	p.Linef("")
	p.Table([]string{"WORKLOAD", "READY", "CURRENT", "VERSION"}, rows)
	header, pools := poolTable(s.Pools)
	p.Section(header, pools, shownPools, "`kubectl calico ipam`")
	if len(s.BGP) > 0 {
		p.Linef("")
		printPeers(p, s.BGP)
	}
	printFindings(p, s.Findings)
}

// printPeers lists each session of a single node, and sums up several nodes.
func printPeers(p *report.Printer, nodes []status.NodeBGP) {
	var rows [][]string
	if only := nodes[0]; len(nodes) == 1 && len(only.Peers) > 0 {
		for _, peer := range only.Peers {
			rows = append(rows, []string{only.Node, peer.Address, peer.Type, peer.State, peer.Since})
		}
		p.Table([]string{"NODE", "BGP PEER", "TYPE", "STATE", "SINCE"}, rows)
		return
	}
	for _, node := range nodes {
		down, established := node.Down(), "no answer"
		if node.Answered {
			established = fmt.Sprintf("%d/%d", len(node.Peers)-len(down), len(node.Peers))
		}
		rows = append(rows, []string{node.Node, established, cmp.Or(report.Some(down, calico.ShownInFinding), "-")})
	}
	p.Table([]string{"NODE", "BGP PEERS UP", "DOWN"}, rows)
}

func printFindings(p *report.Printer, findings report.Findings) {
	p.Linef("")
	if p.Findings(findings); len(findings) == 0 {
		p.Linef("%s", p.Good("No problems found."))
	}
}
