package main

import (
	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/calico/crds"
	"github.com/kubestead/kubestead/pkg/calico/lifecycle"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
)

func newCRDsCommand(app *cli.App) *cobra.Command {
	return &cobra.Command{
		Use:   "crds",
		Short: "Print the CRDs of Calico " + crds.Version,
		Long: "Print the CRDs of Calico " + crds.Version + `, for use with plain Helm or with the output of template.
The install and upgrade commands apply them by themselves.`,
		Example: `  kubectl calico crds | kubectl apply --server-side -f -`,
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			objects, err := lifecycle.CRDObjects()
			if err != nil {
				return err
			}
			return new(chartcli.Template).Print(app, objects)
		},
	}
}
