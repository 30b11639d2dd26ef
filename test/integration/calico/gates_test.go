package calico_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/roll"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/lab"
)

func TestDownNodesCountAgainstTheBudget(t *testing.T) {
	c := setUp(t, "kubespray", lab.Nodes(5)...)
	c.SetNodeReady(t, "node-5", false)
	c.refuses("--node node-5", "node node-5 is not Ready")
	c.refuses("--node node-1", "budget of 1 unavailable node is used up by node-5", "--max-unavailable")

	deletions := c.recordDeletions(nil)
	result := c.roll(0, "--all", "--max-unavailable", "2")
	assert.Equal(t, []roll.Skip{{Node: "node-5", Reason: "the node is not Ready"}}, result.Skipped)
	assert.Equal(t, []deletion{{node: "node-1"}, {node: "node-2"}, {node: "node-3"}, {node: "node-4"}}, deletions(), "one place is left")
}

func TestBrokenPodsMayAlwaysBeRestarted(t *testing.T) {
	c := setUp(t, "manifest", lab.Nodes(4)...)
	c.breakPod("node-3")
	c.breakPod("node-4")
	c.refuses("--node node-1", "used up by node-3", "CrashLoopBackOff")

	deletions := c.recordDeletions(nil)
	c.roll(0, "--node", "node-4")
	c.roll(0, "--all")
	assert.Equal(t, []string{"node-4", "node-3", "node-1", "node-2", "node-4"}, nodesOf(deletions()))
}

func TestRollWaitsForANodeThatGoesDownMidway(t *testing.T) {
	c := setUp(t, "kubespray", lab.Nodes(3)...)
	c.behave(lab.Behavior{NeverReady: true}, "node-1")
	process := c.start("roll", "--node", "node-1,node-2", "--yes")
	process.AwaitStderr("node-1: replacing")
	before := c.uids()
	c.breakPod("node-3")
	c.SetBehavior(nil)
	process.AwaitStderr("node-2: waiting, because the budget")
	assert.NotContains(t, c.replacedSince(before), "node-2")

	c.Kubectl(t, "-n", "kube-system", "delete", "pod", c.pods()["node-3"].Name, "--wait=false")
	process.Wait().OK("Rolled 2 nodes")
}

func TestRollNeedsTypha(t *testing.T) {
	c := setUp(t, "operator", lab.Nodes(2)...)
	c.Kubectl(t, "-n", "calico-system", "scale", "deployment", "calico-typha", "--replicas=0")
	c.Eventually(t, "Typha has no endpoint", func() bool {
		endpoints, err := kube.List(t.Context(), c.Client.DiscoveryV1().EndpointSlices("calico-system"), c.install.Typha.EndpointQuery())
		require.NoError(t, err)
		return !calico.AnyReady(endpoints)
	})
	c.refuses("--node node-1", "calico-system/calico-typha has no ready endpoint")
	c.run("status").Exits(3, "no ready endpoint", "do not restart calico-node")
}

func TestRollSparesTheLastRouteReflector(t *testing.T) {
	nodes := lab.Nodes(3)
	for _, node := range nodes[:2] {
		node.Annotations["projectcalico.org/RouteReflectorClusterID"] = "224.0.0.1"
	}
	c := setUp(t, "manifest", nodes...)
	c.breakPod("node-2")
	c.refuses("--node node-1,node-3 --max-unavailable 3", "node-1 is the last healthy route reflector")
	c.roll(0, "--node", "node-1", "--max-unavailable", "3", "--allow-last-reflector")

	deletions := c.recordDeletions(nil)
	c.roll(0, "--all")
	assert.Equal(t, []deletion{{node: "node-2"}, {node: "node-3"}, {node: "node-1"}}, deletions(), "the broken reflector is repaired first")
}

func TestRollRefusesToRestartBGPBesideADeadPeer(t *testing.T) {
	c := setUp(t, "manifest", lab.Nodes(3)...)
	c.SetNodeReady(t, "node-3", false)
	c.refuses("--node node-1 --max-unavailable 2", "BGP peers that are not Ready: node-3")
	c.roll(0, "--node", "node-1", "--max-unavailable", "2", "--allow-dead-peers")

	c.Apply(t, "{apiVersion: crd.projectcalico.org/v1, kind: BGPConfiguration, metadata: {name: default}, spec: {nodeToNodeMeshEnabled: false}}")
	c.roll(0, "--node", "node-1", "--max-unavailable", "2")
}

func TestRollLeavesARollingUpdateToTheController(t *testing.T) {
	c := setUp(t, "manifest", lab.Nodes(3)...)
	c.behave(lab.Behavior{NeverReady: true})
	before := c.uids()
	c.patchDaemonSet(newImage)
	c.Eventually(t, "the controller has begun", func() bool { return len(c.replacedSince(before)) == 1 })
	target := map[bool]string{false: "node-1", true: "node-2"}[c.replacedSince(before)[0] == "node-1"]

	deletions := c.recordDeletions(nil)
	process := c.start("roll", "--node", target)
	process.AwaitStderr("waiting, because")
	c.SetBehavior(nil)
	process.Wait().OK("Rolled 1 node")
	assert.Empty(t, deletions())
	assert.Equal(t, "v3.32.2", calico.PodVersion(&c.pods()[target].Spec))
}

func TestRollStopsWhenTheTemplateChanges(t *testing.T) {
	c := setUp(t, "kismatic", lab.Nodes(3)...)
	c.behave(lab.Behavior{NeverReady: true})
	before := c.uids()
	process := c.start("roll", "--all", "--yes")
	c.await(process, "the canary is deleted", func() bool { return len(c.replacedSince(before)) == 1 })
	c.patchDaemonSet(newImage)
	process.Wait().Exits(1, "changed during the roll", "Unfinished (1):  node-1")
	assert.Equal(t, []string{"node-1"}, c.replacedSince(before))
}

func TestRollRepairsANodeThatLacksOnlyItsCNIConfiguration(t *testing.T) {
	c := setUp(t, "manifest", lab.Nodes(2)...)
	c.Kubectl(t, "patch", "node", "node-1", "--subresource=status", "-p",
		`{"status":{"conditions":[{"type":"Ready","status":"False","message":"container runtime network not ready: NetworkReady=false"}]}}`)
	c.run("status").Exits(3, "finds no CNI configuration", "kubectl calico roll --node node-1")
	deletions := c.recordDeletions(func(node string) { c.SetNodeReady(t, node, true) })
	c.roll(0, "--node", "node-1")
	assert.Equal(t, []string{"node-1"}, nodesOf(deletions()))
}

func TestRollLetsAStartingBIRDRecoverFirst(t *testing.T) {
	c := setUp(t, "manifest", lab.Nodes(2)...)
	c.behave(lab.Behavior{NeverReady: true})
	old := c.pods()["node-2"]
	c.Kubectl(t, "-n", "kube-system", "delete", "pod", old.Name, "--wait=false")
	c.Eventually(t, "a new pod is starting", func() bool { pod := c.pods()["node-2"]; return pod != nil && pod.UID != old.UID })

	deletions := c.recordDeletions(nil)
	process := c.start("roll", "--node", "node-2")
	process.AwaitStderr("has only just started")
	assert.Empty(t, deletions())
	c.SetBehavior(nil)
	process.Wait().OK()
	assert.Len(t, deletions(), 1)
}
