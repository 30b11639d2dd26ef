package release_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

func TestKilledAfterEachWrite(t *testing.T) {
	for name, run := range map[string]struct {
		before, args, history []string
	}{
		"install":   {nil, []string{"install"}, []string{"1 deployed"}},
		"upgrade":   {[]string{"--set", "extra=true"}, []string{"install", "--set", "image=web:2,pool=second", "--recreate=StorageClass"}, []string{"1 superseded", "2 deployed"}},
		"uninstall": {[]string{"--set", "extra=true"}, []string{"uninstall"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			proxy.KillAfterEachWrite(t, 5, func(int) proxy.Round {
				s := newSite(t)
				if run.before != nil {
					s.install(run.before...).OK()
				}
				start := func() *blackbox.Process { return s.user.Start(sample, run.args...) }
				return proxy.Round{Proxy: s.proxy, Start: start, Check: func() {
					require.Equal(t, run.history, s.history())
					require.False(t, s.hasConfigMap("extra"))
					start().Wait().OK("Nothing to do")
				}}
			})
		})
	}
}

func TestFlakyServer(t *testing.T) {
	for seed := range uint64(4) {
		s := newSite(t)
		s.proxy.SetFaults(proxy.Flaky(seed))
		s.install("--set", "extra=true").OK()
		s.install("--set", "image=web:2,pool=second", "--recreate=StorageClass").OK()
		assert.Equal(t, []string{"1 superseded", "2 deployed"}, s.history())
		assert.EqualValues(t, 2, s.daemonSet().Status.UpdatedNumberScheduled)
		s.user.Run(sample, "uninstall").OK()
		assert.Empty(t, s.history())
	}
}

func TestSilentServerEndsAtTheTimeout(t *testing.T) {
	s := newSite(t)
	s.proxy.SetFaults(func(proxy.Request) proxy.Fault { return proxy.Fault{Hang: true} })
	s.install("--timeout=1s").Exits(1, "timed out after 1s")
}

// startStuck returns a run that waits for pods, until the lab's behavior is reset.
func (s site) startStuck() *blackbox.Process {
	s.withImage("web:1", lab.Behavior{NeverReady: true})
	process := s.user.Start(sample, "install")
	process.AwaitStderr("waiting for its pods")
	return process
}

func TestLiveRunIsNamedAndNotTrampled(t *testing.T) {
	s := newSite(t)
	first := s.startStuck()
	s.install("--set", "image=web:2").Exits(1, "another run holds Lease shop/kubestead-release-web", "sample install by tester")
	// Another machine cannot see the first run's process, and must tell by the Lease's renewals.
	s.user.With("TMPDIR="+t.TempDir()).Run(sample, "install").Exits(1, "another run holds Lease")
	assert.Equal(t, []string{"1 pending-install"}, s.history())
	s.SetBehavior(nil)
	first.Wait().OK()
}

func TestDeadRunOfAnotherMachineIsTakenOver(t *testing.T) {
	s := newSite(t)
	first := s.startStuck()
	first.Kill()
	first.Wait()
	s.Kubectl(t, "patch", "-n", "shop", "lease", "kubestead-release-web", "-p", `{"spec":{"renewTime":"2020-01-01T00:00:00.000000Z"}}`)
	s.user.With("TMPDIR="+t.TempDir()).Run(sample, "install", "--set", "image=web:2").OK("recovering")
	assert.Equal(t, []string{"1 failed", "2 deployed"}, s.history())
}

func TestCtrlCLeavesNothingPending(t *testing.T) {
	s := newSite(t)
	run := s.startStuck()
	run.Signal(os.Interrupt)
	run.Wait().Exits(1, "interrupted")
	assert.Equal(t, []string{"1 failed"}, s.history())
	assert.Empty(t, s.Kubectl(t, "get", "-n", "shop", "leases", "-o", "name"))
}

func TestHelmAtWorkIsLeftAlone(t *testing.T) {
	s := newSite(t)
	s.install().OK()
	s.withImage("web:2", lab.Behavior{NeverReady: true})
	s.user.Start("helm3", "upgrade", "web", chart, "-n", "shop", "--set", "image=web:2", "--wait")
	s.Eventually(t, "Helm has begun", func() bool { return s.container().Image == "web:2" })
	s.install().Exits(1, "revision 2 of release web is pending-upgrade", "may still be at work")
	assert.Equal(t, "web:2", s.container().Image)
}

func TestAPIServerRestart(t *testing.T) {
	s := newSite(t)
	s.user = s.user.With("KUBECONFIG=" + s.Kubeconfig)
	run := s.startStuck()
	s.RestartAPIServer(t)
	s.SetBehavior(nil)
	if result := run.Wait(); result.Code != 0 {
		// On a slow machine the outage can outlast the Lease, and stopping is then right.
		result.Exits(1, "could not be renewed")
		s.install().OK()
	}
	assert.EqualValues(t, 2, s.daemonSet().Status.NumberReady)
}

func TestMissingRightsAreListedBeforeAnyWrite(t *testing.T) {
	s := newSite(t)
	limited := proxy.New(t, s.Account(t, kube.Rights("", "secrets", "list", "get")...))
	s.user.With("KUBECONFIG="+limited.Kubeconfig).Run(sample, "install").Exits(1,
		"lacks rights", "create daemonsets.apps in namespace shop", "create storageclasses.storage.k8s.io", "create leases.coordination.k8s.io")
	assert.Empty(t, limited.Writes())
}
