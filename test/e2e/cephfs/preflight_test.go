//go:build e2e

package cephfs_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/cephfs/preflight"
	"github.com/kubestead/kubestead/test/e2e/cluster"
	fixtures "github.com/kubestead/kubestead/test/fixtures/cephfs"
)

// This runs the preflight's script on the host, and so needs no image.
func TestPreflightTellsCephsFaultsApart(t *testing.T) {
	c := cluster.Get(t)
	storage := c.Ceph(t)
	const group = "trial"
	fs, mds := storage.FSName, "allow r path=/volumes, allow rws path=/volumes/"+group
	user := func(id string, changes map[string]string) ceph.User {
		if _, found := changes["mds"]; !found {
			changes["mds"] = mds
		}
		user, err := ceph.NewUser(id, storage.NewUser(t, id, capsWith(fs, changes)...))
		require.NoError(t, err)
		return user
	}
	good := user("good", map[string]string{})
	wrongKey, err := ceph.NewUser("good", fixtures.Key("wrong"))
	require.NoError(t, err)

	for _, trial := range []struct {
		want   string
		change func(*preflight.Target)
	}{
		{"group-created", func(*preflight.Target) {}},
		{"", func(target *preflight.Target) { target.Pool = storage.DataPool }},
		{"monitors-unreachable", func(target *preflight.Target) { target.Monitors = []string{storage.IP + ":6790"} }},
		{"monitor-down", func(target *preflight.Target) { target.Monitors = append(target.Monitors, storage.IP+":6790") }},
		{"port-3300", func(target *preflight.Target) { target.Monitors = []string{storage.IP + ":3300"} }},
		{"other-cluster", func(target *preflight.Target) { target.ClusterID = fixtures.FSID }},
		{"key-refused", func(target *preflight.Target) { target.User = wrongKey }},
		{"filesystem-missing", func(target *preflight.Target) { target.Filesystem = "absent" }},
		{"pool-wrong", func(target *preflight.Target) { target.Pool = storage.MetadataPool }},
		{"cap-mgr", func(target *preflight.Target) { target.User = user("mgr-reader", map[string]string{"mgr": "allow r"}) }},
		{"cap-mgr cap-osd-metadata", func(target *preflight.Target) {
			target.User = user("authorized", map[string]string{"mgr": "", "osd": "allow rw tag cephfs data=" + fs})
		}},
		{"cap-osd-data", func(target *preflight.Target) {
			target.User = user("no-data", map[string]string{"osd": "allow rw tag cephfs metadata=" + fs})
		}},
		{"cap-mds", func(target *preflight.Target) { target.User = user("mds-reader", map[string]string{"mds": "allow r"}) }},
		{"cap-mds", func(target *preflight.Target) { target.User = user("no-mds", map[string]string{"mds": ""}) }},
	} {
		target := preflight.Target{
			Monitors: []string{storage.Monitor}, Filesystem: fs, Group: group, RadosNamespace: "csi", ClusterID: storage.FSID, User: good, NeedsV1: true,
		}
		trial.change(&target)
		encoded, err := json.Marshal(target)
		require.NoError(t, err)
		file := filepath.Join(t.TempDir(), "report")
		c.User(t).With("TARGET="+string(encoded), "REPORT="+file, "CEPH_USER="+target.User.ID, "CEPH_KEY="+target.User.Key.Reveal()).
			Run("/usr/bin/python3", "-c", preflight.Script).OK()
		written, err := os.ReadFile(file)
		require.NoError(t, err)
		var report preflight.Report
		require.NoError(t, json.Unmarshal(written, &report))
		var codes []string
		for _, finding := range report.Judge(target) {
			codes = append(codes, finding.Code)
		}
		assert.Equal(t, trial.want, strings.Join(codes, " "), "%s", written)
	}

	left, err := os.ReadDir(filepath.Join(storage.Mount(t), "volumes", group))
	require.NoError(t, err)
	assert.Empty(t, left)
	for _, pool := range []string{storage.MetadataPool, storage.DataPool} {
		assert.NotContains(t, c.User(t).Run("/usr/bin/rados", "--conf", storage.Conf, "--pool", pool, "--all", "ls").OK().Stdout, "kubestead")
	}
}
