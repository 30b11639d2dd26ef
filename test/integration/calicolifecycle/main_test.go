// Package calicolifecycle runs the built plugin's chart commands against a real control plane with simulated nodes.
package calicolifecycle

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/test/blackbox"
	fixtures "github.com/kubestead/kubestead/test/fixtures/calico"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

const (
	plugin    = "kubectl-calico"
	namespace = metav1.NamespaceSystem
)

func TestMain(m *testing.M) { lab.Main(m) }

// site is an empty cluster with Calico's CRDs, and an admin who reaches it through a proxy.
type site struct {
	*lab.Lab
	t     *testing.T
	proxy *proxy.Proxy
	user  blackbox.User
}

func newSite(t *testing.T, nodes int) *site {
	t.Helper()
	s := &site{Lab: lab.Get(t, lab.Nodes(nodes)...), t: t}
	fixtures.ApplyCRDs(t, s.Client)
	s.proxy = proxy.New(t, s.Kubeconfig)
	s.user = s.proxy.User(t)
	return s
}

// installed returns a site after `install` with these arguments.
func installed(t *testing.T, nodes int, args ...string) *site {
	t.Helper()
	s := newSite(t, nodes)
	s.run(append([]string{"install"}, args...)...).OK()
	return s
}

// running returns a site on which a manifest's pods are ready.
func running(t *testing.T, nodes int, manifest string) *site {
	t.Helper()
	s := newSite(t, nodes)
	s.Apply(t, manifest)
	s.awaitRest()
	return s
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name + ".yaml")
	require.NoError(t, err)
	return string(text)
}

// run runs the plugin, so that the proxy then holds just its requests.
func (s *site) run(args ...string) blackbox.Result {
	s.t.Helper()
	s.proxy.Forget()
	result := s.user.Run(plugin, append(args, "--timeout=90s")...)
	// The proxy's token and every credential in the fixtures hold this word.
	require.NotContains(s.t, result.Output(), "planted")
	return result
}

// refuses requires that a command fails with these words, before any write.
func (s *site) refuses(command string, words ...string) {
	s.t.Helper()
	s.run(strings.Fields(command)...).Exits(1, words...)
	require.Empty(s.t, s.proxy.Writes(), command)
}

// idles requires that a command finds nothing to do, and writes nothing.
func (s *site) idles(args ...string) {
	s.t.Helper()
	require.False(s.t, s.run(append(args, "-o", "json")...).OK().Changed())
	require.Empty(s.t, s.proxy.Writes())
}

func (s *site) install() *calico.Install {
	s.t.Helper()
	install, err := calico.Find(s.t.Context(), s.Client, "")
	require.NoError(s.t, err)
	return install
}

func (s *site) env() map[string]string { return s.install().Env(calico.NodeContainer) }

func (s *site) strategy() appsv1.DaemonSetUpdateStrategyType {
	return s.install().DaemonSet.Spec.UpdateStrategy.Type
}

func (s *site) release() *release.Manager {
	s.t.Helper()
	manager, err := release.Open(s.t.Context(), s.Client, namespace, "calico", nil)
	require.NoError(s.t, err)
	return manager
}

func (s *site) pods(selector string) []*corev1.Pod {
	s.t.Helper()
	pods, err := kube.List(s.t.Context(), s.Client.CoreV1().Pods(""), kube.Query[*corev1.Pod]{Labels: selector})
	require.NoError(s.t, err)
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// uids returns the pods by "WORKLOAD on NODE".
func (s *site) uids() map[string]types.UID {
	uids := map[string]types.UID{}
	for _, pod := range s.pods("") {
		uids[fmt.Sprint(pod.Labels["k8s-app"], " on ", pod.Spec.NodeName)] = pod.UID
	}
	return uids
}

// versions returns the tag that each node's calico-node runs.
func (s *site) versions() map[string]string {
	versions := map[string]string{}
	for _, pod := range s.pods("k8s-app=calico-node") {
		versions[pod.Spec.NodeName] = calico.PodVersion(&pod.Spec)
	}
	return versions
}

// awaitRest returns once the controllers have seen every change, and all the pods that they want are ready.
func (s *site) awaitRest() {
	s.t.Helper()
	s.Eventually(s.t, "the workloads are at rest", func() bool {
		sets, err := kube.List(s.t.Context(), s.Client.AppsV1().DaemonSets(""), kube.Query[*appsv1.DaemonSet]{})
		require.NoError(s.t, err)
		deployments, err := kube.List(s.t.Context(), s.Client.AppsV1().Deployments(""), kube.Query[*appsv1.Deployment]{})
		require.NoError(s.t, err)
		return !slices.ContainsFunc(sets, func(d *appsv1.DaemonSet) bool {
			return d.Status.ObservedGeneration < d.Generation || d.Status.NumberReady == 0 || d.Status.NumberReady < d.Status.DesiredNumberScheduled
		}) && !slices.ContainsFunc(deployments, func(d *appsv1.Deployment) bool {
			return d.Status.ObservedGeneration < d.Generation || d.Status.ReadyReplicas < *d.Spec.Replicas || d.Status.UpdatedReplicas < d.Status.Replicas
		})
	})
}

// breakPods makes the pods of a workload crash if they run a tag, on the given nodes or on all.
func (s *site) breakPods(workload, tag string, nodes ...string) {
	s.SetBehavior(func(pod *corev1.Pod) lab.Behavior {
		if pod.Labels["k8s-app"] == workload && strings.HasSuffix(pod.Spec.Containers[0].Image, ":"+tag) && (len(nodes) == 0 || slices.Contains(nodes, pod.Spec.NodeName)) {
			return lab.Behavior{Waiting: "CrashLoopBackOff", Log: "exec format error"}
		}
		return lab.Behavior{}
	})
}
