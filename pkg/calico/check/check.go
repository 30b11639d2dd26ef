// Package check proves with short-lived pods that the pod network works.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/probe"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

const (
	// DefaultSample is how many nodes a check covers unless told otherwise.
	DefaultSample = 6
	// MaxSample bounds the tests, which grow with the square of the nodes.
	MaxSample = 24

	leaseName = "kubestead-calico-check"
)

// Options describe a check.
type Options struct {
	Selection calico.Selection
	// Sample is the most nodes to cover. Nodes given by name are all covered.
	Sample int
	// PodTimeout is how long a probe pod may take to start and to run.
	PodTimeout time.Duration
	Probe      probe.Options
	// DryRun only chooses the nodes.
	DryRun   bool
	Progress report.Progress
}

// Run checks the pod network. A network that fails gives findings; an error means that the check could not be made.
func Run(ctx context.Context, client *kube.Client, install *calico.Install, options Options) (result *Result, err error) {
	if result, err = chooseNodes(ctx, client, install, options); err != nil || options.DryRun {
		return result, err
	}
	if err := client.Require(ctx, kube.LockRights(install.Namespace), probe.Rights(options.Probe.Namespace)); err != nil {
		return nil, err
	}
	hasDNS, err := clusterHasDNS(ctx, client)
	if err != nil {
		return nil, err
	}
	ctx, unlock, err := client.Lock(ctx, install.Namespace, leaseName, "calico check", options.Progress)
	if err != nil {
		return nil, err
	}
	defer unlock()
	session, err := probe.Open(ctx, client, "check", options.Probe)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, session.Close(ctx)) }()

	trial := &trial{nodes: result.Nodes, hasDNS: hasDNS}
	if err := trial.run(ctx, session, options); err != nil {
		return nil, err
	}
	trial.judge(result)
	return result, nil
}

func chooseNodes(ctx context.Context, client *kube.Client, install *calico.Install, options Options) (*Result, error) {
	nodes, err := options.Selection.List(ctx, client)
	if err != nil {
		return nil, err
	}
	result := &Result{DryRun: options.DryRun, Tests: []Summary{}, Matrix: []Link{}, Findings: report.Findings{}}
	size, named := options.Sample, len(options.Selection.Nodes) > 0
	if named {
		size = len(nodes)
	}
	if size > MaxSample {
		return nil, fmt.Errorf("a check covers at most %d nodes at once, not %d", MaxSample, size)
	}
	var left []string
	nodes = slices.DeleteFunc(nodes, func(node *corev1.Node) bool {
		switch excluded := install.Excludes(node); {
		case excluded != "" && named:
			left = append(left, node.Name+" ("+excluded+")")
		case excluded != "":
		case !kube.NodeReady(node):
			left = append(left, node.Name+" (not Ready)")
		default:
			return false
		}
		return true
	})
	if named && len(left) > 0 || len(nodes) == 0 {
		return nil, fmt.Errorf("no probe can run on %s. `kubectl calico status` may say why", cmp.Or(report.Some(left, calico.ShownNames), "any selected node"))
	}
	if len(left) > 0 {
		result.Findings = append(result.Findings, report.Finding{
			Severity: report.Warning, Code: "node-not-checked", Message: "left out " + report.Some(left, calico.ShownInFinding), Fix: "kubectl calico status",
		})
	}
	result.Candidates, result.Nodes = len(nodes), calico.Sample(nodes, size)
	return result, nil
}

// clusterHasDNS goes by the label that CoreDNS's Service has in every distribution. If it may not look, DNS is tested.
func clusterHasDNS(ctx context.Context, client *kube.Client) (bool, error) {
	services, err := kube.List(ctx, client.CoreV1().Services("kube-system"), kube.Query[*corev1.Service]{Labels: "k8s-app in (kube-dns,coredns)"})
	if apierrors.IsForbidden(err) {
		return true, nil
	} else if err != nil {
		return false, fmt.Errorf("cannot look for the cluster's DNS: %w", err)
	}
	return len(services) > 0, nil
}
