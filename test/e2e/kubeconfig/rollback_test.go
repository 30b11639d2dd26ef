//go:build e2e

package kubeconfig_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/e2e/cluster"
)

func TestAChangeThatBreaksAKubeletIsRolledBackAndStopsTheRun(t *testing.T) {
	c := readyCluster(t)
	first, second := c.Workers()[0], c.Workers()[1]
	stored, untouched := files(t, first), kubeletPID(t, second)

	fix(c.User(t), "endpoint", deadEndpoint, "--ssh=worker1,worker2", "--yes").Exits(1, "Connection refused")
	fix(c.User(t), "endpoint", deadEndpoint, "--ssh=worker1,worker2", "--yes", "--no-probe", "--batch-size=1", "--restart-timeout=8s").
		Exits(1, "kubelet did not come back", "The files are restored", "worker1: rolled back", "worker2: untouched")
	assert.Equal(t, stored, files(t, first))
	assert.Equal(t, untouched, kubeletPID(t, second))
	awaitRenewal(t, c, "kube-node-lease", first.Name)
}

// The scheduler's /healthz passes without an API server, so only a real proof notices this.
func TestAChangeThatBreaksTheSchedulerIsRolledBack(t *testing.T) {
	c := readyCluster(t)
	dir := folder(t, c.ControlPlane())
	// Files that already name the endpoint are left alone, so only the scheduler restarts.
	for _, name := range []string{"kubelet.conf", "controller-manager.conf"} {
		defer dir.Write(name, dir.Read(name))
		dir.Replace(name, dir.Server(name), deadEndpoint)
	}
	stored := files(t, c.ControlPlane())

	fix(c.User(t), "endpoint", deadEndpoint, "--ssh=cp1", "--all-files", "--yes", "--no-probe", "--restart-timeout=8s").
		Exits(1, "kube-scheduler did not come back", "The files are restored", "cp1: rolled back")
	assert.Equal(t, stored, files(t, c.ControlPlane()))
	awaitRenewal(t, c, "kube-system", "kube-scheduler")
}

func TestANodeRollsBackByItselfWhenTheRunDies(t *testing.T) {
	c := readyCluster(t)
	user, worker := c.User(t), c.Workers()[1]
	stored := files(t, worker)

	run := user.Start(plugin, "endpoint", deadEndpoint, "--ssh=worker2", "--yes", "--no-probe")
	run.AwaitStderr("waiting for it to come back")
	require.Equal(t, deadEndpoint, folder(t, worker).Server("kubelet.conf"))
	fix(user, "renew", "--ssh=worker2", "--yes").Exits(1, "another run holds", "kubeconfig-fix endpoint "+deadEndpoint+" by tester")
	run.Kill()

	awaitGuard(t, worker)
	assert.Equal(t, stored, files(t, worker))
	awaitRenewal(t, c, "kube-node-lease", worker.Name)
}

func TestANodeRollsBackByItselfWhenTheConnectionDrops(t *testing.T) {
	c := readyCluster(t)
	user, worker := c.User(t), c.Workers()[1]
	stored := files(t, worker)
	realSSH, err := exec.LookPath("ssh")
	require.NoError(t, err)
	wrapper := user.WriteFile("bin/ssh", "#!/bin/sh\ncase $* in *sudo*) echo $$ >\"$HOME/login\" ;; esac\nexec "+realSSH+" \"$@\"\n")
	require.NoError(t, os.Chmod(wrapper, 0o700))

	run := user.With("PATH="+filepath.Dir(wrapper)+":"+os.Getenv("PATH")).Start(plugin, "endpoint", deadEndpoint, "--ssh=worker2", "--yes", "--no-probe")
	run.AwaitStderr("waiting for it to come back")
	user.Run("/bin/sh", "-c", `kill -KILL "$(cat login)"`).OK()
	run.Wait().Exits(1, "the connection was lost", "restores its files and restarts by itself")

	awaitGuard(t, worker)
	assert.Equal(t, stored, files(t, worker))
	awaitRenewal(t, c, "kube-node-lease", worker.Name)
}

// Here the plugin runs on the node itself, and its shell outlives it.
func TestARunOnTheNodeItselfIsRolledBackWhenItDies(t *testing.T) {
	c := readyCluster(t)
	worker := c.Workers()[0]
	path, err := blackbox.Plugin(plugin)
	require.NoError(t, err)
	binary, err := os.ReadFile(path)
	require.NoError(t, err)
	worker.WriteFile(t, "/usr/local/bin/"+plugin, binary, 0o755)
	stored := files(t, worker)

	worker.Shell(t, plugin+` endpoint `+deadEndpoint+` --kube-dir /etc/kubernetes --yes --no-probe >/tmp/log 2>&1 &
		until grep -q 'waiting for it to come back' /tmp/log; do kill -0 $!; sleep 0.1; done
		kill -KILL $!`)
	awaitGuard(t, worker)
	assert.Equal(t, stored, files(t, worker))
	awaitRenewal(t, c, "kube-node-lease", worker.Name)
	assert.Contains(t, worker.Run(t, plugin, "check", "--kube-dir", "/etc/kubernetes"), "No problems found")
}

func awaitGuard(t *testing.T, node cluster.Node) {
	t.Helper()
	eventually(t, func(context.Context) error {
		pending, _ := filepath.Glob(node.Path("/etc/kubernetes/kubestead-backups/*.pending"))
		if _, err := os.Stat(node.Path("/etc/kubernetes/.kubestead.lock")); err == nil || len(pending) > 0 {
			return errors.New("the change is still under way")
		}
		return nil
	})
}
