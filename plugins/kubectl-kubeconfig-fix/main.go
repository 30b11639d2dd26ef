// Command kubectl-kubeconfig-fix checks and repairs kubeconfigs, on a laptop or on a cluster's nodes.
package main

import (
	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cli"
)

func main() { cli.Main(newRoot) }

func newRoot(app *cli.App) *cobra.Command {
	root := asCheck(app, &cobra.Command{
		Use:   "kubeconfig-fix",
		Short: "Check and repair kubeconfigs, on a laptop or on a cluster's nodes",
		Long: `Check and repair kubeconfigs, on a laptop or on a cluster's nodes. Without a command, it runs check.

Every command works on your own kubeconfig, unless --kube-dir, --ssh or --all-nodes names nodes.`,
		Example: `  kubectl kubeconfig-fix
  kubectl kubeconfig-fix renew --ssh cp1,cp2,cp3`,
	})
	root.AddCommand(newCheck(app), newRepair(app), newEndpoint(app), newRenew(app), newUndo(app), app.VersionCommand(root.Name(), nil))
	return root
}
