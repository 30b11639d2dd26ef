package lifecycle

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/release"
)

func TestWhichChangesAnUpgradeRefuses(t *testing.T) {
	pools := []calico.Pool{
		{CIDR: netip.MustParsePrefix("10.244.0.0/16"), BlockSize: 26, NATOutgoing: true, IPIPMode: calico.Never, VXLANMode: "Always"},
		{CIDR: netip.MustParsePrefix("10.99.0.0/16"), BlockSize: 26, NATOutgoing: true, IPIPMode: "Always", VXLANMode: calico.Never},
	}
	const etcd = "datastore=etcd,etcd.endpoints={https://a:2379}"
	for _, c := range []struct{ from, change, refusal string }{
		{"", "mtu=1400,ipv4.detection=first-found,typha.enabled=true,version=v3.32.0", ""},
		{"", etcd, "datastore migrate"},
		{etcd, "etcd.endpoints={https://a:2379,https://b:2379}", ""},
		{etcd, "etcd.endpoints={https://b:2379}", "no member in common"},
		{"", "encapsulation=IPIP", "no IPPool uses IPIP"},
		{"", "encapsulation=VXLANCrossSubnet", "no IPPool uses VXLANCrossSubnet"},
		{"", "ipv4.cidr=10.1.0.0/16", "Calico would ignore them"},
		{"", "ipv4.blockSize=24", "Calico would ignore them"},
		{"", "ipv4.natOutgoing=false", "Calico would ignore them"},
		{"", "ipv6.enabled=true,ipv6.cidr=fd00::/56", "Calico would ignore them"},
		{"", "ipv4.enabled=false", "turning ipv4 off"},
		{"", "ipv4.cidr=10.99.0.0/16,encapsulation=IPIP", ""},
		{"backend=bird", "backend=auto", "nothing to program them"},
		{"", "node.env.CALICO_IPV4POOL_IPIP=Always", "CALICO_IPV4POOL_IPIP decides"},
		{"", "node.unsetEnv={DATASTORE_TYPE}", "DATASTORE_TYPE decides"},
		{"", "config.calico_backend=none", "calico_backend decides"},
		{"node.env.FELIX_VXLANPORT=8472", "node.env.FELIX_LOGSEVERITYSCREEN=Debug", ""},
		{"version=v3.33.1", "version=v3.32.1", "a release before v3.33.1"},
		{"version=v3.14.2", "version=v3.32.1", "too old"},
		{"version=v3.31.7,images.cni.digest=sha256:ab", "version=v3.32.1", "images.cni.digest would keep"},
	} {
		effective := func(settings ...string) *chart.Values {
			values, err := Input{Sources: release.Sources{Set: append([]string{"ipv4.cidr=10.244.0.0/16"}, settings...)}}.Over(nil)
			require.NoError(t, err)
			typed, err := chart.Effective(values)
			require.NoError(t, err)
			return typed
		}
		if err := refuseBreakingChange(effective(c.from), effective(c.from, c.change), pools); c.refusal == "" {
			require.NoError(t, err, c.change)
		} else {
			require.ErrorContains(t, err, c.refusal, c.change)
		}
	}
}

func TestTyphaIsSizedByTheCluster(t *testing.T) {
	enabled := release.Values{"typha": release.Values{"enabled": true}}
	for nodes, replicas := range map[int]int32{0: 1, 2: 1, 3: 2, 4: 2, 5: 3, 400: 4, 5000: 27} {
		values, err := chart.Effective(withTyphaSized(enabled, nodes))
		require.NoError(t, err)
		require.Equal(t, replicas, values.Typha.Replicas, "%d nodes", nodes)
	}
}
