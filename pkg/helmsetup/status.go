// Package helmsetup reports on Helm in a cluster: the client, deploy accounts, stuck releases and Tiller.
package helmsetup

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"

	"github.com/kubestead/kubestead/pkg/helmsetup/account"
	helmclient "github.com/kubestead/kubestead/pkg/helmsetup/client"
	"github.com/kubestead/kubestead/pkg/helmsetup/tiller"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

// Options say what to look at.
type Options struct {
	// Namespace is "" for the whole cluster.
	Namespace string
	// Helm is the client's name or path.
	Helm string
	// StuckAfter is the age from which a pending release no longer passes for one that Helm is working on.
	StuckAfter time.Duration
}

// Status is the state of Helm on this machine and in a cluster. A section that may not be read is nil.
type Status struct {
	Context    string            `json:"context"`
	Kubernetes string            `json:"kubernetes"`
	Client     *Client           `json:"client"`
	Accounts   []account.Account `json:"accounts"`
	Pending    []Pending         `json:"pendingReleases"`
	Tiller     *tiller.Inventory `json:"tiller"`
	Findings   report.Findings   `json:"findings"`
}

// Client is the helm program on this machine.
type Client struct {
	Path    string `json:"path"`
	Version string `json:"version"`
	// Supports is the range of Kubernetes versions, such as "1.31 to 1.34".
	Supports string `json:"supports,omitempty"`
	Suits    bool   `json:"suitsCluster"`
}

// Pending is a release that blocks further upgrades until a run of Helm finishes it.
type Pending struct {
	release.Summary
	Stuck bool `json:"stuck"`
	// Fix is the command that frees it.
	Fix string `json:"fix"`
}

// Observe gathers the Status.
func Observe(ctx context.Context, client *kube.Client, options Options) (*Status, error) {
	status := &Status{Context: client.Context}
	var (
		helm                                         *helmclient.Version
		helmPath                                     string
		helmErr, accountsErr, releasesErr, tillerErr error
		releases                                     []release.Summary
		reading                                      sync.WaitGroup
	)
	reading.Go(func() {
		if helmPath, helmErr = exec.LookPath(options.Helm); helmErr == nil {
			helm, helmErr = helmclient.Ask(ctx, helmPath)
		}
	})
	reading.Go(func() { status.Accounts, accountsErr = account.List(ctx, client, options.Namespace) })
	reading.Go(func() { releases, releasesErr = release.List(ctx, client, options.Namespace) })
	reading.Go(func() {
		status.Tiller, tillerErr = tiller.Find(ctx, client, tiller.Scope{Namespace: options.Namespace})
	})
	version, err := discovery.ToDiscoveryInterfaceWithContext(client.Discovery()).ServerVersionWithContext(ctx)
	if reading.Wait(); err != nil {
		return nil, fmt.Errorf("cannot ask the cluster for its version: %w", err)
	}
	status.Kubernetes = version.GitVersion

	for _, section := range []struct {
		name string
		err  error
	}{{"deploy accounts", accountsErr}, {"releases", releasesErr}, {"Tiller", tillerErr}} {
		if apierrors.IsForbidden(section.err) {
			status.Findings = append(status.Findings, notChecked(section.name, section.err))
		} else if section.err != nil {
			return nil, section.err
		}
	}
	if releasesErr == nil {
		status.Pending = pendingAmong(releases, client.Context, options.StuckAfter)
	}
	var clientFindings report.Findings
	status.Client, clientFindings = judgeClient(helmPath, helm, helmErr, status.Kubernetes)
	status.Findings = slices.Concat(
		status.Findings, clientFindings, account.Review(status.Accounts), pendingFindings(status.Pending),
		tillerFindings(status.Tiller, options.Namespace, client.Context),
	).Sorted()
	return status, nil
}
