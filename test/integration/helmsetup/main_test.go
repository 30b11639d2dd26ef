// Package helmsetup tests the commands of `kubectl helm-setup` that work on a cluster.
package helmsetup

import (
	"path/filepath"
	"testing"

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
