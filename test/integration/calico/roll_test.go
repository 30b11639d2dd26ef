package calico_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

func TestRollSelectsNodes(t *testing.T) {
	nodes := lab.Nodes(4)
	nodes[0].Name, nodes[1].Name, nodes[2].Name = "web.a.example", "web.b.example", "db.a.example"
	nodes[2].Status.Addresses = append(nodes[2].Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: "2001:db8::3"})
	nodes[0].Labels["tier"], nodes[1].Labels["tier"] = "web", "web"
	c := setUp(t, "kubespray", nodes...)

	for args, want := range map[string][]string{
		"--node DB":                         {"db.a.example"},
		"--node Node-4.Corp.Example":        {"node-4"},
		"--node 198.18.0.2":                 {"web.b.example"},
		"--node 2001:DB8:0::3 --node db":    {"db.a.example"},
		"--node web.a.example,node-4 --yes": {"node-4", "web.a.example"},
		"-l tier=web --yes":                 {"web.a.example", "web.b.example"},
		"--all --yes":                       {"db.a.example", "node-4", "web.a.example", "web.b.example"},
	} {
		before := c.uids()
		c.run(append([]string{"roll"}, strings.Fields(args)...)...).OK("Rolled", `Context "proxy"`)
		assert.Equal(t, want, c.replacedSince(before), args)
	}
	assert.Empty(t, c.journals())

	c.refuses("--node web", "fits several nodes", "web.a.example", "web.b.example")
	c.refuses("--node node-4,nod-4", `no node has the name or address "nod-4"`, "node-4 (198.18.0.4)")
	c.refuses("-l tier=none", "no node has labels")
	assert.Contains(t, c.run("__complete", "roll", "--node", "web").OK().Stdout, "web.a.example")
}

func TestRollUsage(t *testing.T) {
	user := lab.Get(t).User(t)
	for _, args := range [][]string{
		{}, {"--all", "--node", "a"}, {"--all", "-l", "a"}, {"--node", "a", "-l", "a"}, {"--node", ""}, {"-l", ""}, {"-l", "a in"}, {"--all=false"},
		{"--all", "--max-unavailable", "0"}, {"--all", "--max-unavailable", "101%"}, {"--all", "--max-unavailable", "many"}, {"--all", "--node-timeout", "0"},
	} {
		user.Run(plugin, append([]string{"roll"}, args...)...).Exits(2)
	}
	user.Run(plugin, "roll", "--all").Exits(1, "no Calico was found")
}

func TestRollFindsEveryFlavour(t *testing.T) {
	for fixture, flavour := range map[string]calico.Flavour{
		"manifest": calico.Manifest, "etcd": calico.Manifest, "kubespray": calico.Kubespray,
		"kismatic": calico.Kismatic, "operator": calico.Operator, "canal": calico.Canal,
	} {
		t.Run(fixture, func(t *testing.T) {
			c := setUp(t, fixture, lab.Node(1), lab.Node(2), windowsNode(3))
			before := c.uids()
			result := c.roll(0, "--all")
			assert.Equal(t, flavour, result.Plan.Calico.Flavour)
			assert.True(t, result.Changed)
			assert.Equal(t, []string{"node-1", "node-2"}, c.replacedSince(before))
			require.Len(t, result.Skipped, 1)
			assert.Contains(t, result.Skipped[0].Reason, "Windows")
		})
	}
}

func TestRollOurChart(t *testing.T) {
	c := setUp(t, "canal", lab.Nodes(2)...)
	c.Kubectl(t, "-n", "kube-system", "delete", "daemonset", "canal")
	require.NoError(t, c.UploadKubeadmConfig(t.Context()))
	c.run("install", "--yes").OK()
	result := c.roll(0, "--all")
	assert.Equal(t, calico.Helm, result.Plan.Calico.Flavour)
	assert.Equal(t, []string{"node-1", "node-2"}, doneNodes(result))
}

func TestRollDryRunAndConfirmation(t *testing.T) {
	c := setUp(t, "manifest", lab.Nodes(3)...)
	c.run("roll", "--all", "--dry-run").OK("node-1 alone", "3 nodes would be restarted")
	assert.True(t, c.roll(0, "--all", "--dry-run").Changed)
	assert.Empty(t, c.proxy.Writes())

	before := c.uids()
	c.run("roll", "--all").Exits(1, "Restart calico-node on 3 nodes?", "--yes")
	assert.Empty(t, c.replacedSince(before))
	assert.Empty(t, c.journals())
}

func TestRollOutdated(t *testing.T) {
	c := setUp(t, "manifest", lab.Nodes(3)...)
	c.patchDaemonSet(onDelete)
	c.patchDaemonSet(newImage)
	c.roll(0, "--node", "node-2")

	before := c.uids()
	assert.Equal(t, 1, c.roll(0, "--all", "--outdated").Plan.Current)
	assert.Equal(t, []string{"node-1", "node-3"}, c.replacedSince(before))
	for _, pod := range c.pods() {
		assert.Equal(t, "v3.32.2", calico.PodVersion(&pod.Spec))
	}
	assert.False(t, c.roll(0, "--all", "--outdated").Changed)
	c.run("roll", "--all", "--outdated").OK("Nothing to do")
}

func TestRollSendsACanaryThenSlidesAWindow(t *testing.T) {
	nodes := lab.Nodes(9)
	nodes[0].Annotations["projectcalico.org/RouteReflectorClusterID"] = "224.0.0.1"
	nodes[1].Labels["i-am-a-route-reflector"] = "true"
	nodes[2].Labels["node-role.kubernetes.io/control-plane"] = ""
	c := setUp(t, "manifest", nodes...)
	c.behave(lab.Behavior{NeverReady: true}, "node-5", "node-6", "node-7")
	deletions := c.recordDeletions(nil)
	process := c.start("roll", "--all", "--yes", "--max-unavailable", "30%")

	c.await(process, "the window is full", func() bool { return len(deletions()) == 4 })
	// The window slides on while two slow nodes hold their places.
	c.behave(lab.Behavior{NeverReady: true}, "node-5", "node-6")
	c.await(process, "the other nodes have passed", func() bool { return len(deletions()) == 7 })
	c.SetBehavior(nil)
	process.Wait().OK("Rolled 9 nodes")

	all := deletions()
	require.Len(t, all, 9)
	assert.Equal(t, "node-4", all[0].node, "the canary is a worker")
	assert.Empty(t, all[1].stillDown, "the canary goes alone")
	for _, one := range all {
		assert.Less(t, len(one.stillDown), 3, one.node)
	}
	assert.Equal(t, []deletion{{node: "node-1"}, {node: "node-2"}}, all[7:], "route reflectors go last, each alone")
}

func TestRollTakesTheDaemonSetsBudget(t *testing.T) {
	c := setUp(t, "kubespray", lab.Nodes(11)...)
	assert.Equal(t, 3, c.roll(0, "--all", "--dry-run").Plan.MaxUnavailable, "20% of 11, rounded up")
	c.patchDaemonSet(onDelete)
	assert.Equal(t, 1, c.roll(0, "--all", "--dry-run").Plan.MaxUnavailable)
}

func TestRollSparesAPodThatWasReplacedBehindItsBack(t *testing.T) {
	c := setUp(t, "manifest", lab.Nodes(2)...)
	old := c.pods()["node-1"]
	// A pod of the same name but another UID stands in for a replacement that the roll has not heard of.
	var namesake *corev1.Pod
	c.proxy.SetFaults(func(request proxy.Request) proxy.Fault {
		if pods := c.Client.CoreV1().Pods(old.Namespace); request.Method == http.MethodDelete && strings.HasSuffix(request.Path, old.Name) {
			assert.NoError(t, pods.Delete(t.Context(), old.Name, metav1.DeleteOptions{}))
			var err error
			namesake, err = pods.Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: old.Name}, Spec: old.Spec}, metav1.CreateOptions{})
			assert.NoError(t, err)
		}
		return proxy.Fault{}
	})
	assert.False(t, c.roll(0, "--node", "node-1").Changed)
	live, err := c.Client.CoreV1().Pods(old.Namespace).Get(t.Context(), old.Name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, namesake.UID, live.UID)
	assert.Nil(t, live.DeletionTimestamp)
}

func TestRollWaitsForTheNetworkCondition(t *testing.T) {
	c := setUp(t, "kubespray", lab.Nodes(2)...)
	before := c.uids()
	deletions := c.recordDeletions(func(node string) { c.setNetworkUnavailable(node, "True") })
	c.run("roll", "--all", "--yes", "--node-timeout", "2s").Exits(1, "stopped at node node-1", "--node-timeout", "Untouched (1):")
	assert.Equal(t, []string{"node-1"}, nodesOf(deletions()))

	c.Eventually(t, "the replacement is ready", func() bool { pod := c.pods()["node-1"]; return pod != nil && kube.PodReady(pod) })
	c.run("status").Exits(3, "NetworkUnavailable is still True", "kubectl calico roll --node node-1")
	c.setNetworkUnavailable("node-1", "False")
	deletions = c.recordDeletions(nil)
	c.roll(0, "--all")
	assert.Equal(t, []string{"node-2"}, nodesOf(deletions()), "a node that has recovered is not restarted again")
	assert.Len(t, c.replacedSince(before), 2)
}

func TestRollStopsAtTheFirstFailureAndResumes(t *testing.T) {
	c := setUp(t, "manifest", lab.Nodes(4)...)
	c.behave(lab.Behavior{Waiting: "CrashLoopBackOff", Message: "back-off restarting", Log: "starting\nfelix cannot reach the datastore\n"}, "node-2")
	deletions := c.recordDeletions(nil)
	output := c.run("roll", "--all", "--yes").Exits(1, "stopped at node node-2", "Warning CrashLoopBackOff: back-off restarting", "felix cannot reach the datastore")
	assert.Equal(t, "Done (1):       node-1\nFailed (1):     node-2\nUntouched (2):  node-3, node-4\n", output.Stdout)
	assert.Equal(t, []string{"node-1", "node-2"}, nodesOf(deletions()))

	failed := c.pods()["node-2"].UID
	c.SetBehavior(func(pod *corev1.Pod) lab.Behavior { return lab.Behavior{Manual: pod.UID == failed} })
	c.run("roll", "--all", "--yes").OK("Resuming the roll", "Rolled 4 nodes")
	assert.Equal(t, []string{"node-2", "node-3", "node-4"}, nodesOf(deletions()[2:]))

	c.roll(0, "--all")
	assert.Len(t, deletions(), 9, "a finished roll is followed by a new one")
}

func TestRollStopsWhenAFinishedNodeCrashes(t *testing.T) {
	c := setUp(t, "kubespray", lab.Nodes(4)...)
	c.behave(lab.Behavior{NeverReady: true}, "node-2")
	process := c.start("roll", "--all", "--yes")
	process.AwaitStderr("node-2: replacing")
	c.breakPod("node-1")
	process.AwaitStderr("it was ready, but now")
	c.SetBehavior(nil)
	process.Wait().Exits(1, "stopped at node node-1", "node-3, node-4")
}

func TestRollStartsAnewAfterSettingsChange(t *testing.T) {
	c := setUp(t, "kubespray", lab.Nodes(2)...)
	interrupt := func() {
		c.behave(lab.Behavior{Waiting: "ImagePullBackOff"}, "node-2")
		c.roll(1, "--all")
		c.SetBehavior(nil)
		c.awaitHealthy()
	}
	interrupt()
	c.run("status").OK("a roll is under way, or has stopped")
	c.Kubectl(t, "-n", "kube-system", "patch", "configmap", "calico-config", "-p", `{"data":{"veth_mtu":"1400"}}`)
	before := c.uids()
	c.run("roll", "--all", "--yes").OK("settings have changed")
	assert.Len(t, c.replacedSince(before), 2)

	interrupt()
	c.Kubectl(t, "-n", "kube-system", "patch", "configmap", c.journals()[0].Name, "-p", `{"data":{"roll.json":"{\"version\":2}"}}`)
	c.refuses("--all", "a newer kubectl-calico", "--start-over")
	before = c.uids()
	c.roll(0, "--all", "--start-over")
	assert.Len(t, c.replacedSince(before), 2)
	assert.Empty(t, c.journals())
}
