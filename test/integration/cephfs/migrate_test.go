package cephfs_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/migrate"
	"github.com/kubestead/kubestead/pkg/kube"
	fixtures "github.com/kubestead/kubestead/test/fixtures/cephfs"
	"github.com/kubestead/kubestead/test/lab"
)

// forbidPurges fails the test if a volume is ever Released with the policy Delete: the old provisioner would purge its directory.
func (s *site) forbidPurges() {
	watcher := kube.NewWatcher(s.t.Context())
	kube.Watch(watcher, s.Client.CoreV1().PersistentVolumes(), kube.Query[*corev1.PersistentVolume]{Changed: func(volume *corev1.PersistentVolume) {
		if phase := volume.Status.Phase; (phase == corev1.VolumeReleased || phase == corev1.VolumeFailed) && volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimRetain {
			s.t.Errorf("volume %s is %s with the policy %s", volume.Name, phase, volume.Spec.PersistentVolumeReclaimPolicy)
		}
	}})
	require.NoError(s.t, watcher.Sync(s.t.Context()))
}

// requireMigrated checks that a claim is Bound to a CSI volume on its own path, with its own user and its labels.
func (s *site) requireMigrated(old fixtures.Legacy) *corev1.PersistentVolume {
	s.t.Helper()
	claim := s.claim(old.Claim.Namespace, old.Claim.Name)
	require.Equal(s.t, corev1.ClaimBound, claim.Status.Phase)
	require.Subset(s.t, claim.Labels, old.Claim.Labels)
	require.Equal(s.t, "shop", claim.Annotations["meta.helm.sh/release-name"])
	volume := s.volume(claim.Spec.VolumeName)
	require.NotNil(s.t, volume.Spec.CSI, "claim %s is on volume %s", claim.Name, volume.Name)
	require.Equal(s.t, claim.UID, volume.Spec.ClaimRef.UID)
	require.Equal(s.t, old.Volume.Spec.CephFS.Path, volume.Spec.CSI.VolumeAttributes["rootPath"])
	secret := s.secret(volume.Spec.CSI.NodeStageSecretRef.Name)
	require.Equal(s.t, map[string][]byte{"userID": []byte(old.Volume.Spec.CephFS.User), "userKey": old.Secret.Data["key"]}, secret.Data)
	for _, retained := range []*corev1.PersistentVolume{volume, s.volume(old.Volume.Name)} {
		require.Equal(s.t, corev1.PersistentVolumeReclaimRetain, retained.Spec.PersistentVolumeReclaimPolicy)
	}
	journal, err := migrate.JournalOf(volume)
	require.NoError(s.t, err)
	require.Equal(s.t, migrate.Migrated, journal.Phase)
	return volume
}

func (s *site) requireOnOldVolume(old fixtures.Legacy) {
	s.t.Helper()
	claim := s.claim(old.Claim.Namespace, old.Claim.Name)
	require.Equal(s.t, old.Volume.Name+" Bound", claim.Spec.VolumeName+" "+string(claim.Status.Phase))
	require.Subset(s.t, claim.Labels, old.Claim.Labels)
	for _, volume := range s.volumes() {
		require.NotEqual(s.t, old.Volume.Name+"-csi", volume.Name)
	}
}

func TestMigrateAndRollBack(t *testing.T) {
	s := installedSite(t, "--mounter", "fuse")
	data, twin, bystander := fixtures.NewLegacy("shop", "data"), fixtures.NewLegacy("shop", "twin"), fixtures.NewLegacy("shop", "data2")
	twin.Volume.Spec.CephFS.Path = data.Volume.Spec.CephFS.Path + "/"
	data.Volume.Spec.MountOptions = []string{"noatime,debug"}
	fixtures.Create(t, s.Client, data, twin, bystander)
	s.forbidPurges()
	args := []string{"migrate", "--pvc", "shop/data"}
	s.quietly("migrate").Exits(2, "--all")
	s.quietly(append(args, "--dry-run")...).OK("/volumes/shop/data  pvc-shop-data-csi", "volume pvc-shop-twin: it gets the policy Retain too")
	s.quietly(args...).Exits(1, "pass --yes")

	s.run(append(args, "--yes", "--debug")...).OK("the new volume mounts", "1 claim migrated")
	writes := s.proxy.Writes()
	assert.ElementsMatch(t, []string{"PATCH /api/v1/persistentvolumes/pvc-shop-data", "PATCH /api/v1/persistentvolumes/pvc-shop-twin"}, []string{writes[0].String(), writes[1].String()})
	assert.Equal(t, corev1.PersistentVolumeReclaimDelete, s.volume(bystander.Volume.Name).Spec.PersistentVolumeReclaimPolicy)
	volume := s.requireMigrated(data)
	assert.Equal(t, map[string]string{"staticVolume": "true", "clusterID": fixtures.FSID, "fsName": "myfs", "rootPath": "/volumes/shop/data", "mounter": "fuse"}, volume.Spec.CSI.VolumeAttributes)
	assert.Equal(t, []string{"noatime"}, volume.Spec.MountOptions)
	assert.Equal(t, "gold nightly", volume.Labels["tier"]+" "+volume.Annotations["backup"])
	assert.NotContains(t, volume.Annotations, "pv.kubernetes.io/provisioned-by")
	assert.Equal(t, "cephfs", *s.claim("shop", "data").Spec.StorageClassName)
	s.requireNoProbes()
	assert.False(t, s.quietly(append(args, "-o", "json")...).OK().Changed())

	s.run("migrate", "--all", "--rollback", "--yes").OK("1 claim rolled back", "1.31 or later cannot mount")
	s.requireOnOldVolume(data)
	assert.Empty(t, s.secretNames(driver.SecretLabel+"="+driver.ForVolume))
	s.quietly(append(args, "--rollback")...).OK("Nothing to do")

	s.run("migrate", "--all", "--yes", "--skip-preflight").OK("3 claims migrated")
	s.requireMigrated(data)
	s.Kubectl(t, "delete", "pv", data.Volume.Name)
	s.quietly(append(args, "--rollback", "--yes")...).Exits(1, "old volume pvc-shop-data has been deleted")
	s.Kubectl(t, "delete", "pvc", "-n", "shop", "data2")
	s.quietly("migrate", "--all").OK("Nothing to do")
}

func TestMigrateSkipsWhatIsNotSafe(t *testing.T) {
	s := installedSite(t)
	claims := map[string]fixtures.Legacy{}
	var all []fixtures.Legacy
	for _, name := range strings.Fields("fine busy bare done grouped foreign keyless garbled guarded") {
		claims[name] = fixtures.NewLegacy("shop", name)
		all = append(all, claims[name])
	}
	claims["foreign"].Volume.Spec.CephFS.Monitors = []string{"elsewhere:6789"}
	claims["keyless"].Volume.Spec.CephFS.SecretRef = nil
	claims["garbled"].Secret.Data["key"] = []byte(driverKey[:30])
	claims["guarded"].Claim.Finalizers = []string{"example.com/backup"}
	fixtures.Create(t, s.Client, all...)
	s.forbidPurges()
	s.deploy("shop", "busy", 2, fixtures.PodSpec("app", "busy"))
	grouped := fixtures.PodSpec("app", "grouped")
	grouped.SecurityContext = &corev1.PodSecurityContext{FSGroup: ptr.To[int64](2000)}
	s.deploy("shop", "grouped", 0, grouped)
	inline := fixtures.PodSpec("app")
	inline.Volumes = []corev1.Volume{{Name: "logs", VolumeSource: corev1.VolumeSource{CephFS: &corev1.CephFSVolumeSource{Monitors: []string{fixtures.Monitor}, Path: "/my logs"}}}}
	s.deploy("shop", "inline", 1, inline)
	s.probesDo(func(pod *corev1.Pod) lab.Behavior { return lab.Behavior{Exits: pod.Name == "done"} })
	for _, name := range []string{"bare", "done"} {
		create(t, s.Client.CoreV1().Pods("shop").Create, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: fixtures.PodSpec("app", name)})
	}
	s.Eventually(t, "the pod has finished", func() bool { return driver.Finished(get(t, s.Client.CoreV1().Pods("shop").Get, "done")) })

	s.run("migrate", "--all", "--yes").Exits(1, "1 claim migrated", "8 of 9 claims cannot move yet",
		"shop/busy: in use by 2 pods busy-", "--scale-down", "shop/bare: in use by pod bare", "done (finished: delete it)",
		"Deployment shop/grouped sets fsGroup 2000", "--allow-ownership-change", "shop/foreign: its monitors (elsewhere:6789) are not the driver's",
		"client.k8s.shop.keyless is in a file on the nodes", "the key is cut short", "finalizer example.com/backup",
		"Deployment shop/inline: volume logs is an inline cephfs volume", "import --path '/my logs'")
	for name, old := range claims {
		if name != "fine" {
			s.requireOnOldVolume(old)
		}
	}
	s.quietly("migrate", "--pvc", "shop/bare,shop/absent", "--scale-down", "--yes").Exits(1, "Pod shop/bare cannot be scaled", "shop/absent: there is no claim")

	keyring := s.user.WriteFile("users.keyring", fixtures.Keyring("k8s.shop.keyless", fixtures.Key("k8s.shop.keyless")))
	s.run("migrate", "--pvc", "shop/busy,shop/grouped,shop/foreign,shop/keyless", "--yes", "--skip-preflight",
		"--scale-down", "--allow-ownership-change", "--ignore-monitors", "--keyring", keyring).OK("scaling from 2 to 0", "4 claims migrated")
	for _, name := range strings.Fields("fine busy grouped foreign keyless") {
		s.requireMigrated(claims[name])
	}
	s.awaitPods("shop", "busy", 2)
}

func TestMigrateNeedsNoConsentWhereFSGroupIsOff(t *testing.T) {
	s := installedSite(t)
	old := fixtures.NewLegacy("shop", "data")
	fixtures.Create(t, s.Client, old)
	pod := fixtures.PodSpec("app", "data")
	pod.SecurityContext = &corev1.PodSecurityContext{FSGroup: ptr.To[int64](2000)}
	s.deploy("shop", "app", 0, pod)
	s.run("migrate", "--all", "--dry-run").Exits(1, "upgrade --set fsGroupPolicy=None")
	s.run("upgrade", "--set", "fsGroupPolicy=None", "--yes").OK()
	s.run("migrate", "--all", "--dry-run").OK("1 claim would be migrated")

	s.run("upgrade", "--storage-class", "second", "--fs-name", "second", "--skip-preflight").OK()
	s.run("migrate", "--all", "--dry-run").Exits(1, "may be on the filesystem of StorageClass cephfs-csi or of second")
	s.run("migrate", "--all", "--dry-run", "--storage-class", "second").OK()
}

func TestAVolumeThatDoesNotMountKeepsItsClaim(t *testing.T) {
	s := installedSite(t)
	old := fixtures.NewLegacy("shop", "data")
	fixtures.Create(t, s.Client, old)
	s.deploy("shop", "app", 1, fixtures.PodSpec("app", "data"))
	claim, pod := s.claim("shop", "data").UID, s.pods("shop", "")[0].UID
	s.probesDo(func(trial *corev1.Pod) lab.Behavior {
		assert.True(t, trial.Spec.Volumes[0].PersistentVolumeClaim.ReadOnly)
		return lab.Behavior{Waiting: "ContainerCreating", Warning: "FailedMount", Message: "ceph-fuse[9]: ceph mount failed with (2) No such file or directory"}
	})
	s.run("migrate", "--all", "--yes", "--scale-down").Exits(1, "the directory does not exist")
	s.requireOnOldVolume(old)
	assert.Equal(t, claim, s.claim("shop", "data").UID)
	assert.Equal(t, pod, s.pods("shop", "")[0].UID)
	assert.Empty(t, s.secretNames(driver.SecretLabel+"="+driver.ForVolume))
	s.requireNoProbes()
}

func TestMigrateAStatefulSetThatDeletesItsClaimsWhenScaled(t *testing.T) {
	s := installedSite(t)
	first, second, other := fixtures.NewLegacy("shop", "data-db-0"), fixtures.NewLegacy("shop", "data-db-1"), fixtures.NewLegacy("shop", "data-db-2")
	other.Volume.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{NFS: &corev1.NFSVolumeSource{Server: "nfs", Path: "/"}}
	fixtures.Create(t, s.Client, first, second, other)
	s.forbidPurges()
	s.Apply(t, `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  replicas: 3
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Delete}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      securityContext: {fsGroup: 999}
      containers: [{name: db, image: db}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteMany], storageClassName: cephfs, resources: {requests: {storage: 1Gi}}}`)
	s.awaitPods("shop", "db", 3)
	unrelated := s.claim("shop", "data-db-2").UID

	s.quietly("migrate", "--all", "--yes", "--scale-down").Exits(1, "StatefulSet shop/db sets fsGroup 999")
	result := s.run("migrate", "--all", "--yes", "--scale-down", "--allow-ownership-change").OK("2 claims migrated")
	assert.Equal(t, 1, strings.Count(result.Stderr, "scaling from 3 to 0"))
	s.awaitPods("shop", "db", 3)
	s.requireMigrated(first)
	s.requireMigrated(second)
	assert.Equal(t, unrelated, s.claim("shop", "data-db-2").UID, "a claim on other storage must survive the scaling")
	assert.EqualValues(t, "Delete", get(t, s.Client.AppsV1().StatefulSets("shop").Get, "db").Spec.PersistentVolumeClaimRetentionPolicy.WhenScaled)
}

func TestMigrateScalesDownWhatIsAboutToUseAClaim(t *testing.T) {
	s := installedSite(t)
	for _, name := range []string{"web", "idle", "data-db-0", "data-db-1", "data-db-2"} {
		fixtures.Create(t, s.Client, fixtures.NewLegacy("shop", name))
	}
	// The quota holds the pods back, as a busy controller does.
	s.Kubectl(t, "-n", "shop", "create", "quota", "lag", "--hard=pods=0")
	s.Eventually(t, "the quota counts", func() bool { return len(get(t, s.Client.CoreV1().ResourceQuotas("shop").Get, "lag").Status.Used) > 0 })
	for name, replicas := range map[string]int32{"web": 2, "idle": 0} {
		create(t, s.Client.AppsV1().Deployments("shop").Create, fixtures.Deployment("shop", name, replicas, fixtures.PodSpec("app", name)))
	}
	s.Apply(t, `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  replicas: 1
  ordinals: {start: 1}
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteMany], storageClassName: cephfs, resources: {requests: {storage: 1Gi}}}`)

	var result migrate.Result
	s.run("migrate", "--all", "--yes", "--scale-down", "--skip-preflight", "-o", "json").OK("scaling from 2 to 0").JSON(&result)
	scaled := map[string]string{}
	for _, move := range result.Moves {
		for _, scale := range move.ScaleDown {
			scaled[move.Claim] += scale.String()
		}
	}
	assert.Equal(t, map[string]string{"shop/web": "Deployment shop/web", "shop/data-db-1": "StatefulSet shop/db"}, scaled)
	assert.EqualValues(t, 2, s.replicas("shop", "web"))
	assert.NotContains(t, s.run("migrate", "--all", "--yes", "--rollback").OK("5 claims rolled back").Stderr, "scaling")
}

func TestMigrateUnderAQuota(t *testing.T) {
	s := installedSite(t)
	full, overdrawn := fixtures.NewLegacy("full", "data"), fixtures.NewLegacy("overdrawn", "data")
	fixtures.Create(t, s.Client, full, overdrawn)
	for name, limit := range map[string]string{"full": "1", "overdrawn": "0"} {
		quotas := s.Client.CoreV1().ResourceQuotas(name)
		create(t, quotas.Create, &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "claims"}, Spec: corev1.ResourceQuotaSpec{
			Hard: corev1.ResourceList{corev1.ResourcePersistentVolumeClaims: resource.MustParse(limit)},
		}})
		s.Eventually(t, "the quota counts", func() bool { return len(get(t, quotas.Get, "claims").Status.Used) > 0 })
	}
	s.run("migrate", "--all", "--yes", "--skip-preflight").Exits(1, "overdrawn/data: the cluster would refuse the new claim")
	s.requireMigrated(full)
	s.requireOnOldVolume(overdrawn)
}

func TestRetireTheOldProvisioner(t *testing.T) {
	s := newSite(t)
	s.Apply(t, fixtures.Provisioner(fixtures.Monitor, fixtures.Key("admin")))
	first, second := fixtures.NewLegacy("shop", "first"), fixtures.NewLegacy("shop", "second")
	fixtures.Create(t, s.Client, first, second)
	s.run("install", "--from-legacy", "--fs-name", "myfs", "--skip-preflight").OK()
	s.run("migrate", "--pvc", "shop/first", "--yes", "--retire-provisioner").Exits(1, "claims remain on in-tree volumes: shop/second")
	s.run("migrate", "--all", "--yes").OK("--retire-provisioner")
	classes := s.Client.StorageV1().StorageClasses()
	assert.Equal(t, "ceph.com/cephfs", get(t, classes.Get, "cephfs").Provisioner, "--yes alone must not retire it")

	args := []string{"migrate", "--all", "--retire-provisioner"}
	s.quietly(append(args, "--dry-run")...).OK("recreate  StorageClass cephfs", "delete    Deployment cephfs-provisioner/cephfs-provisioner")
	s.quietly(args...).Exits(1, "Retire the old provisioner?")
	s.run(append(args, "--yes")...).OK("is retired")
	s.requireRetired()
	s.requireMigrated(first)
	s.quietly(append(args, "--yes")...).OK("Nothing to do")
	s.quietly("install", "--from-legacy", "--fs-name", "myfs").OK("Nothing to do")
}

func (s *site) requireRetired() {
	s.t.Helper()
	class := get(s.t, s.Client.StorageV1().StorageClasses().Get, "cephfs")
	require.Equal(s.t, driverName+" true", class.Provisioner+" "+class.Annotations["storageclass.kubernetes.io/is-default-class"])
	require.False(s.t, *class.AllowVolumeExpansion)
	left := s.Kubectl(s.t, "get", "-n", "cephfs-provisioner", "--ignore-not-found", "-o", "name", "deployment,serviceaccount,clusterrole,clusterrolebinding,secret,namespace", "cephfs-provisioner")
	require.Equal(s.t, "secret/cephfs-provisioner\nnamespace/cephfs-provisioner\n", left)
}
