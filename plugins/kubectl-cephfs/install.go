package main

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cephfs/install"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
	"github.com/kubestead/kubestead/pkg/report"
)

func newInstallCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "install --fs-name NAME (--ceph-conf FILE --keyring FILE | --from-legacy)",
		Short: "Install Ceph-CSI and a StorageClass for a CephFS filesystem",
		Long: `Install Ceph-CSI as the Helm release "cephfs" in namespace ceph-csi, with a StorageClass for one filesystem.

A pod first tries the monitors, the key, the filesystem, the pool and the caps, and creates the subvolume group if it
is missing. The key goes into a Secret outside the release. The command ends once every node has registered the driver.`,
		Example: `  # From the output of 'ceph config generate-minimal-conf' and 'ceph auth get client.k8s'
  kubectl cephfs install --fs-name myfs --ceph-conf ceph.conf --keyring k8s.keyring

  # With the monitors and the key of the old provisioner
  kubectl cephfs install --fs-name myfs --from-legacy`,
	}
	request := &install.Request{}
	command.Flags().BoolVar(&request.FromLegacy, "from-legacy", false, "Take the monitors, user and key from the old provisioner's StorageClass and Secret")
	command.Flags().StringVar(&request.LegacyClass, "legacy-class", "", "With --from-legacy, which of several old classes to read")
	return converging(app, command, request)
}

// converging completes install and upgrade, which differ only in whether the release must exist.
func converging(app *cli.App, command *cobra.Command, request *install.Request) *cobra.Command {
	settings, flags, wait := addSettingsFlags(app, command), command.Flags(), true
	flags.BoolVar(&request.SkipPreflight, "skip-preflight", false, "Do not try Ceph from inside the cluster first")
	flags.StringVar(&request.PreflightImage, "preflight-image", "", "Image with python3 and Ceph's modules for the preflight, if not Ceph-CSI's own")
	flags.BoolVar(&wait, "wait", true, "Wait until every node has registered the driver")
	return app.Changing(command, 10*time.Minute, func(ctx context.Context, change *cli.Change, _ []string) (err error) {
		if request.Settings, err = settings.read(app, !request.Upgrade); err != nil {
			return err
		}
		request.NoWait, request.Progress = !wait, app.Progress
		client, err := change.Connect()
		if err != nil {
			return err
		}
		plan, err := install.NewPlan(ctx, client, *request)
		if err != nil {
			return asUsage(err)
		}
		defer plan.Close()
		if !change.DryRun {
			if question := plan.Question(); question != "" {
				app.Show(func(p *report.Printer) {
					chartcli.PrintChanges(p, plan.Changes)
					printNodes(p, plan.Result, "will restart")
				})
				if err := change.Confirm(ctx, question); err != nil {
					return err
				}
			}
			if err = plan.Apply(ctx); errors.Is(err, install.ErrPreflight) {
				return cmp.Or(app.Print(plan.Result, func(p *report.Printer) { p.Findings(plan.Findings) }), err)
			} else if err != nil {
				return err
			}
		}
		return app.Print(plan.Result, func(p *report.Printer) {
			p.Findings(plan.Findings)
			chartcli.PrintOutcome(p, plan.Outcome, change.DryRun)
			if change.DryRun {
				printNodes(p, plan.Result, "would restart")
			} else {
				printNodes(p, plan.Result, "was restarted")
			}
			if plan.Changed && !change.DryRun && len(plan.Classes) > 0 {
				p.Linef("Claims can use StorageClass %s. `kubectl cephfs check` proves that it works.", strings.Join(plan.Classes, " or "))
			}
		})
	})
}

func printNodes(p *report.Printer, result install.Result, restart string) {
	if len(result.Restarted) > 0 {
		p.Linef("The node plugin %s on %s.", restart, report.Some(result.Restarted, namesShown))
	}
	if len(result.Held) == 0 {
		return
	}
	p.Linef("These nodes keep their old plugin, because restarting it would break the fuse mounts of these pods:")
	var rows [][]string
	for _, held := range result.Held {
		rows = append(rows, []string{"  " + held.Node, strings.Join(held.Pods, ", ")})
	}
	p.Table(nil, rows)
	p.Linef("Drain each and run `kubectl cephfs upgrade` again, or pass --restart-fuse-nodes and recreate those pods.")
}

// namesShown bounds a list of names in a sentence.
const namesShown = 10
