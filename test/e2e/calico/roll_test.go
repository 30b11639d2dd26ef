//go:build e2e

package calico

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/calico/roll"
	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/e2e/cluster"
)

var pingReply = regexp.MustCompile(`seq=(\d+) ttl`)

func TestRollLosesNoPing(t *testing.T) {
	c, user := withChart(t)
	rollUnderPings(t, c, user)
}

// rollUnderPings rolls every node while pods on two of them ping a pod on the third, 50 times a second.
func rollUnderPings(t *testing.T, c *cluster.Cluster, user blackbox.User) {
	start := func(name string, node cluster.Node, command string) string {
		applyFor(t, c, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {nodeName: %s, containers: [{name: main, image: %q, command: [sh, -c, %q]}]}}`,
			name, node.Name, cluster.Busybox, command))
		c.Kubectl(t, "wait", "--for=condition=Ready", "--timeout=2m", "pod/"+name)
		return c.Kubectl(t, "get", "pod", name, "-o", "jsonpath={.status.podIP}")
	}
	target := start("target", c.Workers()[1], "sleep 3600")
	pingers := map[string]cluster.Node{"from-control-plane": c.ControlPlane(), "from-worker": c.Workers()[0]}
	for name, node := range pingers {
		start(name, node, fmt.Sprintf("until ping -c 1 -W 1 %s >/dev/null; do sleep 0.1; done; ping -i 0.02 %[1]s", target))
	}
	// replies waits for a further reply, so that an outage which still lasts cannot go unseen.
	replies := func(pod string) (all [][]string) {
		read := func() [][]string { return pingReply.FindAllStringSubmatch(c.Kubectl(t, "logs", pod), -1) }
		known := len(read())
		for deadline := time.Now().Add(time.Minute); len(all) <= known; all = read() {
			require.True(t, time.Now().Before(deadline), "%s gets no replies", pod)
		}
		return all
	}
	for pod := range pingers {
		replies(pod)
	}

	var result roll.Result
	output := user.Run(plugin, "roll", "--all", "--yes", "-o", "json").OK()
	output.JSON(&result)
	t.Log(output.Stderr)
	require.Len(t, result.Done, len(c.Nodes))
	for pod := range pingers {
		all := replies(pod)
		last, err := strconv.Atoi(all[len(all)-1][1])
		require.NoError(t, err)
		assert.Len(t, all, last+1, "%s lost pings", pod)
		t.Logf("%s: %d of %d pings answered", pod, len(all), last+1)
	}
}

func TestRollVerifiesWithRealPods(t *testing.T) {
	c, user := withChart(t)
	t.Log(user.Run(plugin, "roll", "--all", "--yes", "--verify").OK("Rolled 3 nodes").Output())

	// calico-node becomes ready on a node whose tunnel is cut; only --verify notices.
	cut := c.Workers()[0]
	t.Run("on a node that is cut off", func(t *testing.T) {
		dropOn(t, cut, "")
		user.Run(plugin, "roll", "--node", cut.IP, "--verify").Exits(1, "stopped at node worker1", "reaches no pod on cp1, worker2")
	})
	assert.False(t, user.Run(plugin, "roll", "--node", cut.Name, "--verify", "-o", "json").OK().Changed(), "the rerun only verifies")
}

func TestRollUnderBGP(t *testing.T) {
	c, user := withValues(t, "--set", "encapsulation=None")
	t.Log(user.Run(plugin, "status", "--wait", "--bgp").OK("None (backend bird)", "cp1      2/2", "worker2  2/2").Stdout)
	t.Log(user.Run(plugin, "status", "--node", "worker1").OK(c.ControlPlane().IP + "  NodeMesh  Established").Stdout)
	assert.Empty(t, c.Kubectl(t, "get", "caliconodestatuses.crd.projectcalico.org", "-o", "name"))
	rollUnderPings(t, c, user)
}
