// Package calico_test drives kubectl-calico's roll and its inspecting commands against a real control plane.
package calico_test

import (
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/roll"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/blackbox"
	fixtures "github.com/kubestead/kubestead/test/fixtures/calico"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

const plugin = "kubectl-calico"

func TestMain(m *testing.M) { lab.Main(m) }

// cluster is a lab with a healthy Calico, and a user whose requests go through a proxy.
type cluster struct {
	*lab.Lab
	t       *testing.T
	proxy   *proxy.Proxy
	user    blackbox.User
	install *calico.Install
}

var crdsApplied sync.Once

func setUp(t *testing.T, fixture string, nodes ...*corev1.Node) *cluster {
	t.Helper()
	c := &cluster{Lab: lab.Get(t, nodes...), t: t}
	crdsApplied.Do(func() { fixtures.ApplyCRDs(t, c.Client) })
	c.Apply(t, fixtures.Read(t, fixture))
	c.proxy = proxy.New(t, c.Kubeconfig)
	c.user = c.proxy.User(t)
	var err error
	c.install, err = calico.Find(t.Context(), c.Client, "")
	require.NoError(t, err)
	c.awaitHealthy()
	return c
}

func (c *cluster) awaitHealthy() {
	c.t.Helper()
	c.Lab.User(c.t).Run(plugin, "status", "--wait", "--timeout", "1m").OK()
}

func (c *cluster) start(args ...string) *blackbox.Process { return c.user.Start(plugin, args...) }

func (c *cluster) run(args ...string) blackbox.Result {
	c.t.Helper()
	result := c.start(args...).Wait()
	require.NotContains(c.t, result.Output(), proxy.Token)
	return result
}

// await waits for something that a running command is to bring about, and fails at once if the command ends first.
func (c *cluster) await(process *blackbox.Process, what string, done func() bool) {
	c.t.Helper()
	c.Eventually(c.t, what, func() bool {
		select {
		case <-process.Ended():
			c.t.Fatalf("while waiting until %s, the command ended: %s", what, process.Wait())
		default:
		}
		return done()
	})
}

// roll runs a roll, requires its exit status and texts, and returns its result.
func (c *cluster) roll(code int, args ...string) (result roll.Result) {
	c.t.Helper()
	c.run(append([]string{"roll", "--yes", "-o", "json"}, args...)...).Exits(code).JSON(&result)
	return result
}

// refuses requires that a roll fails with these texts, and deletes no pod.
func (c *cluster) refuses(args string, texts ...string) {
	c.t.Helper()
	before := c.uids()
	c.run(append([]string{"roll", "--yes"}, strings.Fields(args)...)...).Exits(1, texts...)
	require.Empty(c.t, c.replacedSince(before))
}

// pods returns each node's calico-node pod.
func (c *cluster) pods() map[string]*corev1.Pod {
	pods, err := kube.List(c.t.Context(), c.Client.CoreV1().Pods(c.install.Namespace), c.install.PodQuery())
	if err != nil {
		c.t.Error(err)
	}
	byNode := map[string]*corev1.Pod{}
	for _, pod := range pods {
		byNode[calico.PodNode(pod)] = pod
	}
	return byNode
}

func (c *cluster) uids() map[string]types.UID {
	uids := map[string]types.UID{}
	for node, pod := range c.pods() {
		if pod.DeletionTimestamp == nil {
			uids[node] = pod.UID
		}
	}
	return uids
}

func (c *cluster) replacedSince(before map[string]types.UID) (nodes []string) {
	now := c.uids()
	for node, uid := range before {
		if now[node] != uid {
			nodes = append(nodes, node)
		}
	}
	slices.Sort(nodes)
	return nodes
}

// behave sets what new calico-node pods do on the named nodes, or on all.
func (c *cluster) behave(behavior lab.Behavior, nodes ...string) {
	c.SetBehavior(func(pod *corev1.Pod) lab.Behavior {
		if len(nodes) == 0 || slices.Contains(nodes, pod.Spec.NodeName) {
			return behavior
		}
		return lab.Behavior{}
	})
}

func (c *cluster) breakPod(node string) {
	c.t.Helper()
	_, err := c.Client.CoreV1().Pods(c.install.Namespace).Patch(c.t.Context(), c.pods()[node].Name, types.MergePatchType,
		[]byte(`{"metadata":{"annotations":{"`+lab.WaitingAnnotation+`":"CrashLoopBackOff"}}}`), metav1.PatchOptions{})
	require.NoError(c.t, err)
	c.Eventually(c.t, "the pod is broken", func() bool { return !kube.PodReady(c.pods()[node]) })
}

func (c *cluster) setNetworkUnavailable(node, status string) {
	_, err := c.Client.CoreV1().Nodes().PatchStatus(c.t.Context(), node,
		[]byte(`{"status":{"conditions":[{"type":"NetworkUnavailable","status":"`+status+`","reason":"CalicoIsDown"}]}}`))
	if err != nil {
		c.t.Error(err)
	}
}

func (c *cluster) patchDaemonSet(patch string) {
	c.t.Helper()
	_, err := c.Client.AppsV1().DaemonSets(c.install.Namespace).Patch(c.t.Context(), c.install.Name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(c.t, err)
}

const (
	onDelete = `{"spec":{"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}}`
	newImage = `{"spec":{"template":{"spec":{"containers":[{"name":"calico-node","image":"quay.io/calico/node:v3.32.2"}]}}}}`
)

func (c *cluster) journals() []corev1.ConfigMap {
	c.t.Helper()
	list, err := c.Client.CoreV1().ConfigMaps("").List(c.t.Context(), metav1.ListOptions{LabelSelector: roll.JournalLabel})
	require.NoError(c.t, err)
	return list.Items
}

// deletion is a request to delete a calico-node pod, with the nodes whose earlier deletion had no ready replacement by then.
type deletion struct {
	node      string
	stillDown []string
}

// recordDeletions notes each deletion as it passes the proxy, and calls then, if set, before it is forwarded.
func (c *cluster) recordDeletions(then func(node string)) (recorded func() []deletion) {
	var mutex sync.Mutex
	var deletions []deletion
	deleted := map[string]types.UID{}
	c.proxy.SetFaults(func(request proxy.Request) proxy.Fault {
		if request.Method != http.MethodDelete || !strings.Contains(request.Path, c.install.Namespace+"/pods/") {
			return proxy.Fault{}
		}
		mutex.Lock()
		defer mutex.Unlock()
		var next deletion
		pods := c.pods()
		for node, uid := range deleted {
			if pod := pods[node]; pod == nil || pod.UID == uid || !kube.PodReady(pod) {
				next.stillDown = append(next.stillDown, node)
			}
		}
		for node, pod := range pods {
			if pod.Name == path.Base(request.Path) {
				next.node, deleted[node] = node, pod.UID
			}
		}
		if deletions = append(deletions, next); then != nil {
			then(next.node)
		}
		return proxy.Fault{}
	})
	return func() []deletion {
		mutex.Lock()
		defer mutex.Unlock()
		return slices.Clone(deletions)
	}
}

func nodesOf(deletions []deletion) (nodes []string) {
	for _, one := range deletions {
		nodes = append(nodes, one.node)
	}
	return nodes
}

func doneNodes(result roll.Result) (nodes []string) {
	for _, done := range result.Done {
		nodes = append(nodes, done.Node)
	}
	return nodes
}

func windowsNode(number int) *corev1.Node {
	node := lab.Node(number)
	node.Labels[corev1.LabelOSStable], node.Status.NodeInfo.OperatingSystem = "windows", "windows"
	return node
}
