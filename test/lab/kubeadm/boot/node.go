package boot

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kubestead/kubestead/test/lab/kubeadm"
)

// nodeData is what the templates in files/node see.
type nodeData struct {
	kubeadm.Node
	Lab *lab
	Dir string
}

// nodeDir holds the node's root folder, its overlays and its boot log.
func nodeDir(node kubeadm.Node) string { return filepath.Join(kubeadm.StateDir, "nodes", node.Name) }

// startNode starts the node's first process and returns its PID.
func (l *lab) startNode(node kubeadm.Node) (int, error) {
	dir := nodeDir(node)
	seed := filepath.Join(dir, "root", "seed")
	if err := renderTree("files/node", seed, nodeData{Node: node, Lab: l, Dir: dir}); err != nil {
		return 0, err
	}
	if err := makeCgroup(node.Name); err != nil {
		return 0, err
	}
	log, err := os.Create(filepath.Join(dir, "boot.log"))
	if err != nil {
		return 0, err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.Command("bash", filepath.Join(seed, "init"))
	cmd.Env = []string{"PATH=" + kubeadm.NodePath}
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = nodeNamespaces()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	return cmd.Process.Pid, nil
}

// waitForNode returns when the node's containerd answers.
func waitForNode(ctx context.Context, node kubeadm.Node) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	err := kubeadm.Retry(ctx, func(ctx context.Context) error {
		if _, err := os.Stat(node.Path("/")); err != nil {
			stop()
			return fmt.Errorf("its first process has ended: %w", err)
		}
		// Until the node has changed its root, a command on it would see the machine's files.
		if _, err := os.Stat(node.Path("/run/node-booted")); err != nil {
			return err
		}
		if _, err := os.Stat(node.Path("/run/containerd/containerd.sock")); err != nil {
			return err
		}
		_, err := node.Run(ctx, "ctr", "version")
		return err
	})
	if err != nil {
		return fmt.Errorf("start %s: %w", node.Name, err)
	}
	return nil
}

// logTails returns the ends of the nodes' logs, which vanish with the lab.
func logTails() string {
	const keep = 15
	var tails strings.Builder
	for _, pattern := range []string{"boot.log", "root/var/log/*.log", "root/var/log/pods/*/*/*.log"} {
		logs, _ := filepath.Glob(filepath.Join(kubeadm.StateDir, "nodes", "*", pattern))
		for _, log := range logs {
			if text, _ := os.ReadFile(log); len(text) > 0 {
				lines := strings.SplitAfter(string(text), "\n")
				fmt.Fprintf(&tails, "\n==> %s\n%s", log, strings.Join(lines[max(0, len(lines)-keep):], ""))
			}
		}
	}
	return tails.String()
}
