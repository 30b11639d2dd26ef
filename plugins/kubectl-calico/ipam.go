package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/calico/ipam"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/report"
)

func newIPAMCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "ipam",
		Short: "Show address use by pool and node, free blocks and leaked addresses",
		Example: `  kubectl calico ipam
  kubectl calico ipam -o json | jq -r '.leaks[].address'`,
	}
	limit := command.Flags().Uint("limit", 20, "Most nodes and leaks to list as text; 0 lists all")
	command.AddCommand(calicoctlIPAMCommands()...)

	return app.Reading(command, 5*time.Minute, func(ctx context.Context, _ []string) error {
		client, install, err := connectToCalico(ctx, app, app.Connect)
		if err != nil {
			return err
		}
		result, err := ipam.Inspect(ctx, client, install)
		if err != nil {
			return err
		}
		return app.Print(result, func(p *report.Printer) { printIPAM(p, result, cmp.Or(int(min(*limit, math.MaxInt)), math.MaxInt)) })
	})
}

func printIPAM(p *report.Printer, result *ipam.Report, limit int) {
	var nodes, leaks [][]string
	for _, node := range result.Nodes {
		name := node.Node
		if node.Gone {
			name += " (deleted)"
		}
		nodes = append(nodes, []string{name, strconv.Itoa(node.Blocks), strconv.Itoa(node.Used), strconv.Itoa(node.Borrowed)})
	}
	for _, leak := range result.Leaks {
		leaks = append(leaks, []string{leak.Address.String(), leak.Node, cmp.Or(leak.Pod, "-"), leak.Reason})
	}
	p.Table(poolTable(result.Pools))
	p.Section([]string{"NODE", "BLOCKS", "USED", "BORROWED"}, nodes, limit, "--limit 0")
	p.Section([]string{"LEAKED", "NODE", "POD", "REASON"}, leaks, limit, "--limit 0")
	printFindings(p, result.Findings)
}

func poolTable(pools []*ipam.PoolUse) (header []string, rows [][]string) {
	for _, pool := range pools {
		name := pool.Name
		if pool.Disabled {
			name += " (disabled)"
		}
		rows = append(rows, []string{
			name, pool.CIDR.String(), fmt.Sprintf("%d of %s (%d%%)", pool.Used, short(pool.Addresses), int(100*pool.Share())),
			short(pool.FreeBlocks) + " of " + short(pool.Blocks),
		})
	}
	return []string{"POOL", "CIDR", "ADDRESSES USED", "FREE BLOCKS"}, rows
}

// short keeps the sizes of IPv6 pools readable.
func short(number *big.Int) string {
	if number.BitLen() <= 32 {
		return number.String()
	}
	return new(big.Float).SetInt(number).Text('g', 2)
}
