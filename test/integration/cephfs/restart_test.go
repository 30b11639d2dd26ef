package cephfs_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubestead/kubestead/test/blackbox"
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

func TestTheOtherCommandsFinishAcrossARestartOfTheAPIServer(t *testing.T) {
	s := newSite(t)
	finish := func(args ...string) {
		s.proxy.FinishAcross(func() { s.RestartAPIServer(t) }, 5, func() *blackbox.Process { return s.start(args...) })
		s.requireNoProbes()
	}
	finish(installArgs()...)
	finish("upgrade", "--yes", "--pool", "second")
	assert.Equal(t, "second", get(t, s.Client.StorageV1().StorageClasses().Get, "cephfs").Parameters["pool"])
	finish("import", "--path", "/web", "--pvc", "default/web")
	assert.Equal(t, "/web", s.volume(s.claim("default", "web").Spec.VolumeName).Spec.CSI.VolumeAttributes["rootPath"])
	finish("uninstall", "--yes", "--force")
	assert.Empty(t, s.secretNames("owner=helm"))
	assert.Len(t, s.volumes(), 1)
}
