package calico_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubestead/kubestead/test/lab"
)

// This test comes last, because the controllers are slow to catch up with a restarted API server.
func TestRollOutlastsDroppedWatchesAndAnAPIServerRestart(t *testing.T) {
	c := setUp(t, "kubespray", lab.Nodes(2)...)
	c.behave(lab.Behavior{NeverReady: true}, "node-2")
	before := c.uids()
	process := c.start("roll", "--all", "--yes")
	c.await(process, "the last replacement runs", func() bool {
		pod := c.pods()["node-2"]
		return pod != nil && pod.UID != before["node-2"] && len(pod.Status.ContainerStatuses) > 0
	})
	replacements := c.uids()
	c.proxy.DropWatches()
	c.RestartAPIServer(t)
	c.SetBehavior(nil)
	// The restart may outlast the Lease, and a starting server may refuse requests. Stopping is then right, if the roll resumes.
	if result := process.Wait(); result.Code != 0 {
		result.Exits(1, "error: ")
		c.run("roll", "--all", "--yes").OK("Resuming")
	}
	assert.Equal(t, replacements, c.uids())
	assert.Empty(t, c.journals())
}
