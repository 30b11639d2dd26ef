// Command kubectl-helm-setup installs a verified Helm, grants deploy accounts and removes Tiller.
package main

import (
	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/charts"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
)

func main() { cli.Main(newRoot) }

func newRoot(app *cli.App) *cobra.Command {
	root := &cobra.Command{
		Use:   "helm-setup",
		Short: "Install a verified Helm, grant least-privilege deploy accounts and remove Tiller",
		Example: `  kubectl helm-setup install
  kubectl helm-setup grant ci -n shop --write-kubeconfig ci.kubeconfig
  kubectl helm-setup status`,
	}
	root.AddCommand(
		newInstallCommand(app), newGrantCommand(app), newRevokeCommand(app), newStatusCommand(app), newRemoveTillerCommand(app),
		app.VersionCommand(root.Name(), chartcli.Contents(charts.HelmDeployer)),
	)
	return root
}
