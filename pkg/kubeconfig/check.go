package kubeconfig

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/kubeconfig/lint"
	"github.com/kubestead/kubestead/pkg/kubeconfig/node"
	"github.com/kubestead/kubestead/pkg/report"
)

// parallelProbes is high, so that servers that hang all time out together.
const parallelProbes = 256

// CheckOptions tune Check and Repair.
type CheckOptions struct {
	Offline, RunPlugins bool
	// Window is how long before its end a certificate counts as expiring.
	Window time.Duration
	// Endpoint is the URL that nodes should share, if the cluster's own word is not to be taken.
	Endpoint string
}

// Report is the result of Check.
type Report struct {
	Machines []*Machine      `json:"machines"`
	Findings report.Findings `json:"findings"`
}

// Machine is the table of one site.
type Machine struct {
	Name string `json:"name"`
	// Role is "control plane" or "worker", or "" for the user's own files.
	Role string `json:"role,omitempty"`
	// Dir is the folder of a node's files.
	Dir  string `json:"dir,omitempty"`
	Rows []*Row `json:"rows"`

	site     *Site
	findings report.Findings
	// declared is the endpoint in the cluster's kubeadm-config.
	declared string
}

// Row is one of the user's contexts, or one of a node's files.
type Row struct {
	File    string `json:"file"`
	Context string `json:"context,omitempty"`
	Current bool   `json:"current,omitempty"`
	Server  string `json:"server,omitempty"`
	// Fit says whether the server is right for the role of a node's file.
	Fit      string     `json:"fit,omitempty"`
	Identity string     `json:"identity,omitempty"`
	Expires  *time.Time `json:"expires,omitempty"`
	DaysLeft *int       `json:"daysLeft,omitempty"`
	Mode     string     `json:"mode,omitempty"`
	// Reach is empty if no probe was made.
	Reach access.State `json:"reach,omitempty"`
}

// Check looks at every file, and probes every context. It changes nothing.
func (r *Run) Check(ctx context.Context, options CheckOptions) (*Report, error) {
	defer r.Close()
	result := &Report{Machines: make([]*Machine, len(r.Sites))}
	err := r.each(func(i int, site *Site) error {
		machine := &Machine{Name: site.String(), Rows: []*Row{}, site: site}
		result.Machines[i] = machine
		err := r.checkSite(ctx, machine, options)
		if err != nil && site.machine.Name() != "" {
			machine.findings = append(machine.findings, report.Finding{
				Severity: report.Error, Code: "node-unreachable", Object: machine.Name, Message: "its files cannot be read: " + err.Error(),
				Fix: "Check that `ssh " + machine.Name + " sudo -n true` works",
			})
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	judgeFits(result.Machines, options.Endpoint)
	for _, machine := range result.Machines {
		result.Findings = append(result.Findings, machine.findings...)
	}
	result.Findings = result.Findings.Sorted()
	return result, nil
}

func (r *Run) checkSite(ctx context.Context, machine *Machine, options CheckOptions) error {
	site := machine.site
	if err := site.observe(ctx); err != nil {
		return err
	}
	if r.Context != "" && site.set != nil && len(site.set.Contexts) > 0 && !slices.Contains(site.set.Contexts, r.Context) {
		return fmt.Errorf("there is no context %q; there are %s", r.Context, report.Some(site.set.Contexts, 10))
	}
	sets := site.sets()
	rows, findings := make([][]*Row, len(sets)), make([]report.Findings, len(sets))
	var group errgroup.Group
	for i, set := range sets {
		group.Go(func() error {
			rows[i], findings[i] = r.inspect(ctx, site, set, options)
			return nil
		})
	}
	for _, set := range sets {
		machine.findings = append(machine.findings, site.placed(lint.Findings(lint.Check(set, r.lintOptions(site, options))))...)
	}
	_ = group.Wait()
	machine.Rows = append(machine.Rows, slices.Concat(rows...)...)
	stale, err := site.staleLocks(ctx)
	machine.findings = slices.Concat(machine.findings, slices.Concat(findings...), site.placed(stale))
	// Backups that cannot be read are for a changing command to complain about.
	records, _ := site.store().Interrupted(ctx)
	for _, record := range records {
		machine.findings = append(machine.findings, interruption(site, record))
	}
	if site.node != nil {
		r.checkNode(ctx, machine, options)
	}
	return err
}

func (r *Run) lintOptions(site *Site, options CheckOptions) lint.Options {
	settings := lint.Options{Window: options.Window, MustExist: site.explicit || site.node != nil}
	settings.IgnoreModes = runtime.GOOS == "windows" && site.machine.Name() == ""
	if site.node == nil {
		settings.Context = r.Context
	}
	return settings
}

func (s *Site) placed(findings report.Findings) report.Findings {
	for i := range findings {
		findings[i].Object = s.place(findings[i].Object)
	}
	return findings
}

func (s *Site) staleLocks(ctx context.Context) (findings report.Findings, err error) {
	var paths []string
	for _, file := range s.files() {
		paths = append(paths, file.Path+lint.LockSuffix)
	}
	locks, err := s.machine.Read(ctx, paths...)
	for _, lock := range locks {
		if finding, stale := lint.StaleLock(lock); stale {
			findings = append(findings, finding)
		}
	}
	return findings, err
}

// inspect describes and probes all of the user's contexts, or the current one of a node's file.
func (r *Run) inspect(ctx context.Context, site *Site, set *access.Set, options CheckOptions) ([]*Row, report.Findings) {
	names := set.Contexts
	if site.node != nil {
		names = []string{set.Current}
	} else if r.Context != "" {
		names = []string{r.Context}
	}
	rows, findings := make([]*Row, len(names)), make([]report.Findings, len(names))
	var group errgroup.Group
	group.SetLimit(parallelProbes)
	for i, name := range names {
		group.Go(func() error {
			resolved, err := set.Resolve(name)
			rows[i] = describe(set, resolved)
			if err == nil && !options.Offline {
				vital := len(names) == 1 || rows[i].Current
				rows[i].Reach, findings[i] = r.reach(ctx, site, resolved, vital, options.RunPlugins)
			}
			return nil
		})
	}
	_ = group.Wait()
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
