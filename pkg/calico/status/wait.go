package status

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// Await is Read once every node and workload is ready, Typha has an endpoint, and no rolling update is under way.
// If the time runs out first, it returns the status of that moment, with an error finding that says so.
func Await(ctx context.Context, client *kube.Client, install *calico.Install, progress report.Progress) (*Status, error) {
	pending, err := awaitSettled(ctx, client, install, progress)
	if err == nil {
		pending, err = awaitTypha(ctx, client, install.Namespace, progress)
	}
	timedOut := errors.Is(err, context.DeadlineExceeded) && pending != ""
	if timedOut {
		var cancel context.CancelFunc
		ctx, cancel = kube.CleanupContext(ctx)
		defer cancel()
	} else if err != nil {
		return nil, err
	}
	if install, err = calico.Find(ctx, client, install.Namespace); err != nil {
		return nil, err
	}
	status, err := Read(ctx, client, install)
	if err == nil && timedOut {
		status.Add(report.Finding{Severity: report.Error, Code: "wait-timed-out", Message: "the time ran out while waiting for " + pending, Fix: "mend what is listed here, or raise --timeout"})
	}
	return status, err
}

// Add adds findings to a status.
func (s *Status) Add(findings ...report.Finding) {
	s.Findings = append(s.Findings, findings...).Sorted()
}

// awaitTypha finds the install anew, since the rollout that was awaited may have turned Typha on or off.
func awaitTypha(ctx context.Context, client *kube.Client, namespace string, progress report.Progress) (pending string, err error) {
	install, err := calico.Find(ctx, client, namespace)
	if err != nil || install.Typha == nil {
		return "", err
	}
	return "Service " + install.Typha.String(), install.Typha.AwaitEndpoint(ctx, client, progress)
}

func awaitSettled(ctx context.Context, client *kube.Client, install *calico.Install, progress report.Progress) (pending string, err error) {
	watcher := kube.NewWatcher(ctx)
	defer watcher.Stop()
	nodes := kube.Watch(watcher, client.CoreV1().Nodes(), calico.NodeQuery)
	pods := kube.Watch(watcher, client.CoreV1().Pods(install.Namespace), install.PodQuery())
	daemonSets := kube.Watch(watcher, client.AppsV1().DaemonSets(install.Namespace), kube.Named[*appsv1.DaemonSet](install.Name))
	deployments := kube.Watch(watcher, client.AppsV1().Deployments(install.Namespace), deploymentQuery)

	// The nodes are gone through only once the controllers' own counts look right.
	firstPending := func(daemonSet *appsv1.DaemonSet) string {
		if !kube.DaemonSetRollout(daemonSet).Done {
			return "the pods of DaemonSet " + daemonSet.Name
		}
		for _, deployment := range deployments.List() {
			if !kube.DeploymentRollout(deployment).Done {
				return "the pods of Deployment " + deployment.Name
			}
		}
		for _, agent := range install.Agents(nodes.List(), pods.List()) {
			if agent.Problem() != "" {
				return "node " + agent.Node.Name
			}
		}
		return ""
	}
	err = watcher.Until(ctx, func() (bool, error) {
		daemonSet, found := daemonSets.Get(install.Namespace, install.Name)
		if !found {
			return false, fmt.Errorf("DaemonSet %s was deleted", install.Name)
		}
		before := pending
		if pending = firstPending(daemonSet); pending != before && pending != "" {
			progress.Startf("Calico", "waiting for %s", pending)
		}
		return pending == "", nil
	})
	return pending, err
}
