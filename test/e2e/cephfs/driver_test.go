//go:build e2e

package cephfs_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/e2e/cluster"
	fixtures "github.com/kubestead/kubestead/test/fixtures/cephfs"
	"github.com/kubestead/kubestead/test/lab/kubeadm"
)

// site is a cluster that still has the old provisioner. Its steps build on each other.
type site struct {
	*cluster.Cluster
	ceph *cluster.Ceph
	home string
	// root is an admin's mount of the whole filesystem.
	root string
}

func TestWithCephCSI(t *testing.T) {
	c := cluster.Get(t, cluster.CephCSI, cluster.CSIProvisioner, cluster.CSIRegistrar, cluster.CSIResizer)
	c.UseRoutedNetwork(t)
	s := &site{Cluster: c, ceph: c.Ceph(t), home: t.TempDir()}
	s.root = s.ceph.Mount(t)
	s.apply(t, fixtures.Provisioner(s.ceph.Monitor, s.ceph.Run(t, "auth", "get-key", "client.admin")))
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"install", s.install}, {"check", s.check}, {"import", s.importDirectory}, {"migrate", s.migrate},
		{"upgrade", s.upgrade}, {"retire", s.retire}, {"uninstall", s.uninstall},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func (s *site) user(t *testing.T) blackbox.User {
	user := s.User(t)
	user.Home = s.home
	return user
}

func (s *site) run(t *testing.T, args ...string) blackbox.Result {
	t.Helper()
	result := s.user(t).Run(plugin, append(args, "--timeout=3m")...)
	t.Log(result)
	require.NotRegexp(t, `AQ[A-Za-z0-9+/]{30}`, result.Output(), "a key was printed")
	return result
}

func (s *site) apply(t *testing.T, manifest string) {
	s.Kubectl(t, "apply", "-f", s.user(t).WriteFile("manifest.yaml", manifest))
}

// keyring makes a Ceph user, and returns the path of what `ceph auth get` prints for it.
func (s *site) keyring(t *testing.T, id string, caps ...string) string {
	s.ceph.NewUser(t, id, caps...)
	return s.user(t).WriteFile(id+".keyring", s.ceph.Run(t, "auth", "get", "client."+id))
}

func (s *site) deploy(t *testing.T, name string, pod corev1.PodSpec) {
	_, err := s.Client.AppsV1().Deployments("default").Create(t.Context(), fixtures.Deployment("default", name, 1, pod), metav1.CreateOptions{})
	require.NoError(t, err)
}

func (s *site) inPod(t *testing.T, deployment, script string) string {
	s.Kubectl(t, "wait", "deployment/"+deployment, "--for=jsonpath={.status.readyReplicas}=1", "--timeout=2m")
	return s.Kubectl(t, "exec", "deployment/"+deployment, "--", "sh", "-c", script)
}

// requireServes checks that a pod sees a directory's content, and can write to it.
func (s *site) requireServes(t *testing.T, claim, dir string) {
	content, err := os.ReadFile(filepath.Join(dir, "db/wal/000001"))
	require.NoError(t, err)
	seen := s.inPod(t, claim, "cd /mnt/"+claim+" && echo written | dd of=new conv=fsync 2>/dev/null && sha256sum <db/wal/000001 && stat -c %u:%g:%a db/wal/000001")
	require.Equal(t, fmt.Sprintf("%x  -\n1002:3002:604\n", sha256.Sum256(content)), seen)
	written, err := os.ReadFile(filepath.Join(dir, "new"))
	require.NoError(t, err)
	require.Equal(t, "written\n", string(written))
	require.NoError(t, os.Remove(filepath.Join(dir, "new")))
}

func (s *site) install(t *testing.T) {
	fs := s.ceph.FSName
	conf := s.user(t).WriteFile("ceph.conf", s.ceph.Run(t, "config", "generate-minimal-conf"))
	install := func(filesystem, keyring string) blackbox.Result {
		return s.run(t, "install", "--fs-name", filesystem, "--ceph-conf", conf, "--keyring", keyring, "--mounter", "fuse",
			"--set", "controller.replicas=1,images.plugin.tag="+s.Image(cluster.CephCSI).Tag)
	}
	good := s.keyring(t, "k8s", capsWith(fs, nil)...)
	install(fs, s.user(t).WriteFile("wrong.keyring", fixtures.Keyring("k8s", fixtures.Key("wrong")))).Exits(1, "the monitors refuse client.k8s: the key is wrong")
	install("absent", good).Exits(1, "there is no filesystem absent", "it sees: "+fs)
	refused := install(fs, s.keyring(t, "no-osd", capsWith(fs, map[string]string{"osd": "allow rw tag cephfs metadata=" + fs})...)).
		Exits(1, "may not write to the data pool: it lacks that osd cap", "created the subvolume group csi")
	assert.Empty(t, s.Kubectl(t, "get", "secrets,pods", "-n", "ceph-csi", "-o", "name"))

	// The printed command must really fix it.
	_, fix, _ := strings.Cut(refused.Stdout, "fix: ")
	fix, _, _ = strings.Cut(fix, "\n")
	s.user(t).With("CEPH_CONF="+s.ceph.Conf).Run("/bin/sh", "-c", fix).OK()
	install(fs, "no-osd.keyring").OK("registered on 3 nodes")
	install(fs, good).OK("revision 1: 1 object changed")
	install(fs, good).OK("Nothing to do")
}

func (s *site) check(t *testing.T) {
	s.run(t, "check").OK("StorageClass cephfs-csi works")
	assert.JSONEq(t, "[]", s.ceph.Run(t, "fs", "subvolume", "ls", s.ceph.FSName, "csi"))
	assert.Empty(t, s.Kubectl(t, "get", "pv,pvc", "-A", "-o", "name"))

	setCaps := func(changes map[string]string) {
		s.ceph.Run(t, append([]string{"auth", "caps", "client.k8s"}, capsWith(s.ceph.FSName, changes)...)...)
	}
	setCaps(map[string]string{"osd": "allow rw tag cephfs metadata=" + s.ceph.FSName})
	s.run(t, "check").Exits(3, "osd cap does not cover the pool")
	setCaps(nil)

	setKey := func(key string) {
		s.Kubectl(t, "patch", "secret", "cephfs-csi-user", "-n", "ceph-csi", "-p", `{"stringData":{"userKey":"`+key+`","adminKey":"`+key+`"}}`)
	}
	setKey(fixtures.Key("wrong"))
	s.run(t, "check").Exits(3, "the monitors refuse the user or its key")
	s.run(t, "upgrade", "--keyring", "k8s.keyring").OK()
}

func (s *site) importDirectory(t *testing.T) {
	dir := filepath.Join(s.root, "projects/web site")
	fill(t, dir)
	before := inventory(t, dir)
	keyring := s.keyring(t, "web", "mon", "allow r", "mds", "allow rw path=/projects", "osd", "allow rw pool="+s.ceph.DataPool)
	s.run(t, "import", "--path", "/projects/web site", "--pvc", "default/web").Exits(1, "mds cap does not cover this directory")
	s.run(t, "import", "--path", "/projects/typo", "--pvc", "default/web", "--keyring", keyring).Exits(1, "the directory does not exist")
	s.run(t, "import", "--path", "/projects/web site", "--pvc", "default/web", "--keyring", keyring).OK("is Bound")
	pod := fixtures.PodSpec(cluster.Busybox, "web")
	pod.NodeName = "worker1"
	s.deploy(t, "web", pod)
	s.requireServes(t, "web", dir)
	assert.Equal(t, before, inventory(t, dir))
}

// legacyClaim makes a directory, a user and a claim as the old provisioner did, with the data in a RADOS namespace of its own.
func (s *site) legacyClaim(t *testing.T, name string) (dir string) {
	old := fixtures.NewLegacy("default", name)
	source := old.Volume.Spec.CephFS
	dir = filepath.Join(s.root, source.Path)
	require.NoError(t, os.MkdirAll(dir, 0o755))
	require.NoError(t, syscall.Setxattr(dir, "ceph.dir.layout.pool_namespace", []byte("fsvolumens_"+name), 0))
	fill(t, dir)
	source.Monitors = []string{s.ceph.Monitor}
	old.Secret.Data["key"] = []byte(s.ceph.NewUser(t, source.User,
		"mon", "allow r", "mds", "allow r,allow rw path="+source.Path, "osd", "allow rw pool="+s.ceph.DataPool+" namespace=fsvolumens_"+name))
	fixtures.Create(t, s.Client, old)
	return dir
}

func (s *site) migrate(t *testing.T) {
	busy, grouped, unreadable := s.legacyClaim(t, "busy"), s.legacyClaim(t, "grouped"), s.legacyClaim(t, "unreadable")
	before := inventory(t, filepath.Dir(busy))
	require.Contains(t, before, "/"+filepath.Base(grouped)+"/db/table")
	s.ceph.Run(t, "auth", "caps", "client.k8s.default.unreadable", "mon", "allow r", "mds", "allow r")
	// On this Kubernetes, pods on in-tree volumes never start.
	pod := fixtures.PodSpec(cluster.Busybox, "busy")
	pod.NodeName = "worker1"
	s.deploy(t, "busy", pod)
	pod = fixtures.PodSpec(cluster.Busybox, "grouped")
	pod.SecurityContext = &corev1.PodSecurityContext{FSGroup: ptr.To[int64](2000)}
	s.deploy(t, "grouped", pod)
	require.NoError(t, kubeadm.Retry(t.Context(), func(context.Context) error {
		if status := s.user(t).Run(plugin, "status"); strings.Count(status.Stdout, "can no longer mount in-tree") < 2 {
			return errors.New(status.String())
		}
		return nil
	}))

	s.run(t, "status").Exits(3, "3 claims on in-tree cephfs volumes")
	s.run(t, "migrate", "--all", "--dry-run", "--scale-down").Exits(1, "2 claims would be migrated")
	s.run(t, "migrate", "--pvc", "default/busy", "--yes", "--scale-down").OK("1 claim migrated")
	s.run(t, "migrate", "--all", "--yes", "--scale-down").Exits(1, "0 claims migrated", "sets fsGroup 2000", "osd cap does not cover the pool")
	s.requireServes(t, "busy", busy)
	assert.Equal(t, before, inventory(t, filepath.Dir(busy)))

	s.run(t, "migrate", "--pvc", "default/busy", "--yes", "--scale-down", "--rollback").OK("1 claim rolled back")
	s.ceph.Run(t, "auth", "caps", "client.k8s.default."+filepath.Base(unreadable), "mon", "allow r", "mds", "allow r", "osd", "allow r")
	s.run(t, "upgrade", "--set", "fsGroupPolicy=None").OK()
	s.run(t, "migrate", "--all", "--yes", "--scale-down").OK("3 claims migrated")
	s.requireServes(t, "busy", busy)
	s.requireServes(t, "grouped", grouped)
	assert.Equal(t, before, inventory(t, filepath.Dir(busy)))
	s.Kubectl(t, "delete", "deployment", "grouped", "--cascade=foreground")
}

func (s *site) upgrade(t *testing.T) {
	s.run(t, "upgrade", "--set", "logLevel=1", "--yes").OK("was restarted on cp1, worker2", "worker1  default/busy-")
	s.requireServes(t, "web", filepath.Join(s.root, "projects/web site"))
	s.run(t, "status").OK("the node plugin is outdated on worker1")
}

func (s *site) retire(t *testing.T) {
	s.run(t, "migrate", "--all", "--yes", "--retire-provisioner").OK("is retired")
	s.run(t, "check", "--storage-class", "cephfs").OK("StorageClass cephfs works")
}

func (s *site) uninstall(t *testing.T) {
	before := inventory(t, filepath.Join(s.root, "volumes/default"))
	s.run(t, "uninstall", "--yes").Exits(1, "the driver still has 4 volumes")
	s.Kubectl(t, "delete", "deployment", "web", "busy", "--cascade=foreground")
	s.Kubectl(t, "delete", "pvc", "--all")
	s.Kubectl(t, "delete", "pv", "--all")
	s.run(t, "uninstall", "--yes").OK("is uninstalled")
	assert.Empty(t, s.Kubectl(t, "get", "secrets,pods", "-n", "ceph-csi", "-o", "name"))
	assert.Equal(t, before, inventory(t, filepath.Join(s.root, "volumes/default")), "deleting migrated claims and volumes must leave their data")
}
