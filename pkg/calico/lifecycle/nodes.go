package lifecycle

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/roll"
	"github.com/kubestead/kubestead/pkg/kube"
)

// roll moves the selected nodes onto the template that the DaemonSet has now.
func (u *upgrade) roll(ctx context.Context, selection calico.Selection) (*roll.Result, error) {
	options := u.options.Roll
	options.Selection, options.Outdated = selection, true
	return u.rollWith(ctx, options)
}

func (u *upgrade) readyNodes(ctx context.Context) (names []string, err error) {
	nodes, err := calico.Nodes(ctx, u.client)
	for _, node := range nodes {
		if calico.KubeletWorks(node) && u.install.Excludes(node) == "" {
			names = append(names, node.Name)
		}
	}
	return names, err
}

func (u *upgrade) rollWith(ctx context.Context, options roll.Options) (result *roll.Result, err error) {
	if u.install, err = calico.Find(ctx, u.client, u.Namespace); err != nil {
		return nil, err
	}
	result, err = roll.Run(ctx, u.client, u.install, options)
	u.result.Changed = u.result.Changed || result != nil && result.Changed
	return result, err
}

// countOutdated counts the nodes whose pod does not come from the DaemonSet's template. It leaves out nodes that are down:
// the controller replaces their pods once the upgrade has ended.
func (u *upgrade) countOutdated(ctx context.Context) (count int, err error) {
	revision, err := u.client.AwaitRevision(ctx, u.Namespace, u.install.Name)
	if err != nil {
		return 0, err
	}
	nodes, err := calico.Nodes(ctx, u.client)
	if err != nil {
		return 0, err
	}
	pods, err := kube.List(ctx, u.client.CoreV1().Pods(u.Namespace), u.install.PodQuery())
	for _, agent := range u.install.Agents(nodes, pods) {
		if calico.KubeletWorks(agent.Node) && agent.Pod != nil && kube.PodRevision(agent.Pod) != revision {
			count++
		}
	}
	return count, err
}

func journalRights(namespace string) []kube.Right {
	return kube.Rights(namespace, "configmaps", "list", "delete")
}

// forgetRolls removes the journals of unfinished rolls, which a change of template makes void.
func (u *upgrade) forgetRolls(ctx context.Context) error {
	configMaps := u.client.CoreV1().ConfigMaps(u.Namespace)
	journals, err := kube.List(ctx, configMaps, kube.Query[*corev1.ConfigMap]{Labels: roll.JournalLabel})
	if err != nil {
		return fmt.Errorf("cannot look for unfinished rolls: %w", err)
	}
	for _, journal := range journals {
		if err := kube.Delete(ctx, configMaps.Delete, journal); err != nil {
			return fmt.Errorf("cannot remove ConfigMap %s: %w", journal.Name, err)
		}
	}
	return nil
}
