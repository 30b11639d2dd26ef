package cephfs_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/cephfs/probe"
	"github.com/kubestead/kubestead/test/blackbox"
	fixtures "github.com/kubestead/kubestead/test/fixtures/cephfs"
	"github.com/kubestead/kubestead/test/lab"
)

func TestInstall(t *testing.T) {
	s := newSite(t)
	s.user.WriteFile("k8s.keyring", "exported keyring for client.k8s\r\n# pasted\r\n[client.k8s]\r\n\tkey = "+driverKey+"\r\n")
	s.quietly(installArgs("--dry-run")...).OK("+kind: CSIDriver", "Nothing was written")
	s.install("--user", "client.k8s", "--debug").OK(`without "client."`, "client.k8s can serve myfs", "registered on 2 nodes", "revision 1")

	assert.Equal(t, "privileged", get(t, s.Client.CoreV1().Namespaces().Get, namespace).Labels["pod-security.kubernetes.io/enforce"])
	assert.False(t, *get(t, s.Client.StorageV1().CSIDrivers().Get, driverName).Spec.AttachRequired)
	assert.JSONEq(t, `[{"clusterID":"`+fixtures.FSID+`","monitors":["`+fixtures.Monitor+`"],"cephFS":{"subvolumeGroup":"csi"}}]`, s.config())
	assert.Equal(t, "quay.io/cephcsi/cephcsi:v3.17.1", s.nodePlugin().Spec.Template.Spec.Containers[0].Image)
	class := get(t, s.Client.StorageV1().StorageClasses().Get, "cephfs")
	assert.Equal(t, "myfs", class.Parameters["fsName"])
	assert.NotContains(t, class.Parameters, "pool")
	secret := s.secret(class.Parameters["csi.storage.k8s.io/provisioner-secret-name"])
	assert.Equal(t, "k8s "+driverKey, string(secret.Data["userID"])+" "+string(secret.Data["userKey"]))
	assert.Empty(t, secret.Annotations, "the Secret is outside the release")
	s.requireNoProbes()

	for _, helm := range []string{"helm3", "helm4"} {
		s.user.Run(helm, "list", "-n", namespace).OK("cephfs", "deployed", "v3.17.1")
		record := s.user.Run(helm, "get", "all", "cephfs", "-n", namespace).OK("kind: DaemonSet").Stdout
		assert.NotContains(t, record, driverKey)
		assert.NotContains(t, record, base64.StdEncoding.EncodeToString([]byte(driverKey)))
	}
	assert.False(t, s.quietly(installArgs("-o", "json")...).OK().Changed())
	s.quietly("upgrade").OK("Nothing to do", "revision 1")

	s.Kubectl(t, "delete", "csidriver", driverName)
	s.run("status").Exits(3, "CSIDriver "+driverName+": it is missing")
	s.run("upgrade").OK("revision 1: 1 object changed")

	s.user.Run("helm4", "upgrade", "cephfs", filepath.Join(blackbox.Root(), "charts", "cephfs"), "-n", namespace, "--reuse-values").OK()
	s.quietly("upgrade").OK("Nothing to do", "revision 2")
}

func TestInstallRefusesBadInputBeforeAnyWrite(t *testing.T) {
	s := newSite(t)
	withKey := func(key string) []string {
		return []string{"install", "--fs-name", "myfs", "--ceph-conf", "ceph.conf", "--user", "k8s", "--key-file", s.user.WriteFile("key", key)}
	}
	s.quietly(withKey(driverKey[:32])...).Exits(1, "cut short")
	s.quietly(withKey(base64.StdEncoding.EncodeToString([]byte(driverKey)))...).Exits(1, "encoded twice")
	s.quietly(withKey(strings.Repeat("A", 2<<20))...).Exits(1, "limit of 1 MiB")
	s.quietly("install", "--ceph-conf", "ceph.conf").Exits(2, "--fs-name")
	s.quietly("install", "--fs-name", "myfs", "--ceph-conf", "ceph.conf").Exits(2, "--keyring")
	s.quietly("install", "--fs-name", "myfs", "--keyring", "k8s.keyring").Exits(2, "--ceph-conf")
	s.quietly("install", "--fs-name", "myfs", "--keyring", "k8s.keyring", "--monitors", "mon1").Exits(2, "--cluster-id")
	s.quietly("install", "--fs-name", "myfs", "--from-legacy").Exits(1, "no StorageClass with the provisioner ceph.com/cephfs")
	s.quietly("upgrade").Exits(1, "not installed")
	s.quietly(installArgs("--mounter", "nfs")...).Exits(2, "kernel or fuse")
	s.quietly(installArgs("--set", "kubeletdir=/k")...).Exits(1, "kubeletdir")
	s.quietly(installArgs("--set", "storageClasses.cephfs.mountOptions={debug}")...).Exits(1, "mountOptions")
	s.quietly(installArgs("--set", "clusters=none")...).Exits(1, "refuses these values", "clusters")

	create(t, s.Client.StorageV1().StorageClasses().Create, &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "cephfs"}, Provisioner: "example.com/other"})
	s.quietly(installArgs()...).Exits(1, "StorageClass cephfs already exists", "--storage-class")
}

func TestInstallWithAnExistingSecret(t *testing.T) {
	s := newSite(t)
	args := []string{"install", "--fs-name", "myfs", "--monitors", "mon1,[fd00::1]", "--cluster-id", "prod", "--existing-secret", "mine", "--skip-preflight", "--wait=false"}
	s.quietly(args...).Exits(1, "cannot read Secret ceph-csi/mine")
	create(t, s.Client.CoreV1().Namespaces().Create, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
	secret := create(t, s.Client.CoreV1().Secrets(namespace).Create, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "mine"}, StringData: map[string]string{"userID": "client.k8s", "userKey": driverKey},
	})
	s.quietly(args...).Exits(1, `userID must be exactly "k8s"`)
	secret.Data["userID"] = []byte("k8s")
	_, err := s.Client.CoreV1().Secrets(namespace).Update(t.Context(), secret, metav1.UpdateOptions{})
	require.NoError(t, err)

	s.run(args...).OK()
	assert.Contains(t, s.config(), `"[fd00::1]:6789"`)
	s.run("uninstall", "--yes").OK()
	assert.Equal(t, []string{"mine"}, s.secretNames(""))
}

func TestPreflightNamesEachFaultAndWritesNoRelease(t *testing.T) {
	s := newSite(t)
	reports := func(report string) func(*corev1.Pod) lab.Behavior {
		return func(*corev1.Pod) lab.Behavior { return lab.Behavior{Exits: true, Message: report} }
	}
	for _, fault := range []struct {
		pods func(*corev1.Pod) lab.Behavior
		want []string
	}{
		{reports(`{"monitors":["v1"],"failures":[{"step":"connect","errno":13}]}`), []string{"the key is wrong", "ceph auth get client.k8s"}},
		{reports(`{"monitors":["timed out"]}`), []string{"no monitor answers", fixtures.Monitor + " (timed out)", "ceph mon dump"}},
		{func(pod *corev1.Pod) lab.Behavior {
			return lab.Behavior{Exits: true, Message: map[bool]string{true: healthyReport, false: `{"monitors":["timed out"]}`}[pod.Spec.HostNetwork]}
		}, []string{"answer nodes, but not pods", "controller.hostNetwork=true"}},
		{func(*corev1.Pod) lab.Behavior {
			return lab.Behavior{Exits: true, ExitCode: 1, Message: "auth: failed to decode key '" + driverKey + "'\nModuleNotFoundError: No module named 'rados'"}
		}, []string{"--preflight-image"}},
		{func(*corev1.Pod) lab.Behavior {
			return lab.Behavior{Waiting: "ImagePullBackOff", Message: "no such host"}
		}, []string{"ImagePullBackOff", "--skip-preflight"}},
	} {
		s.probesDo(fault.pods)
		s.install().Exits(1, fault.want...)
		assert.Empty(t, s.secretNames(""), "neither a release record nor a key is stored")
		s.requireNoProbes()
	}
}

func TestInstallFitsTheNodes(t *testing.T) {
	k0s, microK8s, oldKernel := lab.Node(1), lab.Node(1), lab.Node(1)
	k0s.Status.NodeInfo.KubeletVersion = "v1.34.3+k0s"
	microK8s.Labels["microk8s.io/cluster"] = "true"
	oldKernel.Status.NodeInfo.KernelVersion = "5.4.0-150-generic"
	newSite(t, k0s).install("--dry-run").OK("--kubelet-registration-path=/var/lib/k0s/kubelet/plugins/")
	s := newSite(t, microK8s)
	s.install("--dry-run").OK("--kubelet-registration-path=/var/snap/microk8s/common/var/lib/kubelet/plugins/")
	s.install("--dry-run", "--kubelet-dir", "/data/kubelet/").OK("--kubelet-registration-path=/data/kubelet/plugins/")

	s.install("--dry-run", "--monitors", "a:3300,b:3300").OK(`"kernelMountOptions": "ms_mode=prefer-crc"`)
	s.install("--dry-run", "--monitors", "a:3300,b:6789").Exits(1, "only some monitors are on port 3300")
	s = newSite(t, oldKernel)
	s.install("--dry-run", "--monitors", "a:3300").Exits(1, "Linux before 5.11", "node-1")
	s.install("--dry-run", "--monitors", "a:3300", "--mounter", "fuse").OK()
}

func TestInstallWaitsForEveryCSINode(t *testing.T) {
	s := installedSite(t)
	csiNode := get(t, s.Client.StorageV1().CSINodes().Get, "node-2")
	require.NoError(t, s.Client.StorageV1().CSINodes().Delete(t.Context(), "node-2", metav1.DeleteOptions{}))
	s.run("upgrade", "--timeout=2s").Exits(1, "the CSINode of node-2 does not list "+driverName, "--kubelet-dir")
	s.run("status").Exits(3, "node node-2: the plugin runs, but the kubelet does not know the driver")

	upgrade, status := s.start("upgrade"), s.start("status", "--wait")
	create(t, s.Client.StorageV1().CSINodes().Create, &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: "node-2"}, Spec: csiNode.Spec})
	upgrade.Wait().OK()
	status.Wait().OK()
}

func TestInstallFromLegacy(t *testing.T) {
	s := newSite(t)
	s.Apply(t, fixtures.Provisioner("mon1:6789,mon2", fixtures.Key("admin")))
	var preflights atomic.Int32
	s.probesDo(func(pod *corev1.Pod) lab.Behavior {
		if pod.Labels[probe.Label] != "" && strings.Contains(pod.Spec.Containers[0].Env[0].Value, `["mon1:6789","mon2:6789"]`) {
			preflights.Add(1)
		}
		return lab.Behavior{}
	})
	s.run("install", "--from-legacy", "--fs-name", "myfs").OK("the new class is called cephfs-csi", "uses client.admin")
	assert.Positive(t, preflights.Load())
	assert.JSONEq(t, `[{"clusterID":"ceph","monitors":["mon1:6789","mon2:6789"],"cephFS":{"subvolumeGroup":"csi"}}]`, s.config())
	assert.Equal(t, fixtures.Key("admin"), string(s.secret("cephfs-csi-user").Data["userKey"]))
	assert.Equal(t, "ceph.com/cephfs", get(t, s.Client.StorageV1().StorageClasses().Get, "cephfs").Provisioner)
	s.quietly("install", "--from-legacy", "--fs-name", "myfs").OK("Nothing to do")

	// A ceph.conf of the same cluster brings an fsid, which must not replace the ID.
	s.run("upgrade", "--ceph-conf", s.user.WriteFile("new.conf", "[global]\nfsid = "+fixtures.FSID+"\nmon host = mon2 mon3")).OK()
	assert.JSONEq(t, `[{"clusterID":"ceph","monitors":["mon2:6789","mon3:6789"],"cephFS":{"subvolumeGroup":"csi"}}]`, s.config())
}

func TestSnapshotClassWhereItsCRDsExist(t *testing.T) {
	s := installedSite(t)
	assert.NotContains(t, s.user.Run("helm3", "get", "manifest", "cephfs", "-n", namespace).OK().Stdout, "snapshot")
	s.Apply(t, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: volumesnapshotclasses.snapshot.storage.k8s.io
  annotations: {api-approved.kubernetes.io: "unapproved, a stand-in"}
spec:
  group: snapshot.storage.k8s.io
  scope: Cluster
  names: {kind: VolumeSnapshotClass, plural: volumesnapshotclasses}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`)
	defer s.Kubectl(t, "delete", "crd", "volumesnapshotclasses.snapshot.storage.k8s.io")
	s.Eventually(t, "the CRD is served", func() bool { return strings.Contains(s.run("upgrade", "--dry-run").Stdout, "VolumeSnapshotClass") })
	s.run("upgrade").OK()
	assert.Contains(t, s.Kubectl(t, "get", "--raw", "/apis/snapshot.storage.k8s.io/v1/volumesnapshotclasses/cephfs-csi"), fixtures.FSID)
	containers := get(t, s.Client.AppsV1().Deployments(namespace).Get, "cephfs-controller").Spec.Template.Spec.Containers
	assert.True(t, slices.ContainsFunc(containers, func(container corev1.Container) bool { return container.Name == "snapshotter" }))
}

func TestTemplateRendersOfflineWhatTheOtherCommandsCanUse(t *testing.T) {
	s := newSite(t)
	offline := blackbox.NewUser(t, "")
	args := []string{
		"template", "--fs-name", "myfs", "--ceph-conf", offline.WriteFile("ceph.conf", fixtures.Conf),
		"--keyring", offline.WriteFile("keyring", fixtures.Keyring("k8s", driverKey)), "--registry", "mirror.example.com:5000/k8s", "--set", "imagePullSecrets={mirror}",
	}
	manifest := offline.Run(plugin, args...).OK("kubectl create secret generic cephfs-user -n ceph-csi").Stdout
	assert.NotContains(t, manifest, "kind: Secret")
	assert.Contains(t, manifest, `- name: "mirror"`)
	for _, host := range []string{"quay.io", "registry.k8s.io"} {
		assert.NotContains(t, manifest, host)
	}
	assert.Contains(t, manifest, "mirror.example.com:5000/k8s/e2e-test-images/busybox:1.36.1-1")

	offline.Run(plugin, append(args, "--output-dir", "out")...).OK("wrote")
	assert.False(t, offline.Run(plugin, append(args, "--output-dir", "out", "-o", "json")...).OK().Changed())
	files, err := os.ReadDir(filepath.Join(offline.Home, "out"))
	require.NoError(t, err)
	assert.NotEmpty(t, files)

	s.Kubectl(t, "create", "--recursive", "-f", filepath.Join(offline.Home, "out"))
	s.run("status", "--wait").OK("mirror.example.com:5000/k8s/cephcsi/cephcsi:v3.17.1", "node-2")
}
