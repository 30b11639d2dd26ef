//go:build e2e

// Package cephfs_test proves kubectl-cephfs on a real cluster, a real Ceph and the real Ceph-CSI.
package cephfs_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/test/e2e/cluster"
)

func TestMain(m *testing.M) { cluster.Main(m, plugin) }

const plugin = "kubectl-cephfs"

// capsWith returns the driver's least caps, with those of the given daemons replaced, or for "" left out.
func capsWith(filesystem string, changes map[string]string) (caps []string) {
	least := ceph.Caps(filesystem, "csi")
	for i := 0; i < len(least); i += 2 {
		if changed, found := changes[least[i]]; !found {
			caps = append(caps, least[i], least[i+1])
		} else if changed != "" {
			caps = append(caps, least[i], changed)
		}
	}
	return caps
}

// fill writes files of several owners and modes.
func fill(t *testing.T, dir string) {
	for i, name := range []string{"index.html", "db/table", "db/wal/000001", "private key"} {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, "%s\n%*d", path, 1<<(6*i), i), []fs.FileMode{0o644, 0o640, 0o604, 0o600}[i]))
		require.NoError(t, os.Chown(path, 1000+i, 3000+i))
	}
}

// inventory returns the owner, group, mode and checksum of everything under a folder.
func inventory(t *testing.T, dir string) map[string]string {
	entries := map[string]string{}
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		var content []byte
		if err == nil && !info.IsDir() {
			content, err = os.ReadFile(path)
		}
		if err == nil {
			owner := info.Sys().(*syscall.Stat_t)
			entries[path[len(dir):]] = fmt.Sprintf("%d:%d %s %x", owner.Uid, owner.Gid, info.Mode(), sha256.Sum256(content))
		}
		return err
	}))
	return entries
}
