package calicolifecycle

import (
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/calico/probe"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

const (
	current = "v3.32.1"
	next    = "v3.32.2"
)

func (s *site) image(deployment string) string {
	object, err := s.Client.AppsV1().Deployments(namespace).Get(s.t.Context(), deployment, metav1.GetOptions{})
	require.NoError(s.t, err)
	return object.Spec.Template.Spec.Containers[0].Image
}

// requireFinished requires that every node runs a version, and that nothing of an upgrade is left.
func (s *site) requireFinished(version string) {
	s.t.Helper()
	require.Equal(s.t, []string{version}, slices.Compact(slices.Collect(maps.Values(s.versions()))))
	require.Equal(s.t, appsv1.RollingUpdateDaemonSetStrategyType, s.strategy())
	require.NotContains(s.t, s.release().Latest().Values, "staged")
	require.Empty(s.t, s.pods(probe.PurposeLabel))
}

func TestUpgradeInto332GoesInOrder(t *testing.T) {
	s := running(t, 3, testdata(t, "customised"))
	s.adopt()
	s.removeCRDs("tiers.crd.projectcalico.org")
	s.Apply(t, testdata(t, "adminnetworkpolicies"))
	s.Kubectl(t, "wait", "--for=condition=Established", "crd/adminnetworkpolicies.policy.networking.k8s.io")
	s.Apply(t, "{apiVersion: policy.networking.k8s.io/v1alpha1, kind: AdminNetworkPolicy, metadata: {name: deny-all}}")
	s.refuses("upgrade --yes", "no longer enforces AdminNetworkPolicy", "adminnetworkpolicy/deny-all")
	s.Kubectl(t, "delete", "adminnetworkpolicies", "--all")

	s.run("upgrade", "--dry-run").OK("+        image: mirror.example.com/quay/calico/node:v3.32.1", "After the nodes: calico-typha, then calico-kube-controllers")
	s.refuses("upgrade", "pass --yes")

	var mutex sync.Mutex
	var steps []string
	s.proxy.SetFaults(func(request proxy.Request) proxy.Fault {
		for step, prefix := range map[string]string{
			"pull": "POST /api/v1/namespaces/kube-system/pods", "CRDs": "PATCH /apis/apiextensions", "node": "DELETE /api/v1/namespaces/kube-system/pods/calico-node",
			"rights": "PATCH /apis/rbac", "typha": "PATCH /apis/apps/v1/namespaces/kube-system/deployments/calico-typha",
			"controllers": "PATCH /apis/apps/v1/namespaces/kube-system/deployments/calico-kube",
		} {
			if request.Write && strings.HasPrefix(request.Method+" "+request.Path, prefix) {
				mutex.Lock()
				steps = append(steps, step)
				mutex.Unlock()
			}
		}
		return proxy.Fault{}
	})
	s.run("upgrade", "--node", "node-2").OK("paused with 2 nodes to go")
	require.Equal(t, map[string]string{"node-1": "v3.31.7", "node-2": current, "node-3": "v3.31.7"}, s.versions())
	require.Equal(t, appsv1.OnDeleteDaemonSetStrategyType, s.strategy())
	require.Contains(t, s.image("calico-typha"), "v3.31.7")
	require.Contains(t, s.image("calico-kube-controllers"), "v3.31.7")
	require.Contains(t, s.Kubectl(t, "get", "clusterrole/calico-node", "-o", "jsonpath={.rules}"), "adminnetworkpolicies")
	s.refuses("install", "an upgrade of Calico is unfinished")
	require.Equal(t, []string{"pull", "CRDs"}, steps[:2])
	require.Equal(t, "node", steps[len(steps)-1])

	steps = nil
	canary := s.uids()["calico-node on node-2"]
	s.run("upgrade", "--yes").OK()
	require.Equal(t, []string{"pull", "pull", "node", "node", "typha", "controllers", "rights"}, steps)
	require.Equal(t, canary, s.uids()["calico-node on node-2"])
	require.NotContains(t, s.Kubectl(t, "get", "clusterrole/calico-node", "-o", "jsonpath={.rules}"), "adminnetworkpolicies")
	s.requireFinished(current)
}

func TestUpgradeKeepsValuesAndRestartsOnlyWhatChanges(t *testing.T) {
	s := installed(t, 2, "--set", "mtu=1400,node.env.KEPT=1,node.env.DROPPED=1")
	before := s.uids()
	s.run("upgrade", "--set", "node.maxUnavailable=2").OK()
	s.run("upgrade", "--yes", "--set", "controllers.env.LOG_LEVEL=debug").OK()
	for _, pod := range []string{"calico-node on node-1", "calico-node on node-2"} {
		require.Equal(t, before[pod], s.uids()[pod])
	}

	controllers := s.pods("k8s-app=calico-kube-controllers")[0].UID
	s.run("upgrade", "--yes", "--set", "node.env.DROPPED=null").OK("Rolled 2 nodes")
	require.Subset(t, s.env(), map[string]string{"KEPT": "1", "FELIX_VXLANMTU": "1400"})
	require.NotContains(t, s.env(), "DROPPED")
	require.Equal(t, controllers, s.pods("k8s-app=calico-kube-controllers")[0].UID)
	s.requireFinished(current)

	s.refuses("upgrade --yes --set encapsulation=IPIP", "the encapsulation is VXLAN")
	s.refuses("upgrade --yes --set ipv4.cidr=10.9.0.0/16", "Calico would ignore them")
	s.refuses("upgrade --yes --set datastore=etcd,etcd.endpoints={https://e.invalid}", "the datastore is kubernetes")
	s.refuses("upgrade --yes --version v3.33.1", "runs only Calico v3.32")
	s.refuses("upgrade --node node-9", "no node has the name")
	s.refuses("upgrade --node node-9 --set mtu=1300", "no node has the name")
	s.idles("upgrade", "--rollback")
	s.run("upgrade", "--rollback", "--set", "mtu=1").Exits(2)
}

func TestAFailedCanaryIsPutBack(t *testing.T) {
	s := installed(t, 3, "--set", "node.maxUnavailable=3")
	before, values := s.uids(), s.release().Deployed().Values
	s.breakPods("calico-node", next)

	var result struct {
		PutBack    []string
		Unfinished bool
		Version    string
	}
	s.run("upgrade", "--yes", "--version", next, "--set", "mtu=1400", "-o", "json").
		Exits(1, "stopped at node node-1", "CrashLoopBackOff", "exec format error", "no other node was touched").JSON(&result)
	require.Equal(t, []any{[]string{"node-1"}, false, current}, []any{result.PutBack, result.Unfinished, result.Version})
	s.awaitRest()
	s.requireFinished(current)
	require.Equal(t, values, s.release().Deployed().Values)
	require.Equal(t, "0", s.install().ConfigMaps["calico-config"]["veth_mtu"])
	before["calico-node on node-1"] = s.uids()["calico-node on node-1"]
	require.Equal(t, before, s.uids())

	s.SetBehavior(nil)
	s.run("upgrade", "--yes", "--version", next, "--set", "mtu=1400").OK("Rolled 3 nodes")
	s.requireFinished(next)
}

func TestALaterFailurePausesTheUpgrade(t *testing.T) {
	s := installed(t, 3)
	s.breakPods("calico-node", next, "node-2")
	for _, way := range []struct{ flag, version string }{{"--rollback", current}, {"--skip-prepull", next}} {
		s.run("upgrade", "--yes", "--version", next).Exits(1, "stopped at node node-2", "paused with 1 node on the new one")
		require.Equal(t, map[string]string{"node-1": next, "node-2": current, "node-3": current}, s.versions())
		require.Contains(t, s.image("calico-kube-controllers"), current)

		if way.version == next {
			s.SetBehavior(nil)
		}
		s.run("upgrade", "--yes", way.flag).OK()
		s.requireFinished(way.version)
		require.Contains(t, s.image("calico-kube-controllers"), way.version)
	}
}

func TestFailingControllersAreAwaitedAgainOrRolledBack(t *testing.T) {
	s := installed(t, 1)
	s.breakPods("calico-kube-controllers", next)
	for range 2 {
		process := s.user.Start(plugin, "upgrade", "--yes", "--version", next)
		process.AwaitStderr("CrashLoopBackOff")
		process.Signal(os.Interrupt)
		process.Wait().Exits(1, "calico-kube-controllers has 0 of 1 pods ready")
	}
	s.run("upgrade", "--yes", "--rollback").OK()
	s.requireFinished(current)
	require.Contains(t, s.image("calico-kube-controllers"), current)
}

func TestAnImageThatCannotBePulledChangesNothing(t *testing.T) {
	s := installed(t, 3)
	before := s.uids()
	s.SetBehavior(func(pod *corev1.Pod) lab.Behavior {
		if pod.Spec.NodeName == "node-3" {
			return lab.Behavior{Waiting: "ImagePullBackOff", Message: "no route to host"}
		}
		return lab.Behavior{}
	})
	s.run("upgrade", "--yes", "--version", next).Exits(1, "node node-3 cannot get the new images", "no route to host")
	require.Equal(t, before, s.uids())
	require.Equal(t, 1, s.release().Latest().Number)
}

func TestUpgradeLeavesANodeThatIsDownToTheController(t *testing.T) {
	s := installed(t, 3)
	s.SetNodeReady(t, "node-3", false)
	s.refuses("upgrade --yes --set mtu=1400", "the budget of 1 unavailable node is used up by node-3")
	s.run("upgrade", "--yes", "--set", "mtu=1400", "--max-unavailable", "2").OK("Skipped node-3")
	require.Equal(t, appsv1.RollingUpdateDaemonSetStrategyType, s.strategy())
}
