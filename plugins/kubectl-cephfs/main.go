// Command kubectl-cephfs installs Ceph-CSI for CephFS, proves that it works, and migrates in-tree CephFS volumes to it.
package main

import (
	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cli"
)

func main() { cli.Main(newRoot) }

func newRoot(app *cli.App) *cobra.Command {
	root := &cobra.Command{
		Use:   "cephfs",
		Short: "Attach CephFS to a cluster, prove that it works, and leave the old provisioner without losing a byte",
	}
	root.AddCommand(
		newInstallCommand(app), newUpgradeCommand(app), newUninstallCommand(app), newTemplateCommand(app),
		newStatusCommand(app), newCheckCommand(app), newMigrateCommand(app), newImportCommand(app),
		app.VersionCommand(root.Name(), contents),
	)
	return root
}
