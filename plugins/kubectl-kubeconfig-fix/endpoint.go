package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/kubeconfig"
	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
)

func newEndpoint(app *cli.App) *cobra.Command {
	var options kubeconfig.EndpointOptions
	command := &cobra.Command{
		Use:   "endpoint URL",
		Short: "Point kubeconfigs at another address of the same cluster",
		Long: `Point kubeconfigs at another address of the same cluster.

It first probes the URL with each file's own CA and credential, and then changes nothing but the server.
On a node it restarts what uses a changed file, and restores the files if that does not come back.`,
		Example: `  kubectl kubeconfig-fix endpoint https://api.example.com:6443
  sudo kubectl kubeconfig-fix endpoint https://api.example.com:6443 --kube-dir /etc/kubernetes
  kubectl kubeconfig-fix endpoint https://api.example.com:6443 --all-nodes --cluster-objects`,
		Args: func(_ *cobra.Command, args []string) (err error) {
			if len(args) != 1 {
				return errors.New("give one URL, such as https://api.example.com:6443")
			}
			if options.URL, err = access.ParseEndpoint(args[0]); err == nil && options.ClusterObjects && strings.Trim(options.URL.Path, "/") != "" {
				return errors.New("with --cluster-objects the URL must have no path, since kubeadm keeps only a host and a port")
			}
			return err
		},
	}
	flags := command.Flags()
	flags.BoolVar(&options.NoProbe, "no-probe", false, "Do not try the URL first")
	flags.BoolVar(&options.AllFiles, "all-files", false, "Also move components that point at their own node")
	flags.BoolVar(&options.ClusterObjects, "cluster-objects", false, "Also move kubeadm-config, cluster-info, kube-proxy and Calico")
	flags.BoolVar(&options.Reissue, "reissue-cert", false, "Add the URL's name to each API server certificate that lacks it")
	flags.BoolVar(&options.RunPlugins, "exec", false, "Let the probe run your kubeconfig's exec plugin")
	return changing(app, command, func(ctx context.Context, job job) (*kubeconfig.Result, error) {
		// --yes alone does not accept a new certificate: the user has not seen the offer.
		options.OfferReissue = options.ClusterObjects || job.change.CanAsk() && !job.change.Yes
		return job.Endpoint(ctx, options)
	})
}

// endpointFlag is a flag that takes the URL of an API server.
type endpointFlag struct{ value *string }

func (f endpointFlag) String() string { return *f.value }
func (f endpointFlag) Type() string   { return "URL" }

func (f endpointFlag) Set(text string) error {
	_, err := access.ParseEndpoint(text)
	*f.value = text
	return err
}
