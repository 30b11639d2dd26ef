package kubeconfig

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/kubeconfig/node"
	"github.com/kubestead/kubestead/pkg/report"
)

// parallelProbes is high, so that servers that hang all time out together.
const parallelProbes = 256

// inspect describes and probes all of the user's contexts, or the current one of a node's file.
func (r *Run) inspect(ctx context.Context, site *Site, set *access.Set, options CheckOptions) ([]*Row, report.Findings) {
	names := set.Contexts
	if site.node != nil {
		names = []string{set.Current}
	} else if r.Context != "" {
		names = []string{r.Context}
	}
	rows, findings := make([]*Row, len(names)), make([]report.Findings, len(names))
	kube.InParallel(parallelProbes, names, func(i int, name string) error {
		resolved, err := set.Resolve(name)
		rows[i] = describe(set, resolved)
		if err == nil && !options.Offline {
			vital := len(names) == 1 || rows[i].Current
			rows[i].Reach, findings[i] = r.reach(ctx, site, resolved, vital, options.RunPlugins)
		}
		return nil
	})
	return rows, slices.Concat(findings...)
}

func describe(set *access.Set, resolved access.Context) *Row {
	file := resolved.File
	if file == nil {
		file = set.Files[0]
	}
	row := &Row{File: file.Path, Context: resolved.Name, Current: resolved.Name == set.Current && resolved.File != nil}
	row.Server, row.Identity = document.Printable(resolved.Server()), resolved.Identity()
	if !file.Missing && file.Err == nil {
		row.Mode = modeOf(file.File)
	}
	if certificate := resolved.Certificate(); certificate != nil {
		row.Expires, row.DaysLeft = &certificate.NotAfter, new(access.DaysLeft(certificate))
	}
	return row
}

func modeOf(file host.File) string { return fmt.Sprintf("%04o", file.Mode) }

var remedies = map[access.State]string{
	access.Down:          "If the server has moved, run `" + command + " endpoint URL`",
	access.TimedOut:      "Check the VPN and firewalls; if the server has moved, run `" + command + " endpoint URL`",
	access.ProxyFailed:   "Check the proxy in HTTPS_PROXY or proxy-url, or add the server to NO_PROXY",
	access.WrongCA:       "Get a new kubeconfig for that cluster, or correct the server",
	access.WrongName:     "Use one of those names with `" + command + " endpoint URL`, or set tls-server-name",
	access.ServerExpired: "Run `" + command + " renew --ssh HOST,...` on the control planes",
	access.Rejected:      "Get a new credential; for a certificate, `" + command + " renew --from HOST` does",
	access.PluginFailed:  "Run the plugin's command by hand to see why",
	access.NotKubernetes: "Check the port and the path",
}

// reach probes a context. A server that is merely out of reach is an error only if it is vital: others may be behind a VPN.
func (r *Run) reach(ctx context.Context, site *Site, resolved access.Context, vital, runPlugins bool) (access.State, report.Findings) {
	route := site.route()
	route.RunPlugins = runPlugins && site.node == nil
	route.Anonymous = site.node != nil && resolved.File.Path == site.home+"/"+node.BootstrapConf
	client, err := resolved.Connect(route)
	if err != nil {
		// The rules have said why.
		return "", nil
	}
	defer client.Close()
	outcome := client.Probe(ctx, r.ProbeTimeout)
	if outcome.Good() {
		return outcome.State, nil
	}
	severity, place := report.Error, resolved.Cluster.At("server")
	switch outcome.State {
	case access.Rejected, access.PluginFailed:
		place = resolved.User.At("")
	case access.Down, access.TimedOut, access.ProxyFailed, access.NotReady:
		if !vital || route.Anonymous {
			severity = report.Warning
		}
	}
	message := fmt.Sprintf("%s: %s %s", resolved.Entry, document.Printable(resolved.Server()), outcome.Cause)
	return outcome.State, report.Findings{site.finding(severity, string(outcome.State), place, message, remedies[outcome.State])}
}
