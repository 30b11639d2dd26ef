//go:build e2e

package calico

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/calico/ipam"
)

func TestInspectARealInstall(t *testing.T) {
	c, user := withChart(t)
	t.Log(user.Run(plugin, "status", "--wait").OK("Calico v3.32.1 (helm)", "VXLAN", "3 of 3 healthy, 0 outdated", "No problems found").Stdout)

	var report ipam.Report
	user.Run(plugin, "ipam", "-o", "json").OK().JSON(&report)
	require.Len(t, report.Pools, 1)
	assert.Equal(t, "10.244.0.0/16", report.Pools[0].CIDR.String())
	assert.GreaterOrEqual(t, report.Pools[0].Used, len(c.Nodes)+1, "each node's tunnel, and the controllers' pod")
	assert.Len(t, report.Nodes, len(c.Nodes))
	assert.Empty(t, report.Leaks)
	t.Log(user.Run(plugin, "ipam").OK().Stdout)

	// The host's addresses include its tunnel's, which no Node reports.
	worker := c.Workers()[0]
	conflist := user.WriteFile("conflist", string(worker.ReadFile(t, "/etc/cni/net.d/10-calico.conflist")))
	release := user.WriteFile("os-release", string(worker.ReadFile(t, "/etc/os-release")))
	fromFiles := user.Run(plugin, "facts", "--cni-config", conflist, "--os-release", release).OK("kubernetes (from " + conflist)
	fromCluster := user.Run(plugin, "facts", "--node", worker.Run(t, "hostname", "-I")).OK("kubernetes (from DaemonSet", "Node name:  worker1")
	wireGuard := regexp.MustCompile(`WireGuard:.*`)
	assert.Equal(t, wireGuard.FindString(fromFiles.Stdout), wireGuard.FindString(fromCluster.Stdout))

	user.Run(plugin, "ctl-config").OK()
	assert.FileExists(t, filepath.Join(user.Home, "calicoctl.cfg"))
}
