package ctlconfig

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubestead/kubestead/pkg/kube"
)

func TestRedactedHidesPasswordsInEndpoints(t *testing.T) {
	spec := Spec{Endpoints: "https://me:planted@a:2379,me:planted@b,https://c:2379", Password: "planted", Key: "planted"}
	assert.NotContains(t, string(spec.Redacted().Document()), "planted")
	assert.Contains(t, spec.Redacted().Endpoints, "https://c:2379")
}

func TestAContextSpreadOverFilesNamesThemInOrder(t *testing.T) {
	var paths []string
	for _, content := range []string{
		"clusters: [{name: c, cluster: {server: 'https://api.invalid'}}]", "users: [{name: unused}]", "contexts: [{name: x, context: {cluster: c}}]",
	} {
		paths = append(paths, filepath.Join(t.TempDir(), "config"))
		require.NoError(t, os.WriteFile(paths[len(paths)-1], []byte(content), 0o600))
	}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(&clientcmd.ClientConfigLoadingRules{Precedence: paths}, &clientcmd.ConfigOverrides{})
	spec, err := forKubernetes(loader, &kube.Client{Context: "x", Config: &rest.Config{Host: "https://api.invalid"}})
	require.NoError(t, err)
	assert.Equal(t, []string{paths[0], paths[2]}, filepath.SplitList(spec.Kubeconfig))

	_, err = forKubernetes(loader, &kube.Client{Context: "x", Config: &rest.Config{Host: "https://other.invalid"}})
	assert.ErrorContains(t, err, "names this server")
}
