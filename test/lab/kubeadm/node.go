package kubeadm

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strconv"
)

// Node is a process tree with its own network, host name and root filesystem.
// Nothing that is written on it reaches the machine's own files.
//
// Its PATH has kubeadm, kubectl, crictl, ctr, and a systemctl that knows only the kubelet.
// The kubelet logs to /var/log/kubelet.log, and containerd to /var/log/containerd.log.
type Node struct {
	Name string
	IP   string
	// PID is the node's first process, as tests see it.
	PID int
}

// Command prepares a command that runs on the node as root.
func (n Node) Command(ctx context.Context, args ...string) *exec.Cmd {
	enter := []string{"--target", strconv.Itoa(n.PID), "--mount", "--uts", "--ipc", "--net", "--pid", "--"}
	cmd := exec.CommandContext(ctx, "nsenter", append(enter, args...)...)
	cmd.Env = []string{"PATH=" + NodePath, "HOME=/root"}
	// nsenter forks, and its child keeps the pipes open when nsenter is killed.
	cmd.WaitDelay = pipeGrace
	return cmd
}

// Run runs a command on the node as root and returns its standard output.
func (n Node) Run(ctx context.Context, args ...string) (string, error) {
	return n.run(ctx, nil, args...)
}

// WriteFile replaces a file of the node with one that root owns, and makes its folder if needed.
func (n Node) WriteFile(ctx context.Context, path string, data []byte, mode fs.FileMode) error {
	// The rename keeps watchers, such as the kubelet, from reading half a file.
	const script = `part=$(dirname "$2")/.part; install -D -m "$1" /dev/stdin "$part"; mv "$part" "$2"`
	_, err := n.run(ctx, bytes.NewReader(data), "sh", "-ec", script, "sh", fmt.Sprintf("%o", mode.Perm()), path)
	return err
}

func (n Node) run(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	cmd := n.Command(ctx, args...)
	cmd.Stdin = stdin
	out, err := Output(cmd)
	if err != nil {
		return out, fmt.Errorf("on %s: %w", n.Name, err)
	}
	return out, nil
}

// Path returns where a test finds a path of the node, for os.Stat and the like. Absolute symlinks do not resolve through it.
func (n Node) Path(path string) string {
	return filepath.Join("/proc", strconv.Itoa(n.PID), "root", path)
}
