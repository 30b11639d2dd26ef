package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/probe"
	"github.com/kubestead/kubestead/pkg/calico/roll"
	"github.com/kubestead/kubestead/pkg/cli"
)

// nodeFlags choose nodes.
type nodeFlags struct {
	flags    *pflag.FlagSet
	nodes    []string
	selector string
}

func addNodeFlags(flags *pflag.FlagSet) *nodeFlags {
	n := &nodeFlags{flags: flags}
	flags.StringSliceVar(&n.nodes, "node", nil, "A node, by its name or any of its addresses; repeat it, or separate several with commas")
	flags.StringVarP(&n.selector, "selector", "l", "", "The nodes whose labels match this selector")
	return n
}

// selection refuses an empty value, as from an unset shell variable, which would otherwise mean every node.
func (n *nodeFlags) selection() (calico.Selection, error) {
	named, labelled := n.flags.Changed("node"), n.flags.Changed("selector")
	switch {
	case named && labelled:
		return calico.Selection{}, cli.Usagef("give --node or --selector, not both")
	case named && len(n.nodes) == 0:
		return calico.Selection{}, cli.Usagef("--node is empty")
	case !labelled:
		return calico.Selection{Nodes: n.nodes}, nil
	}
	selector, err := labels.Parse(n.selector)
	if err != nil {
		return calico.Selection{}, cli.Usagef("--selector: %v", err)
	} else if selector.Empty() {
		return calico.Selection{}, cli.Usagef("--selector is empty")
	}
	return calico.Selection{Labels: selector}, nil
}

func addProbeFlags(flags *pflag.FlagSet, options *probe.Options) {
	flags.StringVar(&options.Image.Name, "probe-image", "", "BusyBox image for the probe pods (default "+probe.DefaultImage+")")
	flags.StringVar(&options.Namespace, "probe-namespace", "", "Run the probe pods in this existing namespace, and not in a temporary one")
}

// gateFlags are those of every command that restarts calico-node.
type gateFlags struct {
	*nodeFlags
	roll           roll.Options
	probe          probe.Options
	maxUnavailable string
	verify         bool
}

func addGateFlags(app *cli.App, command *cobra.Command) *gateFlags {
	flags := command.Flags()
	g := &gateFlags{nodeFlags: addNodeFlags(flags), roll: roll.Options{Progress: app.Progress}}
	flags.StringVar(&g.maxUnavailable, "max-unavailable", "", "Most nodes down at once, as N or N% (default: the DaemonSet's own value, else 1)")
	flags.DurationVar(&g.roll.NodeTimeout, "node-timeout", roll.DefaultNodeTimeout, "Fail a node that is not back after this long")
	flags.BoolVar(&g.verify, "verify", false, "Prove on each node that a new pod gets an address and reaches another node")
	flags.BoolVar(&g.roll.AllowDeadPeers, "allow-dead-peers", false, "Restart BGP although a peer's node is not Ready, at the risk of lost routes")
	flags.BoolVar(&g.roll.AllowLastReflector, "allow-last-reflector", false, "Restart the last healthy route reflector, at the risk of lost routes")
	addProbeFlags(flags, &g.probe)
	return g
}

// options checks the flags. registry is where the probe image comes from, or "" for its own.
func (g *gateFlags) options(registry string) (options roll.Options, err error) {
	options = g.roll
	if options.Selection, err = g.selection(); err != nil {
		return options, err
	}
	if options.NodeTimeout <= 0 {
		return options, cli.Usagef("--node-timeout must be more than 0")
	}
	if g.flags.Changed("max-unavailable") {
		budget := intstr.Parse(g.maxUnavailable)
		ofHundred, err := intstr.GetScaledValueFromIntOrPercent(&budget, 100, true)
		if err != nil || ofHundred < 1 || strings.HasSuffix(g.maxUnavailable, "%") && ofHundred > 100 {
			return options, cli.Usagef("--max-unavailable takes a number from 1 up, or a percentage from 1%% to 100%%, not %q", g.maxUnavailable)
		}
		options.MaxUnavailable = &budget
	}
	if g.probe.Image.Registry = registry; g.verify {
		options.Verify = &g.probe
	}
	return options, nil
}
