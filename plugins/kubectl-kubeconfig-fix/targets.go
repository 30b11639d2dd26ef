package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/kubeconfig"
)

const defaultProbeTimeout = 5 * time.Second

// targets are the flags that say whose files a command works on.
type targets struct {
	app      *cli.App
	command  *cobra.Command
	hosts    []string
	allNodes bool

	kubeDir, kubeletCertDir, selector, nodeAddress, sshConfig string
}

func addTargets(app *cli.App, command *cobra.Command) *targets {
	t := &targets{app: app, command: command}
	flags := command.Flags()
	flags.StringVar(&t.kubeDir, "kube-dir", "", "Work on the node files in this folder, such as /etc/kubernetes; with ssh, the folder on each node")
	flags.StringSliceVar(&t.hosts, "ssh", nil, "Work on these nodes, through ssh and sudo; needs no API server")
	flags.BoolVar(&t.allNodes, "all-nodes", false, "Work on every Linux node of the cluster, through ssh and sudo")
	flags.StringVarP(&t.selector, "selector", "l", "", "With --all-nodes, only the nodes with these labels")
	flags.StringVar(&t.nodeAddress, "node-address", "name", "With --all-nodes, what to give ssh: name, Hostname, InternalIP or ExternalIP")
	flags.StringVar(&t.sshConfig, "ssh-config", "", "Use this file in place of ~/.ssh/config")
	flags.StringVar(&t.kubeletCertDir, "kubelet-cert-dir", "", "The kubelet's --cert-dir, if kubelet.conf does not tell and it is not /var/lib/kubelet/pki")
	command.MarkFlagsMutuallyExclusive("ssh", "all-nodes")
	return t
}

func (t *targets) run(ctx context.Context) (*kubeconfig.Run, error) {
	flags := t.app.Flags
	run := &kubeconfig.Run{Kubeconfig: *flags.KubeConfig, Context: *flags.Context, Progress: t.app.Progress}
	run.Connect = func(server string) (*kube.Client, error) {
		client, err := t.app.Connect()
		if err != nil || server == "" {
			return client, err
		}
		config := *client.Config
		config.Host = server
		return kube.NewClient(&config, client.Context)
	}
	var err error
	if run.ProbeTimeout, err = clientcmd.ParseTimeout(*flags.Timeout); err != nil {
		return nil, cli.Usagef("--request-timeout: %v", err)
	} else if run.ProbeTimeout <= 0 {
		run.ProbeTimeout = defaultProbeTimeout
	}
	run.Sites, err = t.sites(ctx)
	return run, err
}

func (t *targets) sites(ctx context.Context) ([]*kubeconfig.Site, error) {
	// An empty variable in a script must not turn a command for nodes on the user's own kubeconfig.
	given := t.command.Flags().Changed
	if given("ssh") && len(t.hosts) == 0 || given("kube-dir") && t.kubeDir == "" {
		return nil, cli.Usagef("--ssh and --kube-dir must not be empty")
	}
	if !t.allNodes && (given("selector") || given("node-address")) {
		return nil, cli.Usagef("--selector and --node-address need --all-nodes")
	}
	if t.allNodes {
		if err := t.listNodes(ctx); err != nil {
			return nil, err
		}
	}
	switch {
	case len(t.hosts) > 0:
		var sites []*kubeconfig.Site
		for i, name := range t.hosts {
			t.hosts[i] = strings.TrimSpace(name)
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(t.hosts))) {
			site, err := t.remoteSite(name, t.kubeDir)
			if err != nil {
				return nil, err
			}
			sites = append(sites, site)
		}
		return sites, nil
	case t.kubeDir != "":
		site, err := t.nodeSite(host.Local(), t.kubeDir)
		return []*kubeconfig.Site{site}, err
	case given("cluster") || given("user"):
		// Ignoring them would change another entry than the one that was named.
		return nil, cli.Usagef("--cluster and --user choose no entry of your kubeconfig: choose one with --context")
	default:
		site, err := kubeconfig.UserSite(*t.app.Flags.KubeConfig)
		return []*kubeconfig.Site{site}, err
	}
}

func (t *targets) listNodes(ctx context.Context) error {
	if !slices.Contains([]string{"name", "Hostname", "InternalIP", "ExternalIP"}, t.nodeAddress) {
		return cli.Usagef("--node-address must be name, Hostname, InternalIP or ExternalIP")
	}
	client, err := t.app.Connect()
	if err != nil {
		return err
	}
	t.app.Progress.Infof("Context %q, server %s", client.Context, client.Config.Host)
	kind := corev1.NodeAddressType(strings.TrimPrefix(t.nodeAddress, "name"))
	t.hosts, err = kubeconfig.NodeAddresses(ctx, client, t.selector, kind, t.app.Progress)
	return err
}

func (t *targets) remoteSite(name, dir string) (*kubeconfig.Site, error) {
	machine, err := host.SSH(name, t.sshConfig)
	if err != nil {
		return nil, cli.Usagef("%v", err)
	}
	return t.nodeSite(machine, dir)
}

func (t *targets) nodeSite(machine host.Host, dir string) (*kubeconfig.Site, error) {
	site, err := kubeconfig.NodeSite(machine, dir, t.kubeletCertDir)
	if err != nil {
		return nil, cli.Usagef("%v", err)
	}
	return site, nil
}
