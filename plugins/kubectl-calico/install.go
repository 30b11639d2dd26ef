package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/calico/lifecycle"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/report"
)

func newInstallCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "install",
		Short: "Install Calico as the Helm release \"calico\"",
		Long: `Install Calico as the Helm release "calico", with VXLAN and the cluster's own pod range.

It refuses a pod range that overlaps the nodes or the services, another CNI, and a Calico
that it does not own. The CRDs are applied outside the release, and never downgraded.`,
		Example: `  kubectl calico install
  kubectl calico install --pod-cidr 10.244.0.0/16,fd00:10:244::/56 --set typha.enabled=true
  kubectl calico install -f values.yaml --registry mirror.example.com --dry-run`,
	}
	flags := command.Flags()
	values := addValueFlags(flags)
	values.addFreshFlags(flags)
	wait := flags.Bool("wait", true, "Wait until every pod is ready")
	allowOther := flags.Bool("allow-other-cni", false, "Install although pods get their network from something else")

	return app.Changing(command, 10*time.Minute, func(ctx context.Context, change *cli.Change, _ []string) error {
		input, err := values.input()
		if err != nil {
			return err
		}
		client, err := change.Connect()
		if err != nil {
			return err
		}
		result, err := lifecycle.Install(ctx, client, lifecycle.InstallOptions{
			Options: lifecycleOptions(app, change), Input: input, AllowOtherCNI: *allowOther, NoWait: !*wait,
		})
		if err != nil {
			return err
		}
		return app.Print(result, func(p *report.Printer) {
			printResult(p, *result)
			if result.Changed && !result.DryRun && *wait {
				p.Linef("Calico %s is ready. `kubectl calico check` proves that pods reach each other.", result.Version)
			}
		})
	})
}
