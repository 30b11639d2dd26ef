package calico_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/calico/check"
	"github.com/kubestead/kubestead/pkg/calico/probe"
	"github.com/kubestead/kubestead/pkg/report"
	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
)

var probes = metav1.ListOptions{LabelSelector: probe.PurposeLabel}

// network is a Behavior in which client pods report every test as passed, but for those that fails picks.
// It gets a test as "FROM KIND TO", where TO is a node, or "service".
func (c *cluster) network(fails func(test string) bool) func(*corev1.Pod) lab.Behavior {
	return func(pod *corev1.Pod) lab.Behavior {
		if pod.Labels[probe.RoleLabel] != probe.RoleClient {
			return lab.Behavior{}
		}
		others, err := c.Client.CoreV1().Pods(pod.Namespace).List(c.t.Context(), probes)
		if err != nil {
			return lab.Behavior{Manual: true}
		}
		var message strings.Builder
		for position, test := range pod.Spec.Containers[0].Args {
			kind, target, _ := strings.Cut(test, ",")
			to, verdict := "service", "ok"
			for _, other := range others.Items {
				if strings.HasPrefix(target, "http://"+other.Status.PodIP+":") {
					to = other.Spec.NodeName
				}
			}
			if fails != nil && fails(pod.Spec.NodeName+" "+kind+" "+to) {
				verdict = "no"
			}
			fmt.Fprintln(&message, position, verdict)
		}
		return lab.Behavior{Exits: true, Message: message.String()}
	}
}

func (c *cluster) simulateNetwork(fails func(test string) bool) { c.SetBehavior(c.network(fails)) }

func (c *cluster) requireNoProbes() {
	c.t.Helper()
	ctx := c.t.Context()
	namespaces, err := c.Client.CoreV1().Namespaces().List(ctx, probes)
	require.NoError(c.t, err)
	for _, namespace := range namespaces.Items {
		require.NotNil(c.t, namespace.DeletionTimestamp, "namespace %s is left", namespace.Name)
	}
	pods, err := c.Client.CoreV1().Pods("").List(ctx, probes)
	require.NoError(c.t, err)
	for _, pod := range pods.Items {
		require.NotNil(c.t, pod.DeletionTimestamp, "pod %s is left", pod.Name)
	}
	services, err := c.Client.CoreV1().Services("").List(ctx, probes)
	require.NoError(c.t, err)
	require.Empty(c.t, services.Items)
	policies, err := c.Client.NetworkingV1().NetworkPolicies("").List(ctx, probes)
	require.NoError(c.t, err)
	require.Empty(c.t, policies.Items)
}

func objectsByCode(findings report.Findings) map[string]string {
	objects := map[string]string{}
	for _, finding := range findings {
		objects[finding.Code] = finding.Object
	}
	return objects
}

func TestCheckShowsAMatrixAndNamesEachFault(t *testing.T) {
	c := setUp(t, "kubespray", lab.Node(1), lab.Node(2), lab.Node(3), windowsNode(4))
	c.simulateNetwork(nil)
	c.run("check").OK("Checked 3 of 3 nodes", "pod-to-pod      9 passed", "deny-policy     3 passed", "skipped: the cluster has no DNS Service", "No problems found")
	c.requireNoProbes()

	c.Apply(t, "{apiVersion: v1, kind: Service, metadata: {name: kube-dns, namespace: kube-system, labels: {k8s-app: kube-dns}}, spec: {ports: [{port: 53}]}}")
	c.simulateNetwork(func(test string) bool {
		return slices.Contains([]string{
			"node-1 reach node-3", "node-1 full4 node-3", "node-2 full4 node-1", "node-3 reach service", "node-2 resolve service", "node-1 denied node-2",
		}, test)
	})
	c.run("check").Exits(3, "FROM \\ TO  1    2   3\n1 node-1   ok   ok  FAIL\n2 node-2   MTU  ok  ok\n3 node-3   ok   ok  ok\n")
	var result check.Result
	c.run("check", "-o", "json").Exits(3).JSON(&result)
	assert.Equal(t, map[string]string{
		"pod-to-pod": "node-1 -> node-3", "full-mtu": "node-2 -> node-1", "pod-to-service": "node-3", "dns": "node-2", "deny-policy": "node-1 -> node-2",
	}, objectsByCode(result.Findings))
	c.requireNoProbes()
}

func TestCheckSamplesAcrossZones(t *testing.T) {
	nodes := lab.Nodes(20)
	nodes[12].Labels[corev1.LabelTopologyZone] = "small"
	c := setUp(t, "kubespray", nodes...)
	c.simulateNetwork(nil)
	c.run("check", "--dry-run").OK("6 of 20 nodes")
	assert.Empty(t, c.proxy.Writes())

	c.SetNodeReady(t, "node-20", false)
	var result check.Result
	c.run("check", "--sample", "4", "-o", "json").OK("node-20 (not Ready)").JSON(&result)
	assert.Len(t, result.Matrix, 16)
	assert.Contains(t, result.Nodes, "node-13")
	c.run("check", "--node", "node-7,198.18.0.9").OK("1 node-7", "2 node-9")
	c.run("check", "--node", "node-7,node-20").Exits(1, "node-20 (not Ready)")
}

func TestCheckNamesANodeWherePodsDoNotStart(t *testing.T) {
	c := setUp(t, "kubespray", lab.Nodes(3)...)
	var image atomic.Value
	network := c.network(nil)
	c.SetBehavior(func(pod *corev1.Pod) lab.Behavior {
		if image.Store(pod.Spec.Containers[0].Image); pod.Spec.NodeName == "node-2" {
			return lab.Behavior{Waiting: "ImagePullBackOff", Message: "not in the mirror"}
		}
		return network(pod)
	})
	c.run("check", "--registry", "mirror.invalid/k8s").Exits(3, "node-2: a probe pod did not run", "not in the mirror", "--probe-image", "pod-to-pod      4 passed")
	assert.Equal(t, "mirror.invalid/k8s/e2e-test-images/busybox:1.36.1-1", image.Load())
	c.requireNoProbes()

	c.behave(lab.Behavior{Waiting: "ContainerCreating"})
	c.run("check", "--probe-image", "own.invalid/box:1", "--pod-timeout", "500ms").Exits(3, "--pod-timeout", "skipped: no probe pod ran")
	c.requireNoProbes()
}

func TestCheckCleansUpHoweverItEnds(t *testing.T) {
	c := setUp(t, "kubespray", lab.Nodes(2)...)
	c.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: strict, labels: {pod-security.kubernetes.io/enforce: restricted}}}")
	c.behave(lab.Behavior{NeverReady: true})
	process := c.start("check")
	c.await(process, "the servers exist", func() bool {
		pods, err := c.Client.CoreV1().Pods("").List(t.Context(), probes)
		return err == nil && len(pods.Items) == 2
	})
	process.Signal(os.Interrupt)
	process.Wait().Exits(1, "interrupted")
	c.requireNoProbes()

	c.simulateNetwork(nil)
	for _, args := range [][]string{{"check"}, {"check", "--probe-namespace", "strict"}} {
		for n := 1; ; n++ {
			if _, killed := c.proxy.KillAfterWrite(n, func() *blackbox.Process { return c.start(args...) }); !killed {
				require.Greater(t, n, 10)
				break
			}
			c.run(args...).OK("pod-to-pod      4 passed")
			c.requireNoProbes()
			c.requireNoLease()
		}
	}
}

func TestRollVerifies(t *testing.T) {
	c := setUp(t, "kubespray", lab.Nodes(4)...)
	c.behave(lab.Behavior{Waiting: "ImagePullBackOff"})
	c.refuses("--all --verify", "nothing was restarted, because --verify cannot work", "ImagePullBackOff")
	c.requireNoProbes()

	// node-2 reaches only itself.
	c.simulateNetwork(func(test string) bool {
		return strings.HasPrefix(test, "node-2 ") && !strings.HasSuffix(test, " node-2")
	})
	deletions := c.recordDeletions(nil)
	result := c.roll(1, "--all", "--verify")
	assert.Equal(t, []string{"node-1"}, doneNodes(result))
	assert.Equal(t, []string{"node-3", "node-4"}, result.Untouched)
	require.Len(t, result.Failed, 1)
	assert.Contains(t, result.Failed[0].Reason, "reaches no pod on node-1, node-3")
	c.requireNoProbes()
	assert.Len(t, c.roll(1, "--all", "--verify").Failed, 1, "a resumed roll verifies the node again")

	c.simulateNetwork(nil)
	c.roll(0, "--all", "--verify")
	assert.Equal(t, []string{"node-1", "node-2", "node-3", "node-4"}, nodesOf(deletions()))
	c.requireNoProbes()
}
