//go:build e2e

package cluster_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/e2e/cluster"
	"github.com/kubestead/kubestead/test/lab/kubeadm"
)

// busyCluster leaves behind what is hardest to remove: pods, a FUSE mount, an ssh session and files on a node.
const busyCluster = `
kubectl run server --image ` + cluster.Busybox + ` --overrides '{"spec":{"nodeName":"worker1"}}' -- httpd -f -h /etc
kubectl run client --image ` + cluster.Busybox + ` --overrides '{"spec":{"nodeName":"worker2"}}' -- sleep inf
kubectl wait --for condition=Ready --timeout 2m pod/server pod/client
kubectl exec client -- wget -O - "$(kubectl get pod server -o jsonpath='{.status.podIP}')/passwd" | grep nobody
mkdir /run/cephfs
ceph-fuse /run/cephfs
exec 3>/run/cephfs/open-file
ssh worker1 sudo touch /etc/kubestead-probe /usr/kubestead-probe /var/lib/kubestead-probe
ssh worker2 sleep inf &
echo "busy in $(readlink /proc/1/ns/pid)" >&2
wait`

func TestAKilledRunLeavesNothing(t *testing.T) {
	before := machineState(t)
	lab := blackbox.NewUser(t, "").Start("kubeadm-lab", "run", "-routed", "-ceph", "sh", "-ec", busyCluster)
	lab.AwaitStderr("busy in ")
	require.NotEmpty(t, labCgroups(t))

	lab.Kill()
	_, namespace, _ := strings.Cut(lab.Wait().Stderr, "busy in ")
	namespace, _, _ = strings.Cut(namespace, "\n")
	require.Contains(t, namespace, "pid:")

	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Empty(t, processesIn(t, namespace))
		// Every process of a node or pod is in one of these, and a cgroup can be removed only when it is empty.
		assert.Empty(t, labCgroups(t))
	}, kubeadm.StepTimeout, 100*time.Millisecond)
	assert.Equal(t, before, machineState(t))
	assert.NoDirExists(t, kubeadm.StateDir)
	for _, dir := range []string{"/etc", "/usr", "/var/lib"} {
		assert.NoFileExists(t, filepath.Join(dir, "kubestead-probe"))
	}
}

// machineState holds what a node would change on an ordinary machine.
func machineState(t *testing.T) string {
	const script = `
ip -brief link
findmnt --noheadings --output TARGET --types overlay,fuse.ceph-fuse,nsfs || true
cd /proc/sys
cat /etc/hosts /etc/ssh/ssh_config kernel/hostname kernel/panic vm/overcommit_memory net/ipv4/ip_forward`
	state, err := kubeadm.Output(exec.Command("sh", "-ec", script))
	require.NoError(t, err)
	return state
}

func labCgroups(t require.TestingT) []string {
	return slices.Concat(glob(t, "/sys/fs/cgroup/kubestead-lab"), glob(t, "/sys/fs/cgroup/*/kubestead-lab"))
}

// processesIn leaves out zombies, which have no root folder: reaping the lab's first process is up to the machine's init.
func processesIn(t require.TestingT, namespace string) []string {
	return slices.DeleteFunc(glob(t, "/proc/[0-9]*"), func(process string) bool {
		link, _ := os.Readlink(filepath.Join(process, "ns", "pid"))
		_, err := os.Readlink(filepath.Join(process, "root"))
		return link != namespace || err != nil
	})
}

func glob(t require.TestingT, pattern string) []string {
	matches, err := filepath.Glob(pattern)
	require.NoError(t, err)
	return matches
}
