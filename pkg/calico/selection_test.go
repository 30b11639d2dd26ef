package calico

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func nodeWith(name string, addresses ...string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}}
	for _, address := range addresses {
		node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Address: address})
	}
	return node
}

func TestFindNode(t *testing.T) {
	index := NewNodeIndex([]*corev1.Node{
		nodeWith("a", "10.0.0.1", "fd00::1"), nodeWith("a.one.example", "110.0.0.1"), nodeWith("b.one.example", "10.0.0.11"),
		nodeWith("c.one.example"), nodeWith("c.two.example"), nodeWith("i-0abc", "Host-7.Internal"), nodeWith("10.0.0.9"),
	})
	for given, want := range map[string]string{
		"A": "a", "a.one.example.": "a.one.example", "a.other.example": "a", " b ": "b.one.example", "host-7": "i-0abc",
		"10.0.0.1": "a", "10.0.0.1/24": "a", "::ffff:10.0.0.1": "a", "[FD00:0::1]": "a", "10.0.0.9": "10.0.0.9",
	} {
		node, err := index.Find(given)
		require.NoError(t, err, given)
		assert.Equal(t, want, node.Name, given)
	}
	for given, want := range map[string]string{"c": "fits several", "b.two.example": "no node", "0.0.0.1": "no node", "10": "no node", "": "no node"} {
		_, err := index.Find(given)
		assert.ErrorContains(t, err, want, given)
	}
}

func TestSampleIsDistinctAndCoversEachZone(t *testing.T) {
	var nodes []*corev1.Node
	for i := range 40 {
		nodes = append(nodes, nodeWith(fmt.Sprintf("%d-%d", i*i%7, i)))
		nodes[i].Labels[corev1.LabelTopologyZone] = fmt.Sprint(i * i % 7)
	}
	for size := range 45 {
		names, zones := map[string]bool{}, map[byte]bool{}
		for _, name := range Sample(nodes, size) {
			names[name], zones[name[0]] = true, true
		}
		assert.Len(t, names, min(size, 40))
		assert.Len(t, zones, min(size, 4))
	}
}
