package main

import (
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/calico/lifecycle"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
)

func newTemplateCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "template",
		Short: "Render Calico's manifests without a cluster",
		Long:  "Render Calico's manifests without a cluster. `kubectl calico crds` prints the CRDs, which must be applied first.",
		Example: `  kubectl calico template --pod-cidr 10.244.0.0/16
  kubectl calico template -f values.yaml --output-dir manifests/calico`,
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	values := addValueFlags(flags)
	values.addFreshFlags(flags)
	var template chartcli.Template
	template.AddFlags(flags)

	command.RunE = func(*cobra.Command, []string) error {
		input, err := values.input()
		if err != nil {
			return err
		}
		given, err := input.Over(nil)
		if err != nil {
			return err
		}
		template.Target.Name, template.Target.Namespace = lifecycle.ReleaseName, app.Namespace(metav1.NamespaceSystem)
		return template.Run(app, chart.Spec(given))
	}
	return command
}
