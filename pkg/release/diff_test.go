package release

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestADiffHidesCredentialsInAConfigMap(t *testing.T) {
	configMap := func(mtu, password string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{
			"client.pem": "-----BEGIN EC PRIVATE KEY----- planted", "etcd_password": password, "mtu": mtu,
		}}}
	}
	planned := configMap("1400", "planted-new")
	s := &step{object: Object{Unstructured: planned}, live: configMap("1500", "planted-old")}
	require.NoError(t, s.describe(planned))
	assert.NotContains(t, s.Diff, "planted")
	for _, line := range []string{"   client.pem: (hidden)\n", "+  etcd_password: (hidden, new)\n", "+  mtu: \"1400\"\n"} {
		assert.Contains(t, s.Diff, line)
	}
}
