package kubeconfig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/kubeconfig/journal"
	"github.com/kubestead/kubestead/pkg/kubeconfig/lint"
	"github.com/kubestead/kubestead/pkg/report"
)

const (
	command = lint.Command
	// parallelLogins stays below the 10 at which sshd, on a shared jump host, begins to drop them.
	parallelLogins = 8
	// keptConnections bounds the ssh processes that stay open between steps.
	keptConnections = 64
)

// Run is what every command needs to know.
type Run struct {
	// Sites holds the user's site, or any number of nodes.
	Sites []*Site
	// Kubeconfig and Context are what the user chose in place of the usual ones, or "".
	Kubeconfig, Context string
	// Connect returns a client for the user's context, at its own server for "".
	Connect      func(server string) (*kube.Client, error)
	ProbeTimeout time.Duration
	Progress     report.Progress

	DryRun, NoRestart bool
	// RestartTimeout is how long a component gets to come back.
	RestartTimeout time.Duration
	// BatchSize is how many workers change at once.
	BatchSize int
	// Approve is asked before anything restarts. The plan may be nil.
	Approve func(ctx context.Context, plan *Result, question string) error

	holder string
}

// Close releases every lock and connection.
func (r *Run) Close() {
	kube.InParallel(len(r.Sites), r.Sites, func(_ int, site *Site) error { site.machine.Close(); return nil })
}

// each works on all sites, and returns the failures of the first few that have one.
func (r *Run) each(work func(index int, site *Site) error) error {
	failures := kube.InParallel(parallelLogins, r.Sites, func(i int, site *Site) error {
		err := work(i, site)
		if i >= keptConnections && !site.isControlPlane() {
			site.machine.Close()
		}
		return site.about(err)
	})
	const shown = 10
	if len(failures) > shown {
		failures = append(failures[:shown], fmt.Errorf("and %s", report.Count(len(failures)-shown, "more node")))
	}
	return errors.Join(failures...)
}

func (r *Run) lock(ctx context.Context, site *Site) error {
	if r.DryRun {
		return nil
	}
	if site.paths != nil {
		if err := os.MkdirAll(site.home, 0o700); err != nil {
			return err
		}
	}
	return host.Lock(ctx, site.machine, site.lockPath(), r.holder, r.Progress)
}

// change is the road of every changing command: lock, finish what a dead run left, observe, and then do the work.
func (r *Run) change(ctx context.Context, name string, work func(*Result) error) (*Result, error) {
	holder, leave := kube.NewRun("kubeconfig-fix " + name)
	defer leave()
	defer r.Close()
	r.holder = holder
	result := &Result{DryRun: r.DryRun, Machines: []*Plan{}}
	// Of two runs on the same nodes, one wins here, before each could take a share of the locks.
	if err := r.lock(ctx, r.Sites[0]); err != nil {
		return nil, r.Sites[0].about(err)
	}
	interrupted := make([][]*journal.Record, len(r.Sites))
	err := r.each(func(i int, site *Site) (err error) {
		if err := r.lock(ctx, site); err != nil {
			return err
		}
		if interrupted[i], err = site.store().Interrupted(ctx); err != nil {
			return err
		}
		return site.observe(ctx)
	})
	if err != nil {
		return nil, err
	}
	r.announce()
	for i, site := range r.Sites {
		for _, record := range interrupted[i] {
			if err := r.recover(ctx, site, record, result); err != nil {
				return nil, site.about(err)
			}
		}
	}
	if err = work(result); err != nil && !result.begun {
		return nil, err
	}
	result.settle()
	result.Findings = result.Findings.Sorted()
	return result, err
}

// announce names what the command acts on.
func (r *Run) announce() {
	if site := r.Sites[0]; site.set != nil {
		if current, _ := site.set.Resolve(r.Context); current.Server() != "" {
			r.Progress.Infof("Context %q, server %s", current.Name, document.Printable(current.Server()))
		} else {
			r.Progress.Infof("Kubeconfig %s", site)
		}
		return
	}
	names := make([]string, len(r.Sites))
	for i, site := range r.Sites {
		names[i] = site.String()
	}
	r.Progress.Infof("Node files of %s", report.Some(names, 10))
}
