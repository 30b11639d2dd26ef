package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/kubeconfig"
	"github.com/kubestead/kubestead/pkg/kubeconfig/lint"
	"github.com/kubestead/kubestead/pkg/kubeconfig/node"
)

func newRenew(app *cli.App) *cobra.Command {
	var options kubeconfig.RenewOptions
	command := &cobra.Command{
		Use:   "renew",
		Short: "Replace credentials that are missing, corrupt, expired or about to expire",
		Long: `Replace credentials that are missing, corrupt, expired or about to expire.

On a node, its own kubeadm signs the kubeconfigs and the control plane's certificates, and what uses them restarts.
Your own client certificate is renewed through the CSR API while it still works, or else by a control plane (--from).`,
		Example: `  kubectl kubeconfig-fix renew --ssh cp1,cp2,cp3
  kubectl kubeconfig-fix renew --ssh worker7 --from cp1
  kubectl kubeconfig-fix renew --within 2160h`,
	}
	flags := command.Flags()
	flags.DurationVar(&options.Window, "within", lint.DefaultWindow, "Renew certificates that expire within this time")
	from := flags.String("from", "", "Have this control plane sign, over ssh, for you or for workers")
	fromDir := flags.String("from-dir", node.DefaultDir, "The folder of kubeadm's files on the --from host")
	flags.Var(endpointFlag{&options.Server}, "endpoint", "The server of a node's file that is made anew, if its old one is lost")
	return changing(app, command, func(ctx context.Context, job job) (result *kubeconfig.Result, err error) {
		if *from != "" {
			if options.From, err = job.targets.remoteSite(*from, *fromDir); err != nil {
				return nil, err
			}
		}
		return job.Renew(ctx, options)
	})
}
