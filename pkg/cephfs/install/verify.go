package install

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/report"
)

// registrationPatience is how long a running plugin may stay unknown to its kubelet. It takes about a second.
const registrationPatience = time.Minute

func (p *Plan) verify(ctx context.Context) error {
	if p.request.NoWait {
		return nil
	}
	if err := p.restartPlugins(ctx); err != nil {
		return err
	}
	if err := p.release.Await(ctx, p.daemonSet.Name, p.controller.Name); err != nil {
		if cause := driver.Explain(err.Error()); cause.Code == "kubelet-dir" || cause.Code == "cpu-too-old" {
			return fmt.Errorf("%w\nIt seems that %s: %s", err, cause.Meaning, cause.Fix)
		}
		return err
	}
	return p.awaitRegistration(ctx)
}

// awaitRegistration is the only proof that the kubelet's folder is right: with a wrong one, the pods are ready all the same.
func (p *Plan) awaitRegistration(ctx context.Context) error {
	name := p.desired.config.DriverName
	// The view of the pods may lag behind the DaemonSet's status, which says how many there must be.
	wanted, err := p.scheduledPlugins(ctx)
	if err != nil {
		return err
	}
	patience, cancel := context.WithTimeout(ctx, registrationPatience)
	defer cancel()
	var nodes []driver.Node
	var missing []string
	err = p.watcher.Until(patience, func() (bool, error) {
		nodes, missing = p.nodes.List(name), nil
		for _, node := range nodes {
			if !node.Registered {
				missing = append(missing, node.Name)
			}
		}
		return len(missing) == 0 && len(nodes) >= min(wanted, p.nodes.All.Len()), nil
	})
	switch {
	case err != nil:
		return fmt.Errorf("the node plugin runs, but the CSINode of %s does not list %s, so the kubelet's folder is probably not %s: %s (%w)",
			report.Few(missing), name, p.desired.config.KubeletDir, driver.UnregisteredFix, err)
	case len(nodes) == 0:
		p.note(report.Warning, "no-nodes", "no node runs the node plugin", "check the values node.nodeSelector and node.tolerations")
	case p.Changed:
		p.request.Progress.Donef("driver "+name, "registered on %s", report.Count(len(nodes), "node"))
	}
	return nil
}

func (p *Plan) scheduledPlugins(ctx context.Context) (int, error) {
	if !p.Changed {
		return 0, nil
	}
	set, err := p.client.AppsV1().DaemonSets(p.Namespace).Get(ctx, p.daemonSet.Name, metav1.GetOptions{})
	if err != nil {
		return 0, err
	}
	return int(set.Status.DesiredNumberScheduled), nil
}
