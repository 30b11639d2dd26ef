package calico_test

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/calico/probe"
	"github.com/kubestead/kubestead/pkg/calico/roll"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

func (c *cluster) requireNoLease() {
	c.t.Helper()
	leases, err := c.Client.CoordinationV1().Leases(c.install.Namespace).List(c.t.Context(), metav1.ListOptions{})
	require.NoError(c.t, err)
	for _, lease := range leases.Items {
		require.NotContains(c.t, lease.Name, "kubestead")
	}
}

func TestRollSurvivesAKillAfterEachWrite(t *testing.T) {
	c := setUp(t, "kubespray", lab.Nodes(3)...)
	c.simulateNetwork(nil)
	for _, args := range [][]string{{"roll", "--all", "--yes"}, {"roll", "--node", "node-2", "--verify"}} {
		want := map[string][]string{"--all": {"node-1", "node-2", "node-3"}, "--node": {"node-2"}}[args[1]]
		for n := 1; ; n++ {
			before := c.uids()
			last, killed := c.proxy.KillAfterWrite(n, func() *blackbox.Process { return c.start(args...) })
			if !killed {
				require.Greater(t, n, 5)
				break
			}
			finished := c.replacedSince(before)
			unfinished := len(finished) < len(want) || len(c.journals()) > 0
			deletions := c.recordDeletions(nil)
			c.run(args...).OK()
			if unfinished {
				assert.ElementsMatch(t, want, append(finished, nodesOf(deletions())...), "each pod is deleted once; killed after %s", last)
			}
			assert.Equal(t, want, c.replacedSince(before))
			assert.Empty(t, c.journals())
			c.requireNoLease()
			c.requireNoProbes()
		}
	}
}

func TestResumedRollDoesNotGoPastAPodThatNeverCameUp(t *testing.T) {
	c := setUp(t, "kubespray", lab.Nodes(4)...)
	c.patchDaemonSet(onDelete)
	c.patchDaemonSet(newImage)
	c.behave(lab.Behavior{Waiting: "ImagePullBackOff"})
	before, args := c.uids(), []string{"roll", "--all", "--outdated", "--max-unavailable", "3", "--yes"}
	last, _ := c.proxy.KillAfterWrite(3, func() *blackbox.Process { return c.start(args...) })
	require.Contains(t, last.Path, "/pods/")

	deletions := c.recordDeletions(nil)
	c.run(args...).Exits(1, "stopped at node node-1", "ImagePullBackOff")
	assert.Empty(t, deletions())
	assert.Equal(t, []string{"node-1"}, c.replacedSince(before))
}

func TestRollAndCheckCarryOnThroughFaults(t *testing.T) {
	c := setUp(t, "operator", lab.Nodes(4)...)
	c.simulateNetwork(nil)
	for seed := range uint64(2) {
		c.proxy.SetFaults(proxy.Flaky(seed))
		before := c.uids()
		result := c.roll(0, "--all", "--max-unavailable", "2", "--verify", "--debug")
		assert.True(t, result.Changed)
		assert.Len(t, c.replacedSince(before), 4)
		for _, done := range result.Done {
			assert.Equal(t, c.pods()[done.Node].Name, done.Pod, "the first replacement still runs")
		}
		c.run("check", "--debug").OK()
		c.requireNoProbes()
		c.requireNoLease()
	}
}

func TestCheckFinishesAcrossAnAPIServerRestart(t *testing.T) {
	c := setUp(t, "operator", lab.Nodes(2)...)
	c.simulateNetwork(nil)
	c.proxy.FinishAcross(func() { c.RestartAPIServer(t) }, 2, func() *blackbox.Process { return c.start("check") })
	c.requireNoProbes()
}

func TestRollEndsAtItsTimeoutAndOnCtrlC(t *testing.T) {
	c := setUp(t, "kubespray", lab.Nodes(2)...)
	c.proxy.SetFaults(func(request proxy.Request) proxy.Fault {
		return proxy.Fault{Hang: strings.HasSuffix(request.Path, "/nodes")}
	})
	c.refuses("--all --timeout 500ms", "timed out after 500ms")

	c.behave(lab.Behavior{NeverReady: true})
	before, deletions := c.uids(), c.recordDeletions(nil)
	process := c.start("roll", "--all", "--yes")
	c.await(process, "the canary is deleted", func() bool { return len(c.replacedSince(before)) == 1 })
	process.Signal(os.Interrupt)
	process.Wait().Exits(1, "Unfinished (1):  node-1", "Untouched (1):   node-2", "Run the same command again")
	c.SetBehavior(nil)
	c.roll(0, "--all")
	assert.Equal(t, []string{"node-1", "node-2"}, nodesOf(deletions()))
}

func TestASecondRunNamesTheHolder(t *testing.T) {
	c := setUp(t, "kubespray", lab.Nodes(2)...)
	c.behave(lab.Behavior{NeverReady: true})
	before := c.uids()
	rolling, checking := c.start("roll", "--node", "node-1"), c.start("check")
	c.await(rolling, "the roll is under way", func() bool { return len(c.replacedSince(before)) == 1 })
	checking.AwaitStderr("starting servers")

	c.run("roll", "--node", "node-2").Exits(1, "another run holds Lease kube-system/kubestead-calico:", "calico roll by tester")
	c.run("check").Exits(1, "another run holds", "calico check by tester")
	c.simulateNetwork(nil)
	rolling.Wait().OK()
	checking.Wait().OK()
	assert.Equal(t, []string{"node-1"}, c.replacedSince(before))
}

func TestRollCarriesOnWhenNodesAreDeleted(t *testing.T) {
	c := setUp(t, "kubespray", lab.Nodes(5)...)
	c.behave(lab.Behavior{NeverReady: true}, "node-1")
	deletions := c.recordDeletions(nil)
	process := c.start("roll", "--all", "--yes", "--max-unavailable", "3", "-o", "json")
	c.await(process, "the canary is deleted", func() bool { return len(deletions()) == 1 })
	c.Kubectl(t, "delete", "node", "node-4", "node-1", "--wait=false")

	var result roll.Result
	process.Wait().OK().JSON(&result)
	assert.Equal(t, []string{"node-2", "node-3", "node-5"}, doneNodes(result))
	assert.Equal(t, []roll.Skip{{Node: "node-1", Reason: "the node was deleted"}, {Node: "node-4", Reason: "the node was deleted"}}, result.Skipped)
	assert.NotContains(t, deletions()[2].stillDown, "node-2", "the next node becomes the canary")
}

func TestMissingRightsAreNamedBeforeAnyWrite(t *testing.T) {
	c := setUp(t, "operator", lab.Nodes(2)...)
	c.simulateNetwork(nil)
	needed := roll.Rights(c.install, roll.Options{Verify: &probe.Options{}})
	readOnly := proxy.New(t, c.Account(t, slices.DeleteFunc(slices.Clone(needed), func(right kube.Right) bool {
		return !slices.Contains([]string{"get", "list", "watch"}, right.Verb)
	})...))
	reader := readOnly.User(t)
	reader.Run(plugin, "roll", "--node", "node-1").Exits(1, "delete pods in namespace calico-system", "create leases.coordination.k8s.io", "create configmaps")
	reader.Run(plugin, "check").Exits(1, "create namespaces", "create networkpolicies.networking.k8s.io")
	reader.Run(plugin, "status").OK("may not list clusterinformations, configmaps, deployments, events")
	assert.Empty(t, readOnly.Writes())

	exact := blackbox.NewUser(t, c.Account(t, needed...))
	exact.Run(plugin, "roll", "--all", "--yes", "--verify").OK()
	exact.Run(plugin, "check").OK()
}

func TestRollSendsOneRequestForEachNode(t *testing.T) {
	c := setUp(t, "kubespray", lab.Nodes(20)...)
	requests := func(args ...string) int {
		c.proxy.Forget()
		c.roll(0, args...)
		return len(slices.DeleteFunc(c.proxy.Requests(), func(request proxy.Request) bool {
			// Renewals come by the clock, and a watch may not have begun when a short roll ends.
			return request.Watch || request.Method == http.MethodPut && strings.Contains(request.Path, "/leases/")
		}))
	}
	assert.Equal(t, requests("--node", "node-1")+19, requests("--all"))
}

func TestRollOutlastsDroppedWatchesAndAnAPIServerRestart(t *testing.T) {
	c := setUp(t, "kubespray", lab.Nodes(2)...)
	c.behave(lab.Behavior{NeverReady: true}, "node-2")
	before := c.uids()
	process := c.start("roll", "--all", "--yes")
	c.await(process, "the last replacement runs", func() bool {
		pod := c.pods()["node-2"]
		return pod != nil && pod.UID != before["node-2"] && len(pod.Status.ContainerStatuses) > 0
	})
	replacements := c.uids()
	c.proxy.DropWatches()
	c.RestartAPIServer(t)
	c.SetBehavior(nil)
	// On a slow machine the restart outlasts the Lease. Stopping is then right, if the roll resumes.
	if result := process.Wait(); result.Code != 0 {
		result.Exits(1, "error: ")
		c.run("roll", "--all", "--yes").OK("Resuming")
	}
	assert.Equal(t, replacements, c.uids())
	assert.Empty(t, c.journals())
}
