package kubeconfig

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/lint"
	"github.com/kubestead/kubestead/pkg/report"
)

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
	var probing sync.WaitGroup
	for i, set := range sets {
		probing.Go(func() { rows[i], findings[i] = r.inspect(ctx, site, set, options) })
	}
	for _, set := range sets {
		machine.findings = append(machine.findings, site.placed(lint.Findings(lint.Check(set, r.lintOptions(site, options))))...)
	}
	probing.Wait()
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
