package derive

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/chart"
)

func TestSplitImage(t *testing.T) {
	for reference, want := range map[string]chart.Image{
		"quay.io/calico/node:v3.32.1":            {Registry: "quay.io", Repository: "calico/node", Tag: "v3.32.1"},
		"calico/node:v3.30.7":                    {Registry: "docker.io", Repository: "calico/node", Tag: "v3.30.7"},
		"mirror:5000/quay/calico/node@sha256:ab": {Registry: "mirror:5000/quay", Repository: "calico/node", Digest: "sha256:ab"},
		"localhost/net/calico-node:v1@sha256:ab": {Registry: "localhost", Repository: "net/calico-node", Tag: "v1", Digest: "sha256:ab"},
	} {
		require.Equal(t, want, splitImage(reference, chart.Image{Repository: "calico/node"}), reference)
	}
}

func TestMainPoolPrefersOneInUse(t *testing.T) {
	pools := []calico.Pool{
		{Name: "a", CIDR: netip.MustParsePrefix("10.1.0.0/16")},
		{Name: "default-ipv4-ippool", CIDR: netip.MustParsePrefix("10.2.0.0/16")},
	}
	require.Equal(t, "default-ipv4-ippool", MainPool(pools, false).Name)
	pools[1].Disabled = true
	require.Equal(t, "a", MainPool(pools, false).Name)
	require.Nil(t, MainPool(pools, true))
}
