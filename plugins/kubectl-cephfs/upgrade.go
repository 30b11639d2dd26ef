package main

import (
	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cephfs/install"
	"github.com/kubestead/kubestead/pkg/cli"
)

func newUpgradeCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "upgrade",
		Short: "Upgrade the driver, rotate its key, change monitors or add a StorageClass",
		Long: `Bring the release to this plugin's chart. It keeps its values, and the flags change only what they name.

It refuses a change that would strand a volume, and leaves the node plugin running wherever a restart would break
fuse mounts.`,
		Example: `  # Rotate the key
  kubectl cephfs upgrade --keyring k8s.keyring

  # Follow new monitors
  kubectl cephfs upgrade --ceph-conf ceph.conf

  # Add a second filesystem
  kubectl cephfs upgrade --storage-class scratch --fs-name scratch --keyring scratch.keyring`,
	}
	request := &install.Request{Upgrade: true}
	command.Flags().BoolVar(&request.ForcePreflight, "preflight", false, "Run the preflight even for classes that do not change")
	command.Flags().BoolVar(&request.RestartFuseNodes, "restart-fuse-nodes", false, "Restart outdated node plugins even where that breaks fuse mounts")
	converging(app, command, request).MarkFlagsMutuallyExclusive("preflight", "skip-preflight")
	return command
}
