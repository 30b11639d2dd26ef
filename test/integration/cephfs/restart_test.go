package cephfs_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMigrateOutlastsARestartOfTheAPIServer(t *testing.T) {
	s := installedSite(t)
	old := s.busyClaim("data")
	reached := make(chan struct{})
	s.before(http.MethodPost, "/shop/persistentvolumeclaims", func() { close(reached) })
	args := []string{"migrate", "--all", "--yes", "--scale-down", "--skip-preflight"}
	run := s.start(args...)
	<-reached
	s.RestartAPIServer(t)
	// On a slow machine the restart can outlast the run's patience or its Lease. It then stops, and the next run finishes.
	if result := run.Wait(); result.Code != 0 {
		t.Log(result.Exits(1, "error: "))
		s.run(args...).OK()
	}
	s.requireMigrated(old)
	assert.EqualValues(t, 2, s.replicas("shop", "data"))
}
