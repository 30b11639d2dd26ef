package cephfs_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/blackbox"
	fixtures "github.com/kubestead/kubestead/test/fixtures/cephfs"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

// killAfterEachWrite takes each round's arguments and the check of its end state from setUp.
func (s *site) killAfterEachWrite(atLeast int, setUp func(round int) (args []string, check func())) {
	s.t.Helper()
	proxy.KillAfterEachWrite(s.t, atLeast, func(round int) proxy.Round {
		args, check := setUp(round)
		return proxy.Round{Proxy: s.proxy, Start: func() *blackbox.Process { return s.start(args...) }, Check: check}
	})
}

// busyClaim is a claim on an in-tree volume, in use by a Deployment of the same name.
func (s *site) busyClaim(name string) fixtures.Legacy {
	old := fixtures.NewLegacy("shop", name)
	fixtures.Create(s.t, s.Client, old)
	s.deploy("shop", name, 2, fixtures.PodSpec("app", name))
	return old
}

func TestMigrateKilledAfterEachWrite(t *testing.T) {
	s := installedSite(t)
	s.forbidPurges()
	var claims []fixtures.Legacy
	s.killAfterEachWrite(15, func(round int) ([]string, func()) {
		old := s.busyClaim(fmt.Sprint("data-", round))
		claims = append(claims, old)
		return []string{"migrate", "--all", "--yes", "--scale-down"}, func() {
			s.requireMigrated(old)
			s.requireNoProbes()
			require.EqualValues(t, 2, s.replicas("shop", old.Claim.Name))
		}
	})
	for _, old := range claims {
		s.requireMigrated(old)
	}

	s.killAfterEachWrite(8, func(round int) ([]string, func()) {
		old := claims[round-1]
		return []string{"migrate", "--pvc", "shop/" + old.Claim.Name, "--rollback", "--yes", "--scale-down"}, func() {
			s.Eventually(t, "the static volume is gone", func() bool { return len(s.volumes()) == 2*len(claims)-round })
			s.requireOnOldVolume(old)
			require.EqualValues(t, 2, s.replicas("shop", old.Claim.Name))
			require.Len(t, s.secretNames(driver.SecretLabel+"="+driver.ForVolume), len(claims)-round)
		}
	})
}

func TestAKilledMigrationCanBeRolledBackInstead(t *testing.T) {
	s := installedSite(t)
	s.forbidPurges()
	for round, killed := 1, true; killed; round++ {
		old := s.busyClaim(fmt.Sprint("data-", round))
		args := []string{"migrate", "--pvc", "shop/" + old.Claim.Name, "--yes", "--scale-down", "--skip-preflight"}
		_, killed = s.proxy.KillAfterWrite(round, func() *blackbox.Process { return s.start(args...) })
		s.run(append(args, "--rollback")...).OK()
		s.requireOnOldVolume(old)
		require.EqualValues(t, 2, s.replicas("shop", old.Claim.Name))
	}
}

func TestImportKilledAfterEachWrite(t *testing.T) {
	s := installedSite(t)
	s.killAfterEachWrite(10, func(round int) ([]string, func()) {
		name := fmt.Sprint("web-", round)
		return []string{"import", "--path", "/" + name, "--pvc", "default/" + name, "--keyring", "k8s.keyring"}, func() {
			source := s.volume(s.claim("default", name).Spec.VolumeName).Spec.CSI
			require.Equal(t, "/"+name, source.VolumeAttributes["rootPath"])
			require.Equal(t, driverKey, string(s.secret(source.NodeStageSecretRef.Name).Data["userKey"]))
			require.Len(t, s.volumes(), round)
			s.requireNoProbes()
		}
	})
}

func TestCheckKilledAfterEachWrite(t *testing.T) {
	s := installedSite(t, "--reclaim-policy", "Retain")
	s.simulateProvisioner("")
	s.killAfterEachWrite(8, func(int) ([]string, func()) { return []string{"check"}, s.requireNoProbes })
}

func TestInstallAndUninstallKilledAfterEachWrite(t *testing.T) {
	s := newSite(t, lab.Node(1))
	install, uninstall := installArgs("--set", "controller.replicas=1"), []string{"uninstall", "--yes"}
	for round, killed := 1, true; killed; round++ {
		_, killed = s.proxy.KillAfterWrite(round, func() *blackbox.Process { return s.start(install...) })
		s.run(install...).OK("revision 1")
		require.Equal(t, []string{"cephfs-user", "sh.helm.release.v1.cephfs.v1"}, s.secretNames(""))
		require.Equal(t, "deployed", s.secret("sh.helm.release.v1.cephfs.v1").Labels["status"])
		s.requireNoProbes()

		_, alsoKilled := s.proxy.KillAfterWrite(round, func() *blackbox.Process { return s.start(uninstall...) })
		s.run(uninstall...).OK()
		require.Empty(t, s.secretNames(""))
		require.Empty(t, s.pods(namespace, ""))
		classes, err := s.Client.StorageV1().StorageClasses().List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		require.Empty(t, classes.Items)
		killed = killed || alsoKilled
	}
}

func TestUpgradeKilledAfterEachWrite(t *testing.T) {
	s := installedSite(t, "--mounter", "fuse", "--set", "controller.replicas=1")
	s.killAfterEachWrite(12, func(round int) ([]string, func()) {
		word := fmt.Sprint("round", round)
		keyring := s.user.WriteFile("new.keyring", fixtures.Keyring("k8s", fixtures.Key(word)))
		return []string{"upgrade", "--yes", "--keyring", keyring, "--pool", word, "--set", "node.extraArgs={--clustername=" + word + "}"}, func() {
			require.Equal(t, fixtures.Key(word), string(s.secret("cephfs-csi-user").Data["userKey"]))
			require.Equal(t, word, get(t, s.Client.StorageV1().StorageClasses().Get, "cephfs-csi").Parameters["pool"])
			require.Equal(t, []string{fmt.Sprint("sh.helm.release.v1.cephfs.v", round+1)}, s.secretNames("status=deployed"))
			plugins := s.pods(namespace, driver.Selector("node"))
			require.Len(t, plugins, 2)
			for _, pod := range plugins {
				require.Contains(t, pod.Spec.Containers[0].Args, "--clustername="+word)
			}
			s.requireNoProbes()
		}
	})
}

func TestRetirementKilledAfterEachWrite(t *testing.T) {
	s := installedSite(t)
	s.killAfterEachWrite(8, func(int) ([]string, func()) {
		s.run("upgrade", "--yes", "--set", "storageClasses.cephfs=null").OK()
		s.Apply(t, fixtures.Provisioner(fixtures.Monitor, fixtures.Key("admin")))
		return []string{"migrate", "--all", "--yes", "--retire-provisioner"}, s.requireRetired
	})
}

func TestEveryCommandGetsThroughAFlakyServer(t *testing.T) {
	s := newSite(t)
	s.forbidPurges()
	s.Apply(t, fixtures.Provisioner(fixtures.Monitor, fixtures.Key("admin")))
	busy, idle := s.busyClaim("busy"), fixtures.NewLegacy("shop", "idle")
	fixtures.Create(t, s.Client, idle)
	s.proxy.SetFaults(proxy.Flaky(4))

	s.run("install", "--from-legacy", "--fs-name", "myfs", "--mounter", "fuse").OK()
	s.run("upgrade", "--keyring", "k8s.keyring", "--set", "logLevel=1", "--yes").OK("was restarted on node-1, node-2")
	s.run("migrate", "--all", "--yes", "--scale-down", "--retire-provisioner").OK()
	s.requireMigrated(busy)
	s.requireMigrated(idle)
	s.requireRetired()
	s.run("import", "--path", "/web", "--pvc", "shop/web").OK()
	s.run("migrate", "--all", "--yes", "--scale-down", "--rollback").OK()
	s.requireOnOldVolume(busy)
	assert.EqualValues(t, 2, s.replicas("shop", "busy"))
	s.requireNoProbes()
	s.run("uninstall", "--yes", "--force").OK()
}

func TestNoCommandHangsPastItsTimeout(t *testing.T) {
	s := installedSite(t)
	fixtures.Create(t, s.Client, fixtures.NewLegacy("shop", "data"))
	s.proxy.SetFaults(func(request proxy.Request) proxy.Fault { return proxy.Fault{Hang: request.Write} })
	var runs []*blackbox.Process
	for _, args := range changingCommands() {
		runs = append(runs, s.start(append(args, "--timeout=2s")...))
	}
	for _, run := range runs {
		run.Wait().Exits(1, "timed out after 2s")
	}
}

func changingCommands() [][]string {
	return [][]string{
		installArgs("--storage-class", "second", "--yes"), {"upgrade", "--monitors", "mon2", "--yes"}, {"uninstall", "--yes"},
		{"migrate", "--all", "--yes", "--scale-down"}, {"import", "--path", "/web", "--pvc", "shop/web"}, {"check"},
	}
}

func TestAnAccountIsToldWhichRightsItLacks(t *testing.T) {
	s := installedSite(t)
	s.busyClaim("data")
	var reader []kube.Right
	for _, verb := range []string{"get", "list", "watch"} {
		reader = append(reader, kube.Right{Verb: verb, Group: "*", Resource: "*"})
	}
	home := s.user.Home
	for lacking, rights := range map[string][]kube.Right{"list ": nil, "create leases.coordination.k8s.io in namespace ceph-csi": reader} {
		s.proxy = proxy.New(t, s.Account(t, rights...))
		s.user = s.proxy.User(t)
		s.user.Home = home
		for _, args := range changingCommands() {
			s.quietly(args...).Exits(1, "this account lacks rights", lacking)
		}
	}
}

// The rights that the command asks for must be enough.
func TestMigrateWithTheLeastRights(t *testing.T) {
	s := installedSite(t)
	old := s.busyClaim("data")
	var granted []kube.Right
	for attempt := 0; ; attempt++ {
		require.Less(t, attempt, 4)
		result := blackbox.NewUser(t, s.Account(t, granted...)).Run(plugin, "migrate", "--all", "--yes", "--scale-down", "--timeout=1m")
		if !strings.Contains(result.Stderr, "lacks rights") {
			result.OK()
			break
		}
		s.requireOnOldVolume(old)
		for line := range strings.Lines(result.Stderr) {
			if words := strings.Fields(line); strings.HasPrefix(line, "  ") {
				granted = append(granted, kube.Rights("", words[1], words[0])...)
			}
		}
	}
	s.requireMigrated(old)
}

func TestANodeDeletedDuringTheRestarts(t *testing.T) {
	s := installedSite(t, "--mounter", "fuse")
	s.before(http.MethodDelete, "/pods/", func() {
		assert.NoError(t, s.Client.CoreV1().Nodes().Delete(t.Context(), "node-1", metav1.DeleteOptions{}))
	})
	s.run("upgrade", "--yes", "--set", "logLevel=1").OK("registered on 1 node")
	assert.Equal(t, appsv1.OnDeleteDaemonSetStrategyType, s.nodePlugin().Spec.UpdateStrategy.Type)
}
