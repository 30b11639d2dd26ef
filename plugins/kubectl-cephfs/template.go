package main

import (
	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cephfs/install"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/cli/chartcli"
)

func newTemplateCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:     "template --fs-name NAME --ceph-conf FILE",
		Short:   "Render the manifests without a cluster",
		Long:    "Render what install would write, apart from the Secret: no key ever goes into the output.",
		Example: "  kubectl cephfs template --fs-name myfs --ceph-conf ceph.conf --output-dir manifests",
		Args:    cobra.NoArgs,
	}
	flags := addSettingsFlags(app, command)
	var template chartcli.Template
	template.AddFlags(command.Flags())
	command.RunE = func(*cobra.Command, []string) error {
		settings, err := flags.read(app, true)
		if err != nil {
			return err
		}
		spec, secrets, err := install.Template(settings)
		if err != nil {
			return asUsage(err)
		}
		for _, secret := range secrets {
			app.Progress.Infof("The manifests hold no key. Make its Secret with: kubectl create secret generic %s -n %s --from-literal=userID=ID --from-file=userKey=FILE", secret, settings.Namespace)
		}
		template.Target.Name, template.Target.Namespace = install.ReleaseName, settings.Namespace
		return template.Run(app, spec)
	}
	return command
}
