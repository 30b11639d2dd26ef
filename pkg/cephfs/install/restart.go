package install

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

// HeldNode is a node whose plugin is not restarted, with the pods whose fuse mounts a restart would break.
type HeldNode struct {
	Node string   `json:"node"`
	Pods []string `json:"pods"`
}

// restartsItself is false where fuse is in use: that DaemonSet replaces only the pods that someone deletes.
func (p *Plan) restartsItself() bool {
	return p.daemonSet.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType
}

func (p *Plan) planRestarts(ctx context.Context) error {
	if p.restartsItself() || p.changes("DaemonSet", "", release.Create) {
		return nil
	}
	outdated := p.nodes.List(p.desired.config.DriverName)
	if !p.changes("DaemonSet", "", release.Update) {
		var err error
		if outdated, err = p.outdatedNodes(ctx); err != nil {
			return err
		}
	}
	free, err := p.holdBack(ctx, outdated)
	if p.request.NoWait {
		if len(free) > 0 {
			p.note(report.Warning, "plugins-outdated", "with --wait=false no node plugin is restarted", "run `kubectl cephfs upgrade`")
		}
		return err
	}
	for _, node := range free {
		p.Restarted = append(p.Restarted, node.Name)
	}
	p.Changed = p.Changed || len(free) > 0
	return err
}

func (p *Plan) outdatedNodes(ctx context.Context) ([]driver.Node, error) {
	revision, err := p.client.AwaitRevision(ctx, p.Namespace, p.daemonSet.Name)
	return slices.DeleteFunc(p.nodes.List(p.desired.config.DriverName), func(node driver.Node) bool {
		return kube.PodRevision(node.Plugin) == revision
	}), err
}

// holdBack notes the nodes with live fuse mounts, and returns the others.
func (p *Plan) holdBack(ctx context.Context, nodes []driver.Node) ([]driver.Node, error) {
	p.Held = []HeldNode{}
	if len(nodes) == 0 || p.request.RestartFuseNodes {
		return nodes, nil
	}
	if p.storage == nil {
		if err := p.client.Require(ctx, driver.StorageRights()); err != nil {
			return nil, err
		}
		p.storage = driver.WatchStorage(p.watcher, p.client)
	}
	if err := p.watcher.Sync(ctx); err != nil {
		return nil, err
	}
	users := p.storage.FuseUsers(p.desired.config.DriverName, p.nodes)
	return slices.DeleteFunc(nodes, func(node driver.Node) bool {
		if pods := users[node.Name]; len(pods) > 0 {
			p.Held = append(p.Held, HeldNode{node.Name, pods})
		}
		return len(users[node.Name]) > 0
	}), nil
}

// restartPlugins replaces the planned nodes' plugins in batches, and looks for fuse mounts again before each.
func (p *Plan) restartPlugins(ctx context.Context) error {
	if len(p.Restarted)+len(p.Held) == 0 {
		return nil
	}
	agreed := map[string]bool{}
	for _, name := range p.Restarted {
		agreed[name] = true
	}
	p.Restarted = []string{}
	budget, err := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(p.desired.config.Node.MaxUnavailable, intstr.FromInt32(1)), p.nodes.All.Len(), true)
	if err != nil {
		return err
	}
	for {
		outdated, err := p.outdatedNodes(ctx)
		if err == nil {
			outdated, err = p.holdBack(ctx, outdated)
		}
		outdated = slices.DeleteFunc(outdated, func(node driver.Node) bool { return !agreed[node.Name] || !kube.NodeReady(node.Node) })
		if err != nil || len(outdated) == 0 {
			return err
		}
		var restarting errgroup.Group
		for _, node := range outdated[:min(max(budget, 1), len(outdated))] {
			agreed[node.Name], p.Restarted = false, append(p.Restarted, node.Name)
			restarting.Go(func() error { return p.restartPlugin(ctx, node) })
		}
		if err := restarting.Wait(); err != nil {
			return err
		}
	}
}

func (p *Plan) restartPlugin(ctx context.Context, old driver.Node) error {
	subject := "node " + old.Name
	p.request.Progress.Startf(subject, "restarting the node plugin")
	if err := kube.Delete(ctx, p.client.CoreV1().Pods(p.Namespace).Delete, old.Plugin); err != nil {
		return fmt.Errorf("cannot delete pod %s: %w", old.Plugin.Name, err)
	}
	latest := old.Plugin
	err := p.watcher.Until(ctx, func() (bool, error) {
		if _, exists := p.nodes.All.Get(metav1.NamespaceNone, old.Name); !exists {
			return true, nil
		}
		node, found := p.nodes.Get(p.desired.config.DriverName, old.Name)
		if !found || node.Plugin.UID == old.Plugin.UID {
			return !found && !p.selects(old), nil
		}
		if latest = node.Plugin; kube.PodTrouble(latest).Hopeless {
			return false, errors.New("it fails, so the other nodes keep their plugins")
		}
		return kube.PodReady(latest), nil
	})
	if err != nil {
		return fmt.Errorf("pod %s on node %s: %s: %w%s", latest.Name, old.Name, kube.PodTrouble(latest).Reason, err, p.client.PodEvidence(ctx, latest))
	}
	p.request.Progress.Donef(subject, "the node plugin is up to date")
	return nil
}

// selects reports whether the DaemonSet's node selector still takes in a node.
func (p *Plan) selects(node driver.Node) bool {
	return labels.SelectorFromSet(p.daemonSet.Spec.Template.Spec.NodeSelector).Matches(labels.Set(node.Labels))
}
