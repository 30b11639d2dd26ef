package cephfs_test

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
	fixtures "github.com/kubestead/kubestead/test/fixtures/cephfs"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

// before acts once, just before the first write with that method whose path holds the text.
func (s *site) before(method, path string, act func()) {
	var once sync.Once
	s.proxy.SetFaults(func(request proxy.Request) proxy.Fault {
		if request.Write && request.Method == method && strings.Contains(request.Path, path) {
			once.Do(act)
		}
		return proxy.Fault{}
	})
}

func TestMigrateAmongOtherActors(t *testing.T) {
	s := installedSite(t)
	s.forbidPurges()
	ctx, core := t.Context(), s.Client.CoreV1()
	newClaim := func(name string) (fixtures.Legacy, []string) {
		old := fixtures.NewLegacy("shop", name)
		fixtures.Create(t, s.Client, old)
		return old, []string{"migrate", "--pvc", "shop/" + name, "--yes", "--skip-preflight", "--scale-down"}
	}

	// Someone labels the claim after it was journaled.
	old, args := newClaim("edited")
	s.before(http.MethodDelete, "/persistentvolumeclaims/", func() {
		_, err := kube.Patch(ctx, core.PersistentVolumeClaims("shop").Patch, "edited", kube.Fields{"metadata": kube.Fields{"labels": kube.Fields{"late": "yes"}}})
		assert.NoError(t, err)
	})
	s.run(args...).OK()
	s.requireMigrated(old)
	assert.Equal(t, "yes", s.claim("shop", "edited").Labels["late"])

	// A controller makes the claim again, without its labels, before the plugin does.
	old, args = newClaim("raced")
	s.before(http.MethodPost, "/shop/persistentvolumeclaims", func() {
		bare := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "raced"}, Spec: old.Claim.Spec}
		assert.NoError(t, kube.Create(ctx, core.PersistentVolumeClaims("shop").Create, bare))
	})
	s.run(args...).OK()
	s.requireMigrated(old)

	// GitOps makes it again on the old volume.
	old, args = newClaim("pinned")
	s.before(http.MethodPost, "/shop/persistentvolumeclaims", func() {
		old.Claim.Spec.VolumeName = old.Volume.Name
		assert.NoError(t, kube.Create(ctx, core.PersistentVolumeClaims("shop").Create, old.Claim))
	})
	s.run(args...).Exits(1, "something else has made the claim again", "The data is safe")
	s.quietly(args...).Exits(1, "something else has made the claim again")
	s.Kubectl(t, "delete", "pvc", "-n", "shop", "pinned")
	s.run(args...).OK()
	s.requireMigrated(old)

	// GitOps puts the policy Delete back.
	old, args = newClaim("reverted")
	s.before(http.MethodPost, "/persistentvolumes", func() {
		_, err := kube.Patch(ctx, core.PersistentVolumes().Patch, old.Volume.Name, kube.Fields{"spec": kube.Fields{"persistentVolumeReclaimPolicy": "Delete"}})
		assert.NoError(t, err)
	})
	s.run(args...).Exits(1, "back to Delete")
	assert.Equal(t, old.Volume.Name, s.claim("shop", "reverted").Spec.VolumeName)
	s.run("status").Exits(3, "claim shop/reverted: it is still migrating")
	s.run(append(args, "--rollback")...).OK()
	s.requireOnOldVolume(old)

	// Ctrl-C comes while a pod is slow to stop.
	_, args = newClaim("slow")
	s.deploy("shop", "slow", 1, fixtures.PodSpec("app", "slow"))
	s.probesDo(func(*corev1.Pod) lab.Behavior { return lab.Behavior{Shutdown: time.Hour} })
	run := s.start(args...)
	s.Eventually(t, "the Deployment is scaled down", func() bool { return s.replicas("shop", "slow") == 0 })
	run.Signal(os.Interrupt)
	run.Wait().Exits(1, "interrupted", "scaled back to 1")
	assert.EqualValues(t, 1, s.replicas("shop", "slow"))
}

func TestTwoRunsAtOnce(t *testing.T) {
	s := newSite(t)
	fixtures.Create(t, s.Client, fixtures.NewLegacy("shop", "data"))
	direct := s.User(t)
	direct.Home = s.user.Home
	for _, run := range []struct {
		args         []string
		method, path string
	}{
		{installArgs("--storage-class", "cephfs-csi"), http.MethodPost, "/pods"},
		{[]string{"upgrade", "--monitors", fixtures.Monitor + ",mon2"}, http.MethodPost, "/pods"},
		{[]string{"migrate", "--all"}, http.MethodPost, "/pods"},
		{[]string{"import", "--path", "/web", "--pvc", "shop/web"}, http.MethodPost, "/pods"},
		{[]string{"uninstall", "--force"}, http.MethodPut, "/secrets"},
	} {
		args, reached, resume := append(run.args, "--yes"), make(chan struct{}), make(chan struct{})
		s.before(run.method, run.path, func() {
			close(reached)
			<-resume
		})
		first := s.start(args...)
		<-reached
		second := direct.Run(plugin, args...)
		close(resume)
		second.Exits(1, "another run holds Lease", "cephfs "+args[0])
		first.Wait().OK()
	}
}
