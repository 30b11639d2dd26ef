// Command kubectl-calico installs, restarts, upgrades and inspects Calico.
package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/charts"
	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/probe"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
	"github.com/kubestead/kubestead/pkg/kube"
)

func main() { cli.Main(newRoot) }

func newRoot(app *cli.App) *cobra.Command {
	root := &cobra.Command{
		Use:   "calico",
		Short: "Install, restart, upgrade and inspect Calico without cutting the network",
		Example: `  kubectl calico status
  kubectl calico roll --node worker-3`,
	}
	root.AddCommand(
		newRollCommand(app), newStatusCommand(app), newCheckCommand(app), newIPAMCommand(app), newFactsCommand(app), newCtlConfigCommand(app),
		app.VersionCommand(root.Name(), contents),
	)
	root.AddCommand(lifecycleCommands(app)...)
	root.AddCommand(calicoctlCommands()...)
	return root
}

// contents lists every image that an air-gapped site has to mirror.
func contents() (cli.Contents, error) {
	contents, err := chartcli.Contents(charts.Calico, "typha.enabled=true")()
	contents.Images = append(contents.Images, probe.DefaultImage)
	return contents, err
}

func connectToCalico(ctx context.Context, app *cli.App, connect func() (*kube.Client, error)) (*kube.Client, *calico.Install, error) {
	client, err := connect()
	if err != nil {
		return nil, nil, err
	}
	install, err := calico.Find(ctx, client, app.NamedNamespace())
	return client, install, err
}
