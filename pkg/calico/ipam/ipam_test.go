package ipam

import (
	"encoding/json"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubestead/kubestead/pkg/calico"
)

func parseBlock(t *testing.T, spec string) *block {
	t.Helper()
	parsed := &block{}
	require.NoError(t, json.Unmarshal([]byte(spec), parsed))
	return parsed
}

func TestIPv6PoolsDoNotOverflow(t *testing.T) {
	usage := newUsage([]calico.Pool{{CIDR: netip.MustParsePrefix("fd00::/48"), BlockSize: 122}})
	usage.add(parseBlock(t, `{"cidr": "fd00::40/122", "affinity": "host:a", "allocations": [0, null, 0, 7], "attributes": [{}]}`))
	assert.Equal(t, 3, usage.Pools[0].Used)
	assert.Equal(t, "18889465931478580854783", usage.Pools[0].FreeBlocks.String())
	assert.Empty(t, usage.Findings())
}

func TestAPoolIsExhaustedOnlyWhenItsFamilyIs(t *testing.T) {
	full := calico.Pool{CIDR: netip.MustParsePrefix("10.0.0.0/31"), BlockSize: 31}
	for other, want := range map[string]string{"10.1.0.0/16": "pool-near-exhaustion", "fd00::/16": "pool-exhausted"} {
		usage := newUsage([]calico.Pool{full, {CIDR: netip.MustParsePrefix(other), BlockSize: 26}})
		usage.add(parseBlock(t, `{"cidr": "10.0.0.0/31", "allocations": [0, 0], "attributes": [{}]}`))
		require.Len(t, usage.Findings(), 1)
		assert.Equal(t, want, usage.Findings()[0].Code)
	}
}

func TestWhatIsNoLeak(t *testing.T) {
	audit := newAudit(time.Now())
	audit.addBlock(parseBlock(t, `{"cidr": "10.0.0.0/26", "allocations": [0, 1, 2, 3, 4, 5], "attributes": [
		{"handle_id": "windows-reserved-ipam-handle", "secondary": {"node": "gone"}},
		{"secondary": {"service": "balancer", "namespace": "n"}},
		{"secondary": {"vmi-name": "machine", "pod": "stopped", "namespace": "n"}},
		{"secondary": {"pod": "starting", "namespace": "n"}},
		{"secondary": {"pod": "multus", "namespace": "n"}},
		{"secondary": {"pod": "job", "namespace": "n"}}]}`))
	pod := func(name string, status corev1.PodStatus) *corev1.Pod {
		return &corev1.Pod{Status: status, ObjectMeta: metav1.ObjectMeta{
			Namespace: "n", Name: name, Annotations: map[string]string{"k8s.v1.cni.cncf.io/network-status": `[{"ips": ["10.0.0.4"]}]`},
		}}
	}
	audit.addPod(pod("starting", corev1.PodStatus{}))
	audit.addPod(pod("multus", corev1.PodStatus{PodIPs: []corev1.PodIP{{IP: "10.5.0.1"}}}))
	audit.addPod(pod("job", corev1.PodStatus{Phase: corev1.PodSucceeded, PodIPs: []corev1.PodIP{{IP: "10.0.0.5"}}}))
	assert.Equal(t, []Leak{{Address: netip.MustParseAddr("10.0.0.5"), Pod: "n/job", Reason: "the pod has finished"}}, audit.leaks(sets.New[string]()))
}
