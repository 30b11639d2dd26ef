// Package boot starts and removes the cluster of package kubeadm.
//
// [Isolate] makes namespaces that end with their first process, and [Cluster] boots the nodes inside them.
// Mounts, links, files and processes therefore vanish together, however a run ends.
package boot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubestead/kubestead/test/lab/kubeadm"
)

// lab is one boot, and the data of the templates in files/.
type lab struct {
	kubeadm.State
	// Tools is the folder that hack/tools.sh fills.
	Tools string
	// Token is the bootstrap token that workers join with.
	Token             string
	KubernetesVersion string
	EtcdTag           string
	// archives are imported on every node.
	archives []string
}

// Cluster boots the cluster from the programs in tools, and imports the image archives on every node.
// Only a command that [Isolate] runs may call it, and it must live as long as the cluster is used, since it serves the spare address.
func Cluster(ctx context.Context, tools string, archives ...string) (kubeadm.State, error) {
	if !Isolated() {
		return kubeadm.State{}, errors.New("refusing to boot in the machine's own namespaces")
	}
	const dir = kubeadm.StateDir
	l := &lab{
		State: kubeadm.State{
			SSH: kubeadm.SSH{Config: dir + "/ssh_config", KnownHosts: dir + "/known_hosts", Key: dir + "/id_ed25519"},
			Nodes: []kubeadm.Node{
				{Name: "cp1", IP: "192.0.2.10"},
				{Name: "worker1", IP: "192.0.2.11"},
				{Name: "worker2", IP: "192.0.2.12"},
			},
		},
		Tools:    tools,
		Token:    newToken(),
		archives: archives,
	}
	if err := favourLab(); err != nil {
		return kubeadm.State{}, err
	}
	began := time.Now()
	for _, step := range []func(context.Context) error{l.readVersions, l.setUpBridge, l.startNodes, l.formCluster, l.waitUntilUsable} {
		if err := step(ctx); err != nil {
			return kubeadm.State{}, fmt.Errorf("boot the cluster: %w%s", err, logTails())
		}
	}
	fmt.Fprintf(os.Stderr, "The kubeadm cluster is up after %.1f s.\n", time.Since(began).Seconds())
	return l.State, nil
}

// setUpBridge prepares the namespaces that tests run in.
func (l *lab) setUpBridge(ctx context.Context) error {
	if err := renderTree("files/lab", kubeadm.StateDir, l); err != nil {
		return err
	}
	if _, err := kubeadm.Output(exec.CommandContext(ctx, "sh", filepath.Join(kubeadm.StateDir, "bridge.sh"))); err != nil {
		return err
	}
	return forward(kubeadm.SpareIP, l.ControlPlane().IP)
}

func (l *lab) startNodes(ctx context.Context) error {
	for i := range l.Nodes {
		pid, err := l.startNode(l.Nodes[i])
		if err != nil {
			return err
		}
		l.Nodes[i].PID = pid
	}
	state, err := json.Marshal(l.State)
	if err != nil {
		return err
	}
	if err := os.WriteFile(kubeadm.StateFile, state, 0o600); err != nil {
		return err
	}
	nodes, ctx := errgroup.WithContext(ctx)
	for _, node := range l.Nodes {
		nodes.Go(func() error { return waitForNode(ctx, node) })
	}
	return nodes.Wait()
}
