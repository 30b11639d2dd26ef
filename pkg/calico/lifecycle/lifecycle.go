// Package lifecycle installs, adopts, upgrades and removes Calico as an ordinary Helm release.
package lifecycle

import (
	"github.com/kubestead/kubestead/pkg/calico/crds"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

// ReleaseName is the Helm release's.
const ReleaseName = "calico"

// Options are those of every command.
type Options struct {
	// Namespace is the one that the user named, or "" for wherever Calico runs, and else kube-system.
	Namespace string
	DryRun    bool
	Progress  report.Progress
}

// Result is what a command did, or in a dry run would do.
type Result struct {
	release.Outcome
	DryRun bool `json:"dryRun,omitempty"`
	// Version is Calico's, afterwards.
	Version string    `json:"version,omitempty"`
	CRDs    crds.Plan `json:"crds,omitzero"`
}
