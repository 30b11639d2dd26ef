package calico_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/calico/status"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
)

func (c *cluster) status(code int, args ...string) (result status.Status) {
	c.t.Helper()
	c.run(append([]string{"status", "-o", "json"}, args...)...).Exits(code).JSON(&result)
	return result
}

func TestStatusOfAHealthyCluster(t *testing.T) {
	c := setUp(t, "manifest", lab.Node(1), lab.Node(2), windowsNode(3))
	c.Apply(t, blockManifest("10.244.0.0/26", "node-1", `{secondary: {node: node-1, type: ipipTunnelAddress}}`))
	assert.Equal(t, `Calico v3.32.1 (manifest), DaemonSet kube-system/calico-node
Datastore:      kubernetes
Encapsulation:  IPIP (backend bird)
Nodes:          2 of 2 healthy, 0 outdated, 1 more outside this DaemonSet

WORKLOAD                 READY  CURRENT  VERSION
calico-node              2/2    2        v3.32.1
calico-kube-controllers  1/1    1        v3.32.1

POOL                 CIDR           ADDRESSES USED   FREE BLOCKS
default-ipv4-ippool  10.244.0.0/16  1 of 65536 (0%)  1023 of 1024

No problems found.
`, c.run("status").OK().Stdout)
	assert.Empty(t, c.proxy.Writes())
}

func TestStatusFindsEachTroubleAndFitsAScreen(t *testing.T) {
	nodes := lab.Nodes(30)
	for i, node := range nodes[:12] {
		node.Annotations["projectcalico.org/IPv4Address"] = fmt.Sprintf("172.16.0.%d/24", i+1)
	}
	c := setUp(t, "manifest", nodes...)
	c.patchDaemonSet(onDelete)
	c.patchDaemonSet(newImage)
	c.roll(0, "--node", "node-1")
	c.breakPod("node-2")
	c.setNetworkUnavailable("node-3", "True")
	c.Apply(t, "{apiVersion: crd.projectcalico.org/v1, kind: IPPool, metadata: {name: small}, spec: {cidr: 10.9.0.0/26}}\n---\n"+blockManifest("10.9.0.0/26", "node-1"))
	for node, age := range map[string]time.Duration{"node-4": -time.Minute, "node-5": time.Hour} {
		_, err := c.Client.CoreV1().Events("default").Create(t.Context(), &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Name: node}, InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: "default", Name: "app"},
			Reason: "FailedCreatePodSandBox", Source: corev1.EventSource{Host: node}, LastTimestamp: metav1.NewTime(time.Now().Add(-age)),
			Message: `plugin type="calico" failed (add): error getting ClusterInformation: connection is unauthorized: Unauthorized`,
		}, metav1.CreateOptions{})
		require.NoError(t, err)
	}

	result := c.status(3)
	assert.Equal(t, map[string]string{
		"calico-node-down": "node-2", "network-unavailable": "node-3", "cni-token-expired": "node-4", "pool-near-exhaustion": "IPPool small",
		"wrong-address": "node-1, node-10, node-11 and 9 more", "outdated-nodes": "node-10, node-11, node-12 and 26 more", "mixed-versions": "",
	}, objectsByCode(result.Findings))
	for _, finding := range result.Findings {
		assert.NotEmpty(t, finding.Fix, finding.Code)
	}
	assert.Equal(t, map[string]int{"v3.32.1": 29, "v3.32.2": 1}, result.Versions)
	assert.Len(t, result.Nodes.Outdated, 29)
	assert.Less(t, strings.Count(c.run("status").Stdout, "\n"), 30)
}

func TestStatusWaits(t *testing.T) {
	c := setUp(t, "manifest", lab.Nodes(2)...)
	c.behave(lab.Behavior{NeverReady: true})
	c.patchDaemonSet(newImage)
	waiting := c.start("status", "--wait")
	waiting.AwaitStderr("waiting for the pods of DaemonSet calico-node")
	c.run("status", "--wait", "--timeout", "3s").Exits(3, "the time ran out")
	c.SetBehavior(nil)
	waiting.Wait().OK("2 of 2 healthy, 0 outdated")
}

func TestStatusWaitsForTyphasEndpoint(t *testing.T) {
	c := setUp(t, "operator", lab.Nodes(2)...)
	selectPods := func(label string) {
		c.Kubectl(t, "-n", "calico-system", "set", "selector", "service", "calico-typha", "k8s-app="+label)
	}
	selectPods("nothing")
	c.Eventually(t, "Typha has no endpoint", func() bool { return c.run("status").Code == 3 })
	waiting := c.start("status", "--wait")
	waiting.AwaitStderr("Service calico-system/calico-typha: waiting for a ready endpoint")
	c.run("status", "--wait", "--timeout", "3s").Exits(3, "the time ran out while waiting for Service calico-system/calico-typha")

	withoutEndpoints := slices.Concat(kube.Rights("", "*", "get", "list", "watch"), kube.Rights("", "*.apps", "list", "watch"))
	blackbox.NewUser(t, c.Account(t, withoutEndpoints...)).Run(plugin, "status", "--wait").OK("may not list clusterinformations, endpointslices")

	selectPods("calico-typha")
	waiting.Wait().OK("No problems found")
}
