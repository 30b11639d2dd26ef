//go:build e2e

// Package calico runs kubectl-calico on a real cluster with Calico's real images.
//
// The tests share one cluster. Each asks for the install that it needs, which replaces the one before it, so any order works.
// In file order, the first install meets a cluster that has never had a CNI.
package calico

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/e2e/cluster"
)

const plugin = "kubectl-calico"

func TestMain(m *testing.M) { cluster.Main(m, plugin) }

type installation int

const (
	nothingInstalled installation = iota
	plainChart
	changedRelease
	upstreamManifest
)

// installed is what runs on the shared cluster.
var installed installation

// withChart returns the cluster as `install` with no flags leaves it. A test that changes the release calls withValues instead.
func withChart(t testing.TB) (*cluster.Cluster, blackbox.User) {
	t.Helper()
	if installed == plainChart {
		c := withImages(t)
		return c, c.User(t)
	}
	c, user := withValues(t)
	installed = plainChart
	return c, user
}

// withValues returns the cluster after a fresh `install` with these arguments.
func withValues(t testing.TB, args ...string) (*cluster.Cluster, blackbox.User) {
	t.Helper()
	c, user := withoutCalico(t)
	installed = changedRelease
	t.Log(user.Run(plugin, append([]string{"install", "--timeout=3m"}, args...)...).OK("is ready").Output())
	c.WaitForReadyNodes(t)
	return c, user
}

// withUpstream returns the cluster with Calico's own manifest applied.
func withUpstream(t testing.TB) (*cluster.Cluster, blackbox.User) {
	t.Helper()
	manifest := cluster.CalicoManifest(t)
	c, user := withoutCalico(t)
	installed = upstreamManifest
	c.Kubectl(t, "apply", "--filename", manifest)
	for _, workload := range []string{"daemonset/calico-node", "deployment/calico-kube-controllers"} {
		c.Kubectl(t, "rollout", "status", "--namespace=kube-system", workload)
	}
	c.WaitForReadyNodes(t)
	return c, user
}

func withImages(t testing.TB) *cluster.Cluster {
	t.Helper()
	return cluster.Get(t, cluster.CalicoNode, cluster.CalicoCNI, cluster.CalicoControllers)
}

func withoutCalico(t testing.TB) (*cluster.Cluster, blackbox.User) {
	t.Helper()
	c := withImages(t)
	user := c.User(t)
	if installed == nothingInstalled {
		return c, user
	}
	// A pod can go only while the CNI that gave it an address still works.
	for _, pod := range podsIn(t, c, metav1.NamespaceAll, "") {
		if !pod.Spec.HostNetwork && pod.Namespace != metav1.NamespaceSystem {
			c.Kubectl(t, "delete", "pod", "--namespace", pod.Namespace, pod.Name, "--grace-period=1", "--ignore-not-found")
		}
	}
	if installed == upstreamManifest {
		user.Run(plugin, "adopt").OK()
	}
	user.Run(plugin, "uninstall", "--purge", "--yes").OK("Calico is uninstalled")
	installed = nothingInstalled
	// What a reboot would clear. At a grace period of 0, the processes outlive their pods.
	for _, node := range c.Nodes {
		node.Shell(t, `while pgrep -x 'calico-node|bird|bird6' >/dev/null; do sleep 0.1; done
			ip link delete vxlan.calico 2>/dev/null || true
			ip route flush proto bird; ip route flush proto 80; rm -f /var/lib/calico/*`)
		c.Kubectl(t, "annotate", "node", node.Name, "projectcalico.org/IPv4VXLANTunnelAddr-")
	}
	return c, user
}

func podsIn(t testing.TB, c *cluster.Cluster, namespace, selector string) []corev1.Pod {
	t.Helper()
	pods, err := c.Client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{LabelSelector: selector})
	require.NoError(t, err)
	return pods.Items
}

// podIdentity tells whether a pod has been replaced, or a container of it restarted.
type podIdentity struct {
	UID      types.UID
	Restarts int32
}

// calicoPods returns Calico's pods by "WORKLOAD on NODE".
func calicoPods(t testing.TB, c *cluster.Cluster) map[string]podIdentity {
	t.Helper()
	identities := map[string]podIdentity{}
	for _, pod := range podsIn(t, c, metav1.NamespaceSystem, "k8s-app in (calico-node, calico-typha, calico-kube-controllers)") {
		identity := podIdentity{UID: pod.UID}
		for _, status := range pod.Status.ContainerStatuses {
			identity.Restarts += status.RestartCount
		}
		identities[fmt.Sprint(pod.Labels["k8s-app"], " on ", pod.Spec.NodeName)] = identity
	}
	return identities
}

func daemonSetField(t testing.TB, c *cluster.Cluster, path string) string {
	t.Helper()
	return strings.TrimSpace(c.Kubectl(t, "get", "daemonset/calico-node", "--namespace=kube-system", "--output=jsonpath={"+path+"}"))
}
