package cephfs_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	fixtures "github.com/kubestead/kubestead/test/fixtures/cephfs"
	"github.com/kubestead/kubestead/test/lab"
)

func TestImport(t *testing.T) {
	s := installedSite(t)
	old := fixtures.NewLegacy("shop", "old")
	fixtures.Create(t, s.Client, old)
	keyring := s.user.WriteFile("web.keyring", fixtures.Keyring("web", fixtures.Key("web")))
	args := []string{"import", "--path", "/volumes/shop/old/$(HOME) \"web\"/", "--pvc", "shop/web", "--keyring", keyring}
	s.quietly("import", "--path", "relative", "--pvc", "shop/web").Exits(2, "--path")
	s.quietly("import", "--path", "/web", "--pvc", "web").Exits(2, "NAMESPACE/NAME")
	s.quietly("import", "--path", "/web", "--pvc", "absent/web").Exits(1, `namespaces "absent" not found`)
	s.quietly("import", "--path", "/web", "--pvc", "shop/old").Exits(1, "already exists")
	s.quietly(append(args, "--dry-run")...).OK("would be bound")

	s.probesDo(func(*corev1.Pod) lab.Behavior {
		return lab.Behavior{Exits: true, ExitCode: 1, Message: "dd: can't open '/data/.x': Permission denied"}
	})
	s.run(args...).Exits(1, "no claim was made", "may not write to this directory")
	assert.Len(t, s.volumes(), 1)
	s.probesDo(nil)
	s.run(args...).OK("Claim shop/web is Bound", "Deleting volume pvc-shop-old would purge this directory")
	volume := s.volume(s.claim("shop", "web").Spec.VolumeName)
	assert.Equal(t, `/volumes/shop/old/$(HOME) "web"`, volume.Spec.CSI.VolumeAttributes["rootPath"])
	assert.Equal(t, "web", string(s.secret(volume.Spec.CSI.NodeStageSecretRef.Name).Data["userID"]))
	for _, retained := range s.volumes() {
		assert.Equal(t, corev1.PersistentVolumeReclaimRetain, retained.Spec.PersistentVolumeReclaimPolicy)
	}
	s.requireNoProbes()
	assert.False(t, s.quietly(append(args, "-o", "json")...).OK().Changed())

	s.Kubectl(t, "delete", "pvc", "-n", "shop", "web")
	pod := fixtures.PodSpec("app", "web")
	pod.SecurityContext = &corev1.PodSecurityContext{FSGroup: ptr.To[int64](33)}
	s.deploy("shop", "web", 0, pod)
	s.quietly(args...).Exits(1, "Deployment shop/web sets fsGroup 33")
	s.run(append(args, "--allow-ownership-change", "--skip-preflight")...).OK()
	assert.Equal(t, volume.Name, s.claim("shop", "web").Spec.VolumeName)
}
