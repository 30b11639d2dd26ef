// Package cephfs_test drives kubectl-cephfs against a real control plane. Kubelets, and so Ceph, are simulated.
package cephfs_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/cephfs/probe"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/blackbox"
	fixtures "github.com/kubestead/kubestead/test/fixtures/cephfs"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

func TestMain(m *testing.M) { lab.Main(m) }

const (
	plugin     = "kubectl-cephfs"
	namespace  = "ceph-csi"
	driverName = "cephfs.csi.ceph.com"
	// healthyReport is what the preflight's script writes when all is well.
	healthyReport = `{"failures":[],"monitors":["v1"],"release":18,"filesystems":["myfs"],"pools":["myfs_data"]}`
)

var driverKey = fixtures.Key("k8s")

// site is a lab, and an admin with a ceph.conf and a keyring who works through a proxy.
type site struct {
	*lab.Lab
	t     *testing.T
	proxy *proxy.Proxy
	user  blackbox.User
}

func newSite(t *testing.T, nodes ...*corev1.Node) *site {
	if nodes == nil {
		nodes = lab.Nodes(2)
	}
	s := &site{Lab: lab.Get(t, nodes...), t: t}
	s.proxy = proxy.New(t, s.Kubeconfig)
	s.user = s.proxy.User(t)
	s.user.WriteFile("ceph.conf", fixtures.Conf)
	s.user.WriteFile("k8s.keyring", fixtures.Keyring("k8s", driverKey))
	s.probesDo(nil)
	return s
}

// installedSite is a site with the driver and its class "cephfs-csi".
func installedSite(t *testing.T, flags ...string) *site {
	s := newSite(t)
	s.install(append(flags, "--skip-preflight", "--storage-class", "cephfs-csi")...).OK()
	s.proxy.Forget()
	return s
}

// probesDo lets probe pods succeed, unless fault returns another Behavior for one.
func (s *site) probesDo(fault func(*corev1.Pod) lab.Behavior) {
	s.SetBehavior(func(pod *corev1.Pod) lab.Behavior {
		if fault != nil && fault(pod) != (lab.Behavior{}) {
			return fault(pod)
		}
		return lab.Behavior{Exits: pod.Labels[probe.Label] != "", Message: healthyReport}
	})
}

func (s *site) start(args ...string) *blackbox.Process {
	return s.user.Start(plugin, append([]string{args[0], "--timeout=1m"}, args[1:]...)...)
}

// run fails the test if a key or the proxy's token is printed. Every made-up key starts with the same header.
func (s *site) run(args ...string) blackbox.Result {
	s.t.Helper()
	result := s.start(args...).Wait()
	for _, secret := range []string{driverKey[:16], "QVFDQVRTdHJBQUFB", proxy.Token} {
		require.NotContains(s.t, result.Output(), secret)
	}
	return result
}

func installArgs(flags ...string) []string {
	return append([]string{"install", "--fs-name", "myfs", "--ceph-conf", "ceph.conf", "--keyring", "k8s.keyring"}, flags...)
}

func (s *site) install(flags ...string) blackbox.Result {
	s.t.Helper()
	return s.run(installArgs(flags...)...)
}

// quietly requires that a command writes nothing.
func (s *site) quietly(args ...string) blackbox.Result {
	s.t.Helper()
	s.proxy.Forget()
	result := s.run(args...)
	require.Empty(s.t, s.proxy.Writes(), result.String())
	return result
}

func get[T any](t *testing.T, fetch func(context.Context, string, metav1.GetOptions) (T, error), name string) T {
	t.Helper()
	object, err := fetch(t.Context(), name, metav1.GetOptions{})
	require.NoError(t, err)
	return object
}

func create[T any](t *testing.T, post func(context.Context, T, metav1.CreateOptions) (T, error), object T) T {
	t.Helper()
	object, err := post(t.Context(), object, metav1.CreateOptions{})
	require.NoError(t, err)
	return object
}

func (s *site) volume(name string) *corev1.PersistentVolume {
	s.t.Helper()
	return get(s.t, s.Client.CoreV1().PersistentVolumes().Get, name)
}

func (s *site) volumes() []*corev1.PersistentVolume {
	volumes, err := kube.List(s.t.Context(), s.Client.CoreV1().PersistentVolumes(), kube.Query[*corev1.PersistentVolume]{})
	require.NoError(s.t, err)
	return volumes
}

func (s *site) claim(namespace, name string) *corev1.PersistentVolumeClaim {
	s.t.Helper()
	return get(s.t, s.Client.CoreV1().PersistentVolumeClaims(namespace).Get, name)
}

func (s *site) secret(name string) *corev1.Secret {
	s.t.Helper()
	return get(s.t, s.Client.CoreV1().Secrets(namespace).Get, name)
}

func (s *site) secretNames(selector string) (names []string) {
	secrets, err := kube.List(s.t.Context(), s.Client.CoreV1().Secrets(namespace), kube.Query[*corev1.Secret]{Labels: selector})
	require.NoError(s.t, err)
	for _, secret := range secrets {
		names = append(names, secret.Name)
	}
	return names
}

func (s *site) pods(namespace, selector string) []*corev1.Pod {
	pods, err := kube.List(s.t.Context(), s.Client.CoreV1().Pods(namespace), kube.Query[*corev1.Pod]{Labels: selector})
	require.NoError(s.t, err)
	return pods
}

func (s *site) config() string {
	return get(s.t, s.Client.CoreV1().ConfigMaps(namespace).Get, "cephfs-config").Data["config.json"]
}

func (s *site) nodePlugin() *appsv1.DaemonSet {
	return get(s.t, s.Client.AppsV1().DaemonSets(namespace).Get, "cephfs-node")
}

func (s *site) awaitPods(namespace, app string, count int) {
	s.t.Helper()
	s.Eventually(s.t, app+" has its pods", func() bool {
		pods := s.pods(namespace, "app="+app)
		return len(pods) == count && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !kube.PodReady(pod) })
	})
}

// deploy runs a Deployment whose pods mount claims.
func (s *site) deploy(namespace, name string, replicas int, pod corev1.PodSpec) {
	s.t.Helper()
	require.NoError(s.t, kube.Create(s.t.Context(), s.Client.CoreV1().ServiceAccounts(namespace).Create, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}))
	create(s.t, s.Client.AppsV1().Deployments(namespace).Create, fixtures.Deployment(namespace, name, int32(replicas), pod))
	s.awaitPods(namespace, name, replicas)
}

func (s *site) replicas(namespace, name string) int32 {
	return *get(s.t, s.Client.AppsV1().Deployments(namespace).Get, name).Spec.Replicas
}

func (s *site) requireNoProbes() {
	s.t.Helper()
	require.Empty(s.t, s.pods(namespace, probe.Label))
	require.Empty(s.t, s.secretNames(probe.Label))
	claims, err := s.Client.CoreV1().PersistentVolumeClaims(namespace).List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	require.Empty(s.t, claims.Items)
	for _, volume := range s.volumes() {
		require.False(s.t, volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.Namespace == namespace, "volume %s is left", volume.Name)
	}
}

func (s *site) addVolume(name, class string) {
	create(s.t, s.Client.CoreV1().PersistentVolumes().Create, fixtures.DynamicVolume(s.t, s.Client, name, class))
}
