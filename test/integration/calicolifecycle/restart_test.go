package calicolifecycle

import (
	"testing"

	"github.com/stretchr/testify/require"

	fixtures "github.com/kubestead/kubestead/test/fixtures/calico"
)

func TestAdoptUninstallAndInstallFinishAcrossAnAPIServerRestart(t *testing.T) {
	s := running(t, 2, fixtures.Read(t, "manifest"))
	finish := func(args ...string) { s.proxy.FinishAcross(func() { s.RestartAPIServer(t) }, 5, s.start(args...)) }

	before := s.uids()
	finish("adopt")
	s.awaitRest()
	require.Equal(t, before, s.uids())
	s.idles("adopt")

	finish("uninstall", "--yes")
	require.Empty(t, s.state())

	finish("install")
	s.idles("install")
}
