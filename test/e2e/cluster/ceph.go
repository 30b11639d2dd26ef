package cluster

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/lab/kubeadm"
)

// Ceph is the package's Ceph. Its methods act as client.admin, and fail the test instead of returning an error.
type Ceph struct{ kubeadm.Ceph }

// Ceph starts Ceph if it is not running yet, and returns when its filesystem can be used.
func (c *Cluster) Ceph(t testing.TB) *Ceph {
	t.Helper()
	ceph, err := kubeadm.StartCeph(step(t))
	require.NoError(t, err)
	return &Ceph{ceph}
}

// Run runs a ceph command and returns its standard output.
func (c *Ceph) Run(t testing.TB, args ...string) string {
	t.Helper()
	return output(t, c.Command(step(t), args...))
}

// NewUser makes client.ID and returns its key. The caps come in pairs, such as "mon", "allow r".
func (c *Ceph) NewUser(t testing.TB, id string, caps ...string) string {
	t.Helper()
	return strings.TrimSpace(c.Run(t, append([]string{"auth", "get-or-create-key", "client." + id}, caps...)...))
}

// Mount mounts the filesystem's root with ceph-fuse until the test ends, and returns the mount point.
func (c *Ceph) Mount(t testing.TB) string {
	t.Helper()
	// Not t.TempDir: after a failed unmount, its removal would delete the filesystem's files.
	dir, err := os.MkdirTemp(c.Dir, "mount-")
	require.NoError(t, err)
	output(t, exec.CommandContext(step(t), "ceph-fuse", "--conf", c.Conf, "--client_fs", c.FSName, dir))
	t.Cleanup(func() { output(t, exec.Command("umount", "--lazy", dir)) })
	return dir
}
