// Package helmsetup tests the commands of `kubectl helm-setup` that work on a cluster.
package helmsetup

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
)

const plugin = "kubectl-helm-setup"

var helms = []string{"helm3", "helm4"}

func TestMain(m *testing.M) { lab.Main(m) }

// testdata returns an absolute path, since programs run in a temporary home.
func testdata(name string) string {
	return filepath.Join(blackbox.Root(), "test", "integration", "helmsetup", "testdata", name)
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}
