package main

import (
	"net/netip"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubestead/kubestead/pkg/calico/crds"
	"github.com/kubestead/kubestead/pkg/calico/lifecycle"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

func lifecycleCommands(app *cli.App) []*cobra.Command {
	return []*cobra.Command{
		newInstallCommand(app), newAdoptCommand(app), newUpgradeCommand(app), newUninstallCommand(app), newTemplateCommand(app), newCRDsCommand(app),
	}
}

func lifecycleOptions(app *cli.App, change *cli.Change) lifecycle.Options {
	return lifecycle.Options{Namespace: app.NamedNamespace(), DryRun: change.DryRun, Progress: app.Progress}
}

// valueFlags set the chart's values.
type valueFlags struct {
	sources           release.Sources
	registry, version string
	podRanges         []string
}

func addValueFlags(flags *pflag.FlagSet) *valueFlags {
	v := &valueFlags{}
	chartcli.AddValueFlags(flags, &v.sources)
	chartcli.AddRegistryFlag(flags, &v.registry)
	return v
}

// addFreshFlags adds the flags of a command that starts from nothing.
func (v *valueFlags) addFreshFlags(flags *pflag.FlagSet) {
	flags.StringVar(&v.version, "version", "", "Calico release (default "+crds.Version+")")
	flags.StringSliceVar(&v.podRanges, "pod-cidr", nil, "Pod range: one of IPv4, one of IPv6, or one of each")
}

func (v *valueFlags) input() (lifecycle.Input, error) {
	input := lifecycle.Input{Sources: v.sources, Flags: release.Values{}}
	var ranges []netip.Prefix
	for _, text := range v.podRanges {
		cidr, err := netip.ParsePrefix(strings.TrimSpace(text))
		if err != nil {
			return input, cli.Usagef("--pod-cidr takes a range such as 10.244.0.0/16, not %q", text)
		}
		ranges = append(ranges, cidr)
	}
	if len(ranges) > 2 || len(ranges) == 2 && ranges[0].Addr().Is4() == ranges[1].Addr().Is4() {
		return input, cli.Usagef("--pod-cidr takes at most one range of each family")
	} else if len(ranges) > 0 {
		input.Flags = lifecycle.PodRangeValues(ranges)
	}
	if v.registry != "" {
		input.Flags["registry"] = v.registry
	}
	if v.version != "" {
		input.Flags["version"] = "v" + strings.TrimPrefix(v.version, "v")
	}
	return input, nil
}

// printResult ends a command that deploys the release.
func printResult(p *report.Printer, result lifecycle.Result) {
	if count := len(result.CRDs.Create) + len(result.CRDs.Update); count > 0 && result.DryRun {
		p.Linef("%s would be applied, outside the release.", report.Count(count, "CRD"))
	}
	chartcli.PrintOutcome(p, result.Outcome, result.DryRun)
}
