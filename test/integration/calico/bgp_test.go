package calico_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
)

// answerPeerRequests stands in for each calico-node, which answers in the request's status. It returns a count of the requests that exist.
func (c *cluster) answerPeerRequests() (count func() int) {
	t := c.t
	requests := c.Client.Dynamic.Resource(calico.CRDGroup.WithResource("caliconodestatuses"))
	asked, err := requests.Watch(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	t.Cleanup(asked.Stop)
	go func() {
		for event := range asked.ResultChan() {
			if request, ok := event.Object.(*unstructured.Unstructured); ok && event.Type == watch.Added {
				node, _, _ := unstructured.NestedString(request.Object, "spec", "node")
				state := map[bool]string{true: "Connect", false: "Established"}[node == "node-2"]
				_, _ = requests.Patch(t.Context(), request.GetName(), types.MergePatchType, fmt.Appendf(nil, `{"status":{"lastUpdated":"2026-01-01T00:00:00Z","bgp":{
					"numberEstablishedV4":1,"numberEstablishedV6":1,"numberNotEstablishedV4":0,"numberNotEstablishedV6":0,
					"peersV4":[{"peerIP":"198.18.0.99","type":"GlobalPeer","state":%q,"since":"09:00:00"}],
					"peersV6":[{"peerIP":"2001:db8::1","type":"NodeMesh","state":"Established"}]}}}`, state), metav1.PatchOptions{})
			}
		}
	}()
	return func() int {
		left, err := requests.List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		return len(left.Items)
	}
}

func TestStatusAsksForBGPPeers(t *testing.T) {
	c := setUp(t, "manifest", lab.Nodes(10)...)
	requests := c.answerPeerRequests()
	c.run("status", "--bgp", "--node", "node-1").OK("node-1  198.18.0.99  GlobalPeer  Established  09:00:00", "2001:db8::1")
	result := c.status(3, "--bgp")
	assert.Len(t, result.BGP, 8)
	assert.Equal(t, map[string]string{"bgp-peer-down": "node-2"}, objectsByCode(result.Findings))
	assert.Zero(t, requests())
}

func TestTheRequestOfAKilledStatusIsRemovedOnceNoRunCanBeWaitingOnIt(t *testing.T) {
	c := setUp(t, "manifest", lab.Node(1))
	requests := c.answerPeerRequests()
	_, killed := c.proxy.KillAfterWrite(1, func() *blackbox.Process { return c.start("status", "--bgp") })
	require.True(t, killed)
	c.run("status", "--bgp").OK("Established")
	require.Equal(t, 1, requests())
	for deadline := time.Now().Add(3 * time.Minute); requests() > 0; time.Sleep(2 * time.Second) {
		require.True(t, time.Now().Before(deadline), "the request is still there")
		c.run("status", "--bgp").OK("Established")
	}
}
