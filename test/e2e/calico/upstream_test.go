//go:build e2e

package calico

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/e2e/cluster"
)

func TestAdoptAndUpgradeCalicosOwnManifest(t *testing.T) {
	c, user := withUpstream(t)
	original := calicoPods(t, c)
	require.Len(t, original, 4)
	step := func(name string, run func(t *testing.T)) {
		if !t.Run(name, func(t *testing.T) { user.T = t; run(t) }) {
			t.FailNow()
		}
	}

	step("adopt keeps every pod", func(t *testing.T) {
		user.Run(plugin, "install").Exits(1, "kubectl calico adopt")
		t.Log(user.Run(plugin, "adopt", "--dry-run").OK("Every setting can be carried").Output())
		t.Log(user.Run(plugin, "adopt").OK("no pod was restarted").Output())
		installed = changedRelease

		require.False(t, user.Run(plugin, "upgrade", "--output=json").OK().Changed())
		user.Run(plugin, "check").OK()
		require.Equal(t, original, calicoPods(t, c))
		require.Equal(t, "RollingUpdate", daemonSetField(t, c, ".spec.updateStrategy.type"))
		for _, helm := range []string{"helm3", "helm4"} {
			user.Run(helm, "status", "calico", "--namespace=kube-system").OK("STATUS: deployed")
		}
	})

	step("a broken image stops at the canary, which is restored", func(t *testing.T) {
		broken := c.Image(cluster.CalicoNode).String() + "-broken"
		c.TagImage(t, cluster.Busybox, broken)
		template := daemonSetField(t, c, ".spec.template")

		t.Log(user.Run(plugin, "upgrade", "--yes", "--set", "images.node.tag="+c.Image(cluster.CalicoNode).Tag+"-broken").
			Exits(1, "stopped at node worker1", "worker1 runs the previous version again").Output())

		now := calicoPods(t, c)
		require.NotEqual(t, original["calico-node on worker1"], now["calico-node on worker1"])
		original["calico-node on worker1"] = now["calico-node on worker1"]
		require.Equal(t, original, now)
		require.Equal(t, template, daemonSetField(t, c, ".spec.template"))
		require.Equal(t, "RollingUpdate", daemonSetField(t, c, ".spec.updateStrategy.type"))
		user.Run(plugin, "status", "--wait").OK()
	})

	step("a missing image changes nothing", func(t *testing.T) {
		t.Log(user.Run(plugin, "upgrade", "--yes", "--version=v3.32.99", "--set", "imagePullPolicy=Never").
			Exits(1, "cannot get the new images", "Calico was not changed").Output())
		require.Equal(t, original, calicoPods(t, c))
	})

	step("a changed value reaches the canary, then every node", func(t *testing.T) {
		t.Log(user.Run(plugin, "upgrade", "--set", "mtu=1380", "--node", "worker2").OK("paused with 2 nodes to go").Output())
		require.Equal(t, "OnDelete", daemonSetField(t, c, ".spec.updateStrategy.type"))
		require.Equal(t, original["calico-node on worker1"], calicoPods(t, c)["calico-node on worker1"])

		t.Log(user.Run(plugin, "upgrade", "--yes", "--verify").OK().Output())
		for _, node := range c.Nodes {
			require.Contains(t, string(node.ReadFile(t, "/etc/cni/net.d/10-calico.conflist")), `"mtu": 1380`)
			require.Contains(t, node.Run(t, "ip", "link", "show", "vxlan.calico"), "mtu 1380")
		}
		require.Equal(t, "RollingUpdate", daemonSetField(t, c, ".spec.updateStrategy.type"))
		user.Run(plugin, "check").OK()
	})
}
