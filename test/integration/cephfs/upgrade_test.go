package cephfs_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/probe"
	fixtures "github.com/kubestead/kubestead/test/fixtures/cephfs"
	"github.com/kubestead/kubestead/test/lab"
)

func (s *site) plugins() map[string]types.UID {
	byNode := map[string]types.UID{}
	for _, pod := range s.pods(namespace, driver.Selector("node")) {
		byNode[pod.Spec.NodeName] = pod.UID
	}
	return byNode
}

func TestUpgradeRotatesTheKeyAndFollowsMonitorsWithoutARestart(t *testing.T) {
	s := installedSite(t, "--set", "logLevel=3", "--pool", "fast")
	s.addVolume("kept", "cephfs-csi")
	before := s.plugins()
	rotated := s.user.WriteFile("new.keyring", fixtures.Keyring("k8s", fixtures.Key("new")))

	s.probesDo(func(pod *corev1.Pod) lab.Behavior {
		return lab.Behavior{Exits: pod.Labels[probe.Label] != "", Message: `{"monitors":["v1"],"failures":[{"step":"connect","errno":13}]}`}
	})
	s.run("upgrade", "--keyring", rotated).Exits(1, "the key is wrong")
	assert.Equal(t, driverKey, string(s.secret("cephfs-csi-user").Data["userKey"]), "a wrong key must not replace the one that works")
	s.run("upgrade", "--preflight").Exits(1, "the key is wrong")

	s.probesDo(nil)
	s.quietly("upgrade", "--keyring", rotated, "--dry-run").OK("Secret ceph-csi/cephfs-csi-user")
	s.run("upgrade", "--keyring", rotated).OK("revision 1: 1 object changed")
	assert.Equal(t, fixtures.Key("new"), string(s.secret("cephfs-csi-user").Data["userKey"]))
	s.run("upgrade", "--monitors", "mon7,mon8").OK("can serve myfs", "revision 2: 1 object changed")
	assert.JSONEq(t, `[{"clusterID":"`+fixtures.FSID+`","monitors":["mon7:6789","mon8:6789"],"cephFS":{"subvolumeGroup":"csi"}}]`, s.config())
	assert.Contains(t, s.nodePlugin().Spec.Template.Spec.Containers[0].Args, "--v=3")
	assert.Equal(t, "fast", get(t, s.Client.StorageV1().StorageClasses().Get, "cephfs-csi").Parameters["pool"])
	assert.Equal(t, before, s.plugins())
}

func TestUpgradeRefusesToStrandVolumes(t *testing.T) {
	s := installedSite(t)
	s.run("upgrade", "--cluster-id", "renamed", "--subvolume-group", "other", "--dry-run").OK(`+        "clusterID": "renamed"`)
	s.addVolume("precious", "cephfs-csi")
	for want, flags := range map[string][]string{
		"change or drop the cluster ID " + fixtures.FSID: {"--cluster-id", "renamed"},
		"drop the cluster ID":                            {"--set", "storageClasses.cephfs-csi=null,clusters." + fixtures.FSID + "=null"},
		"change the subvolume group csi":                 {"--subvolume-group", "other"},
		"change the RADOS namespace csi":                 {"--set", "clusters." + fixtures.FSID + ".radosNamespace=other"},
		"rename the driver":                              {"--set", "driverName=other.csi.ceph.com"},
		"to another filesystem than myfs":                {"--fs-name", "second", "--keyring", "k8s.keyring"},
	} {
		s.quietly(append([]string{"upgrade", "--yes"}, flags...)...).Exits(1, want, "1 volume: precious")
	}

	s.run("uninstall", "--yes", "--force").OK()
	s.quietly(installArgs("--cluster-id", "renamed")...).Exits(1, "cluster ID "+fixtures.FSID, "precious")
	s.quietly(installArgs("--subvolume-group", "other")...).Exits(1, "subvolume group csi", "precious")
}

func TestUpgradeRecreatesAndAddsClasses(t *testing.T) {
	s := installedSite(t)
	s.addVolume("kept", "cephfs-csi")
	classes := s.Client.StorageV1().StorageClasses()
	s.quietly("upgrade", "--reclaim-policy", "Retain").Exits(1, "recreate  StorageClass cephfs-csi", "Delete and recreate it?", "--yes")
	s.run("upgrade", "--reclaim-policy", "Retain", "--yes").OK()
	assert.Equal(t, corev1.PersistentVolumeReclaimRetain, *get(t, classes.Get, "cephfs-csi").ReclaimPolicy)
	assert.Nil(t, s.volume("kept").DeletionTimestamp)

	s.run("upgrade", "--storage-class", "scratch", "--fs-name", "scratch").OK("client.k8s can serve scratch")
	assert.Equal(t, "cephfs-csi-user", get(t, classes.Get, "scratch").Parameters["csi.storage.k8s.io/node-stage-secret-name"])
	s.run("upgrade", "--storage-class", "far", "--fs-name", "myfs", "--monitors", "far1", "--cluster-id", "far",
		"--keyring", s.user.WriteFile("far.keyring", fixtures.Keyring("far", fixtures.Key("far")))).OK("client.far can serve myfs")
	assert.Equal(t, "far", get(t, classes.Get, "far").Parameters["clusterID"])
	assert.Equal(t, driverKey, string(s.secret("cephfs-csi-user").Data["userKey"]))
	assert.Contains(t, s.config(), fixtures.Monitor)
	assert.Contains(t, s.config(), "far1:6789")

	s.quietly("upgrade", "--set", "storageClasses.scratch=null").Exits(1, "delete  StorageClass scratch")
	s.run("upgrade", "--set", "storageClasses.scratch=null", "--yes").OK()
	s.quietly("upgrade").OK("Nothing to do")
}

func TestUpgradeAsksBeforeItRestartsKernelPlugins(t *testing.T) {
	s := installedSite(t)
	before := s.plugins()
	s.quietly("upgrade", "--set", "logLevel=1").Exits(1, "Restart the node plugins?")
	s.run("upgrade", "--set", "logLevel=1", "--yes").OK("registered on 2 nodes")
	for node, pod := range s.plugins() {
		assert.NotEqual(t, before[node], pod)
	}
}

func TestUpgradeSparesNodesWithFuseMounts(t *testing.T) {
	s := installedSite(t, "--mounter", "fuse")
	s.run("import", "--path", "/web", "--pvc", "default/web", "--skip-preflight").OK()
	pod := fixtures.PodSpec("app", "web")
	pod.NodeName = "node-1"
	s.deploy("default", "web", 1, pod)
	before := s.plugins()

	// The class stops asking for fuse, and the volume that it made still does.
	args := []string{"upgrade", "--set", "logLevel=1", "--mounter", "kernel"}
	s.quietly(append(args, "--dry-run")...).OK("would restart on node-2", "node-1  default/web-")
	s.run(append(args, "--yes")...).OK("was restarted on node-2", "node-1  default/web-")
	assert.Equal(t, appsv1.OnDeleteDaemonSetStrategyType, s.nodePlugin().Spec.UpdateStrategy.Type)
	assert.Equal(t, before["node-1"], s.plugins()["node-1"])
	assert.NotEqual(t, before["node-2"], s.plugins()["node-2"])
	s.quietly("upgrade").OK("Nothing to do", "node-1  default/web-")
	s.run("status").OK("the node plugin is outdated on node-1")

	s.quietly("upgrade", "--restart-fuse-nodes").Exits(1, "break every fuse mount")
	require.NoError(t, s.Client.AppsV1().Deployments("default").Delete(t.Context(), "web", metav1.DeleteOptions{}))
	s.awaitPods("default", "web", 0)
	assert.True(t, s.run("upgrade", "--yes", "-o", "json").OK().Changed())
	assert.NotEqual(t, before["node-1"], s.plugins()["node-1"])
}

func TestAFailingPluginStopsTheRestartsAndIsRepairedByTheNextUpgrade(t *testing.T) {
	s := installedSite(t, "--mounter", "fuse")
	s.probesDo(func(pod *corev1.Pod) lab.Behavior {
		if pod.Spec.Containers[0].Image == "quay.io/cephcsi/cephcsi:broken" && pod.Spec.HostNetwork {
			return lab.Behavior{Waiting: "CrashLoopBackOff", Log: "Fatal glibc error\n"}
		}
		return lab.Behavior{}
	})
	before := s.plugins()
	s.run("upgrade", "--set", "images.plugin.tag=broken", "--yes").Exits(1, "on node node-1", "CrashLoopBackOff", "Fatal glibc error")
	assert.Equal(t, before["node-2"], s.plugins()["node-2"])
	s.run("upgrade", "--set", "images.plugin.tag=v3.17.1", "--yes").OK("was restarted on node-1.")
}

func TestUninstall(t *testing.T) {
	s := installedSite(t)
	s.run("upgrade", "--storage-class", "idle", "--fs-name", "idle", "--keyring", "k8s.keyring", "--skip-preflight").OK()
	s.addVolume("precious", "cephfs-csi")
	s.quietly("uninstall", "--yes").Exits(1, "persistentvolume/precious", "--force")
	s.quietly("uninstall", "--force").Exits(1, "from under 1 volume", "--yes")
	s.quietly("uninstall", "--force", "--dry-run").OK("Secret ceph-csi/idle-user")

	s.run("uninstall", "--force", "--yes").OK("is uninstalled", "Secret cephfs-csi-user")
	assert.Equal(t, []string{"cephfs-csi-user"}, s.secretNames(""))
	assert.Nil(t, s.volume("precious").DeletionTimestamp)
	assert.Nil(t, get(t, s.Client.CoreV1().Namespaces().Get, namespace).DeletionTimestamp)
	assert.Empty(t, s.Kubectl(t, "get", "storageclasses,csidrivers,daemonsets,deployments", "-A", "-o", "name"))
	assert.False(t, s.quietly("uninstall", "-o", "json").OK().Changed())
}
