package kubeconfigcluster_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/blackbox"
	fixtures "github.com/kubestead/kubestead/test/fixtures/kubeconfig"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

// oldHost stands only in ConfigMaps, from which nothing is dialled.
const oldHost = "old.invalid"

const holders = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: kubeadm-config, namespace: kube-system},
 data: {ClusterConfiguration: "# ours\nkind: ClusterConfiguration\ncontrolPlaneEndpoint: old.invalid\nnetworking: {}\n"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: cluster-info, namespace: kube-public},
 data: {kubeconfig: "clusters:\n- cluster:\n    server: https://old.invalid:6443\n  name: \"\"\ncontexts: null\n"}}
---
{apiVersion: v1, kind: Secret, type: bootstrap.kubernetes.io/token, metadata: {name: bootstrap-token-abcdef, namespace: kube-system},
 stringData: {token-id: abcdef, token-secret: "0123456789abcdef", usage-bootstrap-signing: "true"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: kube-proxy, namespace: kube-system},
 data: {kubeconfig.conf: "clusters:\n- cluster:\n    server: https://old.invalid:6443\n  name: default\n"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: kubernetes-services-endpoint, namespace: kube-system},
 data: {KUBERNETES_SERVICE_HOST: old.invalid, KUBERNETES_SERVICE_PORT: "6443"}}
`

func workload(kind, name, container, pod string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: %s, metadata: {name: %s, namespace: kube-system}, spec: {selector: {matchLabels: {app: %[2]s}},
 template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: main, image: none, %s}], %s}}}}
`, kind, name, container, pod)
}

// staleCluster has every holder of the endpoint. It returns a Proxy, whose URL is the new endpoint.
func staleCluster(t *testing.T) (l *lab.Lab, p *proxy.Proxy, move []string) {
	l = lab.Get(t, lab.Nodes(2)...)
	const fromEndpoint = "envFrom: [{configMapRef: {name: kubernetes-services-endpoint, optional: true}}]"
	l.Apply(t, holders+workload("DaemonSet", "kube-proxy", "", "volumes: [{name: config, configMap: {name: kube-proxy}}]")+
		workload("DaemonSet", "calico-node", fromEndpoint, "")+workload("Deployment", "calico-typha", fromEndpoint, "")+workload("DaemonSet", "bystander", "", ""))
	for _, name := range []string{"daemonset/kube-proxy", "daemonset/calico-node", "deployment/calico-typha", "daemonset/bystander"} {
		// The tests compare the workloads' status, which lags behind their pods.
		l.Kubectl(t, "rollout", "status", "--namespace=kube-system", "--timeout=1m", name)
	}
	l.Eventually(t, "cluster-info is signed", func() bool { return signature(t, l) != "" })
	p = proxy.New(t, l.Kubeconfig)
	return l, p, []string{"endpoint", fixtures.Folder{T: t}.Server(p.Kubeconfig), "--cluster-objects", "--yes"}
}

func signature(t *testing.T, l *lab.Lab) string {
	info, err := l.Client.CoreV1().ConfigMaps("kube-public").Get(t.Context(), "cluster-info", metav1.GetOptions{})
	require.NoError(t, err)
	return info.Data["jws-kubeconfig-abcdef"]
}

// state is what the holders say, and how often each workload has been changed.
func state(t *testing.T, l *lab.Lab) map[string]string {
	found := map[string]string{}
	maps, err := l.Client.CoreV1().ConfigMaps("").List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	for _, one := range maps.Items {
		if strings.Contains(holders, "name: "+one.Name+",") {
			delete(one.Data, "jws-kubeconfig-abcdef")
			found[one.Name] = fmt.Sprint(one.Data, one.Annotations)
		}
	}
	sets, err := l.Client.AppsV1().DaemonSets("kube-system").List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	for _, set := range sets.Items {
		found["DaemonSet "+set.Name] = fmt.Sprint(set.Generation, set.Status.UpdatedNumberScheduled, set.Status.NumberReady)
	}
	typha, err := l.Client.AppsV1().Deployments("kube-system").Get(t.Context(), "calico-typha", metav1.GetOptions{})
	require.NoError(t, err)
	found["typha"] = fmt.Sprint(typha.Generation)
	return found
}

func movedTo(endpoint string) map[string]string {
	address := strings.TrimPrefix(endpoint, "https://")
	_, port, _ := strings.Cut(address, ":")
	return map[string]string{
		"kubeadm-config":               "map[ClusterConfiguration:# ours\nkind: ClusterConfiguration\ncontrolPlaneEndpoint: \"" + address + "\"\nnetworking: {}\n] map[]",
		"cluster-info":                 "map[kubeconfig:clusters:\n- cluster:\n    server: " + endpoint + "\n  name: \"\"\ncontexts: null\n] map[]",
		"kube-proxy":                   "map[kubeconfig.conf:clusters:\n- cluster:\n    server: " + endpoint + "\n  name: default\n] map[]",
		"kubernetes-services-endpoint": "map[KUBERNETES_SERVICE_HOST:127.0.0.1 KUBERNETES_SERVICE_PORT:" + port + "] map[]",
		"DaemonSet kube-proxy":         "2 2 2", "DaemonSet calico-node": "2 2 2", "DaemonSet bystander": "1 2 2", "typha": "2",
	}
}

func TestClusterObjectsMoveInASafeOrderAndOnlyOnce(t *testing.T) {
	l, p, move := staleCluster(t)
	user, signed := p.User(t), signature(t, l)
	fix(user, append(move, "--dry-run")...).OK("ConfigMap kube-public/cluster-info: to move from https://"+oldHost+":6443", "restart: DaemonSet kube-system/kube-proxy")
	fix(user, move[:3]...).Exits(1, "--yes")
	require.Empty(t, p.Writes())

	fix(user, move...).OK()
	assert.Equal(t, movedTo(move[1]), state(t, l))
	assert.NotEqual(t, signed, signature(t, l))
	var order []string
	for _, write := range p.Writes() {
		if name := write.Path[strings.LastIndex(write.Path, "/")+1:]; !strings.Contains(write.Path, "/leases") && (order == nil || order[len(order)-1] != name) {
			order = append(order, name)
		}
	}
	assert.Equal(t, []string{"kubeadm-config", "cluster-info", "kube-proxy", "kubernetes-services-endpoint", "calico-typha", "calico-node", "kubernetes-services-endpoint"}, order)

	p.Forget()
	assert.False(t, fix(user, append(move, "-o", "json")...).OK().Changed())
	assert.Empty(t, p.Writes())
}

func TestAMoveThatIsKilledAfterEachWriteIsFinishedByARerun(t *testing.T) {
	proxy.KillAfterEachWrite(t, 10, func(int) proxy.Round {
		l, p, move := staleCluster(t)
		user := p.User(t)
		return proxy.Round{
			Proxy: p,
			Start: func() *blackbox.Process { return user.Start(plugin, move...) },
			Check: func() { require.Equal(t, movedTo(move[1]), state(t, l)) },
		}
	})
}

func TestAMoveSurvivesAFlakyServer(t *testing.T) {
	l, p, move := staleCluster(t)
	p.SetFaults(proxy.Flaky(5))
	fix(p.User(t), move...).OK()
	assert.Equal(t, movedTo(move[1]), state(t, l))
}

func TestAMoveFinishesAcrossAnAPIServerRestart(t *testing.T) {
	l, p, move := staleCluster(t)
	user := p.User(t)
	p.FinishAcross(func() { l.RestartAPIServer(t) }, 3, func() *blackbox.Process { return user.Start(plugin, move...) })
	assert.Equal(t, movedTo(move[1]), state(t, l))
}

func TestAMoveOutlastsARefusalOfEachOfItsRequests(t *testing.T) {
	l, p, move := staleCluster(t)
	refuseEachOnce(p)
	fix(p.User(t), move...).OK()
	assert.Equal(t, movedTo(move[1]), state(t, l))
}

func TestPodsThatDoNotComeBackPutTheOldEndpointBack(t *testing.T) {
	l, p, move := staleCluster(t)
	before := state(t, l)
	l.SetBehavior(func(pod *corev1.Pod) lab.Behavior {
		if pod.Labels["app"] == "kube-proxy" && pod.Labels["pod-template-generation"] == "2" {
			return lab.Behavior{Waiting: "CrashLoopBackOff"}
		}
		return lab.Behavior{}
	})
	fix(p.User(t), append(move, "--restart-timeout=10s")...).Exits(1, "pod kube-proxy-", "CrashLoopBackOff", "It is back at https://"+oldHost+":6443")
	after := state(t, l)
	for _, name := range []string{"kube-proxy", "kubernetes-services-endpoint", "DaemonSet calico-node"} {
		assert.Equal(t, before[name], after[name])
	}
}

func TestAnAccountWithoutTheRightsIsToldBeforeAnyWrite(t *testing.T) {
	l, _, _ := staleCluster(t)
	before, limited := state(t, l), l.Account(t, kube.Rights("", "configmaps", "get", "update")...)
	fix(blackbox.NewUser(t, limited), "endpoint", strings.Replace(l.URL, "127.0.0.1", "localhost", 1), "--cluster-objects", "--yes").
		Exits(1, "patch daemonsets.apps in namespace kube-system")
	assert.Equal(t, before, state(t, l))
	assert.Equal(t, l.URL, fixtures.Folder{T: t}.Server(limited))
}

func TestOfTwoAdminsOneMovesTheObjectsAndTheOtherIsToldWho(t *testing.T) {
	l, p, move := staleCluster(t)
	reached, release := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() { close(reached); <-release })
	p.SetFaults(func(request proxy.Request) (none proxy.Fault) {
		if request.Method == http.MethodPut && strings.HasSuffix(request.Path, "/kubeadm-config") {
			hold()
		}
		return none
	})
	first := p.User(t).Start(plugin, move...)
	<-reached
	fix(p.User(t), move...).Exits(1, "another run holds Lease", "kubeconfig-fix endpoint by tester")
	close(release)
	first.Wait().OK()
	assert.Equal(t, movedTo(move[1]), state(t, l))
}
