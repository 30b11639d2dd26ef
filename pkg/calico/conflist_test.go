package calico

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var conflists = map[string]Datastore{
	`{"plugins": [{"type": "calico", "datastore_type": "kubernetes", "mtu": __CNI_MTU__}]}`:          Kubernetes,
	`{"plugins": [{"type": "tuning", "ipam": 1}, {"type": "calico", "etcd_endpoints": "__ETCD__"}]}`: Etcd,
	`{"plugins": [{"type": "other", "etcd_endpoints": "a"}, {"type": "calico"}]}`:                    Kubernetes,
	`{"plugins": [{"type": "calico", "etcd_discovery_srv": "example"}]}`:                             Etcd,
	`{"plugins": [{"type": "calico", "datastore_type": "kubernetes", "etcd_endpoints": "a"}]}`:       Kubernetes,
	`{"type": "calico", "etcd_endpoints": "a \" __B__"}`:                                             Etcd,
	"{\n\u00a0 \"type\":\u00a0\"calico\",\n\u00a0 \"etcd_endpoints\":\u00a0\"a\"\n}":                 Etcd,
}

func TestParseConflist(t *testing.T) {
	for text, want := range conflists {
		plugin, err := ParseConflist(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, plugin.Datastore(), text)
	}
	for text, want := range map[string]string{
		"":                                   "line 1 is not valid JSON",
		"{\n\"plugins\": [],\n}":             "line 3 is not valid JSON",
		`[]`:                                 "not a CNI configuration",
		`{"plugins": [{"type": "flannel"}]}`: "only flannel",
		`{"type": "calico", "etcd_endpoints": ["a"]}`: `"etcd_endpoints" must not be a JSON array`,
	} {
		_, err := ParseConflist(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func FuzzParseConflist(f *testing.F) {
	for text := range conflists {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if plugin, err := ParseConflist(text); err == nil {
			assert.Equal(t, "calico", plugin.Type)
		}
	})
}
