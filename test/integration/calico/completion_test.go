package calico_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/blackbox"
)

func TestAKilledCompletionIsFinishedByARerun(t *testing.T) {
	dir := t.TempDir()
	user := blackbox.NewUser(t, "").With("PATH=" + filepath.Join(blackbox.Root(), "bin"))
	hook := filepath.Join(dir, "kubectl_complete-calico")
	rerun := func() {
		user.Run(plugin, "completion", "--dir", dir).OK()
		user.Run(hook, "ro").OK("roll")
	}
	user.Start(plugin, "completion", "--dir", dir).KillAfterChanges(1, dir)
	rerun()
	// A kill between the two steps of its one write leaves the file empty.
	require.NoError(t, os.Truncate(hook, 0))
	rerun()
}
