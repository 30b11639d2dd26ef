package cluster

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/lab/kubeadm"
)

// Node is a node whose methods fail the test instead of returning an error.
type Node struct{ kubeadm.Node }

// Run runs a command on the node as root and returns its standard output.
func (n Node) Run(t testing.TB, args ...string) string {
	t.Helper()
	out, err := n.Node.Run(step(t), args...)
	require.NoError(t, err)
	return out
}

// Shell is [Node.Run] for a shell script, which stops at its first failing command.
func (n Node) Shell(t testing.TB, script string) string {
	t.Helper()
	return n.Run(t, "sh", "-ec", script)
}

// ReadFile returns a file of the node. Symlinks resolve as they do on the node.
func (n Node) ReadFile(t testing.TB, path string) []byte {
	t.Helper()
	return []byte(n.Run(t, "cat", "--", path))
}

// WriteFile replaces a file of the node with one that root owns, and makes its folder if needed.
func (n Node) WriteFile(t testing.TB, path string, data []byte, mode fs.FileMode) {
	t.Helper()
	require.NoError(t, n.Node.WriteFile(step(t), path, data, mode))
}
