package cephfs_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/cephfs/probe"
	"github.com/kubestead/kubestead/pkg/cephfs/status"
	fixtures "github.com/kubestead/kubestead/test/fixtures/cephfs"
	"github.com/kubestead/kubestead/test/lab"
)

func (s *site) simulateProvisioner(failure string) (stop func()) {
	return fixtures.SimulateProvisioner(s.t, s.Client, "cephfs-csi", failure)
}

func TestCheck(t *testing.T) {
	s := installedSite(t, "--reclaim-policy", "Retain", "--registry", "mirror.example.com")
	s.addVolume("someones-data", "cephfs-csi")
	stop := s.simulateProvisioner("")
	var images sync.Map
	s.probesDo(func(pod *corev1.Pod) lab.Behavior {
		images.Store(pod.Spec.Containers[0].Image, true)
		return lab.Behavior{}
	})
	s.quietly("check", "--dry-run").OK("Context \"proxy\"", "Dry run: a trial claim of StorageClass cephfs-csi")
	var result probe.CheckResult
	s.run("check", "-o", "json").OK().JSON(&result)
	require.Len(t, result.Checks, 1)
	assert.True(t, result.Checks[0].Passed)
	assert.NotEqual(t, result.Checks[0].WrittenOn, result.Checks[0].ReadOn)
	s.run("check", "--registry", "other.example.com").OK("works")
	for _, host := range []string{"mirror.example.com", "other.example.com"} {
		_, used := images.Load(host + "/e2e-test-images/busybox:1.36.1-1")
		assert.True(t, used, host)
	}
	assert.Nil(t, s.volume("someones-data").Spec.ClaimRef, "the trial claim must not take an existing volume")
	s.requireNoProbes()

	s.probesDo(func(*corev1.Pod) lab.Behavior {
		return lab.Behavior{Exits: true, ExitCode: 1, Message: "dd: error writing '/data/x': Operation not permitted"}
	})
	s.run("check").Exits(3, "osd cap does not cover the pool")
	s.probesDo(func(*corev1.Pod) lab.Behavior {
		return lab.Behavior{Waiting: "ContainerCreating", Warning: "FailedMount", Message: "an error (exit status 1) occurred while running modprobe args: [ceph]"}
	})
	s.run("check").Exits(3, "kernel has no ceph module", "--mounter fuse")
	stop()
	s.simulateProvisioner("rpc error: code = Internal desc = rados: ret=-2, subvolume group 'csi' does not exist")
	s.run("check").Exits(3, "the subvolume group does not exist", "upgrade --preflight")
	s.requireNoProbes()
}

func TestCheckOfAClassThatBindsLate(t *testing.T) {
	s := installedSite(t, "--set", "storageClasses.cephfs-csi.volumeBindingMode=WaitForFirstConsumer")
	s.simulateProvisioner("")
	s.run("check").OK("works")
}

func TestStatus(t *testing.T) {
	s := newSite(t)
	fixtures.Create(t, s.Client, fixtures.NewLegacy("shop", "old"))
	s.quietly("status").Exits(3, "not installed", "pvc-shop-old", "1.31 or later, as here")

	s.install("--skip-preflight", "--storage-class", "cephfs-csi", "--mounter", "fuse").OK()
	s.run("import", "--path", "/web", "--pvc", "shop/web", "--skip-preflight").OK()
	s.deploy("shop", "web", 1, fixtures.PodSpec("app", "web"))
	var healthy status.Status
	s.quietly("status", "-o", "json").OK().JSON(&healthy)
	require.Len(t, healthy.Nodes, 2)
	assert.Len(t, append(healthy.Nodes[0].FusePods, healthy.Nodes[1].FusePods...), 1)
	assert.True(t, healthy.Nodes[0].Registered && healthy.Nodes[0].Ready && healthy.Nodes[0].Current)
	assert.Equal(t, []status.Class{{Name: "cephfs-csi", ClusterID: fixtures.FSID, FSName: "myfs", Mounter: "fuse", Monitors: []string{fixtures.Monitor}}}, healthy.Classes)
	require.Len(t, healthy.Volumes, 1)
	assert.Equal(t, "shop/web static /web", healthy.Volumes[0].Claim+" "+healthy.Volumes[0].Origin+" "+healthy.Volumes[0].Path)
	assert.Equal(t, []status.Volume{{Name: "pvc-shop-old", Claim: "shop/old", Phase: "Bound", Origin: "in-tree", ReclaimPolicy: "Delete", Path: "/volumes/shop/old"}}, healthy.Legacy)

	s.simulateProvisioner("rpc error: code = Internal desc = failed to get connection: connecting failed: rados: ret=-13, Permission denied")
	pending := fixtures.NewLegacy("shop", "new").Claim
	pending.Spec.StorageClassName = ptr.To("cephfs-csi")
	create(t, s.Client.CoreV1().PersistentVolumeClaims("shop").Create, pending)
	s.probesDo(func(*corev1.Pod) lab.Behavior {
		return lab.Behavior{Waiting: "ContainerCreating", Warning: "FailedMount", Message: "auth: failed to decode key '" + driverKey[:30] + "'"}
	})
	create(t, s.Client.CoreV1().Pods("shop").Create, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "stuck"}, Spec: fixtures.PodSpec("app", "web")})
	s.Eventually(t, "both faults show", func() bool {
		output := s.run("status").Stdout
		return strings.Contains(output, "claim shop/new: the monitors refuse the user or its key") && strings.Contains(output, "the key in the Secret is cut short or encoded twice")
	})
	s.run("status", "--wait", "--timeout=2s").Exits(3, "pod shop/stuck on node node-")
}

func TestClaimsAndClassesCompleteInTheShell(t *testing.T) {
	s := installedSite(t)
	fixtures.Create(t, s.Client, fixtures.NewLegacy("shop", "old"))
	s.user.Run(plugin, "__complete", "migrate", "--pvc", "sh").OK("shop/old\n")
	s.user.Run(plugin, "__complete", "check", "--storage-class", "").OK("cephfs-csi\n")
}
