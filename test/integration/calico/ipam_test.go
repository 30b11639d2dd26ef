package calico_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kubestead/kubestead/pkg/calico/ipam"
	"github.com/kubestead/kubestead/test/lab"
)

// blockManifest is an IPAMBlock whose first addresses have these holders.
func blockManifest(cidr, node string, holders ...string) string {
	var slots []string
	for i := range holders {
		slots = append(slots, fmt.Sprint(i))
	}
	return fmt.Sprintf("apiVersion: crd.projectcalico.org/v1\nkind: IPAMBlock\nmetadata: {name: %s}\n"+
		"spec: {cidr: %s, affinity: 'host:%s', strictAffinity: false, unallocated: [], allocations: [%s], attributes: [%s]}\n",
		strings.NewReplacer(".", "-", "/", "-").Replace(cidr), cidr, node, strings.Join(append(slots, "null"), ", "), strings.Join(holders, ", "))
}

func TestIPAM(t *testing.T) {
	c := setUp(t, "manifest", lab.Nodes(2)...)
	c.behave(lab.Behavior{Manual: true})
	c.Apply(t, "{apiVersion: v1, kind: Pod, metadata: {name: live, namespace: default}, spec: {nodeName: node-1, containers: [{name: a, image: a}]}}")
	c.Kubectl(t, "patch", "pod", "live", "--subresource=status", "-p", `{"status":{"podIP":"10.244.0.1","podIPs":[{"ip":"10.244.0.1"}]}}`)
	holder := func(node, pod string, age time.Duration) string {
		return fmt.Sprintf("{secondary: {node: %s, namespace: default, pod: %s, timestamp: %q}}", node, pod, time.Now().Add(-age).UTC())
	}
	c.Apply(t, blockManifest("10.244.0.0/26", "node-1",
		"{secondary: {node: node-1, type: ipipTunnelAddress}}", holder("node-1", "live", time.Hour), holder("node-1", "live", time.Hour),
		holder("node-2", "gone", time.Hour), holder("node-1", "new", time.Minute),
	)+"---\n"+blockManifest("10.244.0.64/26", "old", "{secondary: {node: old, type: ipipTunnelAddress}}"))

	var result ipam.Report
	c.run("ipam", "-o", "json").OK().JSON(&result)
	assert.Equal(t, []*ipam.NodeUse{{Node: "node-1", Blocks: 1, Used: 4}, {Node: "node-2", Used: 1, Borrowed: 1}, {Node: "old", Blocks: 1, Used: 1, Gone: true}}, result.Nodes)
	assert.Len(t, result.Leaks, 3)
	c.run("ipam").OK("6 of 65536 (0%)  1022 of 1024", "10.244.0.2   node-1  default/live  the pod has another address",
		"10.244.0.3   node-2  default/gone  the pod is gone", "10.244.0.64  old     -             the node is gone", "deleted nodes still hold blocks: old")
	assert.Empty(t, c.proxy.Writes())
}

func TestWithoutCalicosIPAM(t *testing.T) {
	c := setUp(t, "canal", lab.Node(1))
	c.run("ipam").Exits(1, "podCIDR")
	c.run("status", "--bgp").OK("(canal)", "there are no BGP peers")
}
