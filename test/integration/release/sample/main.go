// This plugin puts the release engine behind a command line, so that tests can interrupt and kill it.
package main

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

const namespace, name = "shop", "web"

func main() {
	cli.Main(func(app *cli.App) *cobra.Command {
		root := &cobra.Command{Use: "sample"}
		root.AddCommand(newInstall(app), newUninstall(app))
		return root
	})
}

func open(ctx context.Context, app *cli.App, change *cli.Change) (*release.Manager, error) {
	client, err := change.Connect()
	if err != nil {
		return nil, err
	}
	return release.Open(ctx, client, namespace, name, app.Progress)
}

func newInstall(app *cli.App) *cobra.Command {
	var sources release.Sources
	spec := release.Spec{Chart: os.DirFS(os.Getenv("CHART")), Outside: []runtime.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "key"}, Data: map[string][]byte{"key": []byte(os.Getenv("KEY"))}},
	}}
	command := &cobra.Command{Use: "install"}
	chartcli.AddValueFlags(command.Flags(), &sources)
	command.Flags().BoolVar(&spec.Adopt, "adopt", false, "")
	command.Flags().StringSliceVar(&spec.Recreatable, "recreate", nil, "")
	return app.Changing(command, 2*time.Minute, func(ctx context.Context, change *cli.Change, _ []string) error {
		manager, err := open(ctx, app, change)
		if err != nil {
			return err
		}
		if spec.Values, err = sources.Over(nil); err != nil {
			return err
		}
		plan, err := manager.Plan(ctx, spec)
		if err == nil && !change.DryRun {
			err = plan.Apply(ctx, release.ApplyOptions{Purpose: "sample install"})
		}
		if err != nil {
			return err
		}
		return app.Print(plan.Outcome, func(p *report.Printer) { chartcli.PrintOutcome(p, plan.Outcome, change.DryRun) })
	})
}

func newUninstall(app *cli.App) *cobra.Command {
	return app.Changing(&cobra.Command{Use: "uninstall"}, 2*time.Minute, func(ctx context.Context, change *cli.Change, _ []string) error {
		manager, err := open(ctx, app, change)
		if err != nil {
			return err
		}
		removal, err := manager.PlanRemoval(ctx)
		if err == nil && !change.DryRun {
			err = removal.Apply(ctx, "sample uninstall")
		}
		if err != nil {
			return err
		}
		return app.Print(removal.Outcome, func(p *report.Printer) { chartcli.PrintOutcome(p, removal.Outcome, change.DryRun) })
	})
}
