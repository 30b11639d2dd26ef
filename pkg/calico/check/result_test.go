package check

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/calico/probe"
)

func TestAFaultInOneFamilyIsNamedAndProvesNoPolicy(t *testing.T) {
	ip := netip.MustParseAddr
	dualStack := &trial{nodes: []string{"a", "b"}, servers: []probe.Server{
		{Node: "a", Addresses: []netip.Addr{ip("10.0.0.1"), ip("fd00::1")}}, {Node: "b", Addresses: []netip.Addr{ip("10.0.0.2"), ip("fd00::2")}},
	}}
	for from := range dualStack.nodes {
		passed := map[probe.Test]bool{}
		for _, test := range dualStack.testsFrom(from) {
			passed[test] = from != 0 || test != probe.Reach(ip("fd00::2"))
		}
		dualStack.passed = append(dualStack.passed, passed)
	}
	result := &Result{}
	dualStack.judge(result)

	require.Len(t, result.Findings, 1)
	assert.Equal(t, "a -> b (IPv6)", result.Findings[0].Object)
	assert.Equal(t, Link{From: "a", To: "b"}, result.Matrix[1])
	assert.Equal(t, Summary{Name: "deny-policy", Passed: 3}, result.Tests[4])
}
