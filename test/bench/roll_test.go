package bench

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

const calicoPodStartUp = 5 * time.Second

// labWithCalico returns a lab in which our chart runs, with its defaults, on that many nodes.
func labWithCalico(b *testing.B, nodes int) *lab.Lab {
	b.Helper()
	l := lab.Get(b, lab.Nodes(nodes)...)
	require.NoError(b, l.UploadKubeadmConfig(b.Context()))
	l.User(b).Run("kubectl-calico", "install", "--yes", "--timeout", "0").OK()
	require.NoError(b, l.AddIPPool(b.Context(), "10.128.0.0/12"))
	l.User(b).Run("kubectl-calico", "status", "--wait").OK()
	return l
}

func slowCalicoPods(l *lab.Lab) {
	l.SetBehavior(func(*corev1.Pod) lab.Behavior { return lab.Behavior{Startup: calicoPodStartUp} })
}

func rolloutRestart(b *testing.B, l *lab.Lab, budget string) contender {
	daemonSet := func(args ...string) []string { return append(args, "--namespace=kube-system", "daemonset/calico-node") }
	return contender{
		name: "kubectl rollout restart and status, budget " + budget,
		setUp: func() {
			l.Kubectl(b, daemonSet("patch", "--patch", "spec: {updateStrategy: {rollingUpdate: {maxUnavailable: "+budget+"}}}")...)
		},
		run: func() {
			l.Kubectl(b, daemonSet("rollout", "restart")...)
			l.Kubectl(b, daemonSet("rollout", "status")...)
		},
	}
}

// BenchmarkRoll100Nodes takes 12 minutes, 9 of them for kubectl at a budget of 1.
func BenchmarkRoll100Nodes(b *testing.B) {
	for name, budget := range map[string]string{"SameBudget": "10%", "UpstreamBudget": "1"} {
		b.Run(name, func(b *testing.B) {
			l := labWithCalico(b, 100)
			slowCalicoPods(l)
			compare(b, "Roll 100 simulated nodes whose pods take 5 s", 1,
				contender{name: "kubectl calico roll --all, the chart's 10%", run: func() { l.User(b).Run("kubectl-calico", "roll", "--all", "--yes").OK() }},
				rolloutRestart(b, l, budget))
		})
	}
}

// rollPlaybook has the steps with which kismatic restarts a node's pod, and then the wait for Ready that it lacks.
const rollPlaybook = `
- hosts: localhost
  connection: local
  gather_facts: false
  vars:
    list: "{{ kubectl }} -n kube-system get pods -l k8s-app=calico-node --field-selector spec.nodeName={{ node | lower }} -o name"
  tasks:
    - command: "{{ list }}"
      register: old
    - command: "{{ kubectl }} -n kube-system delete {{ old.stdout }} --now"
    - command: "{{ list }}"
      register: now
      until: old.stdout not in now.stdout
      retries: 20
      delay: 6
    - command: "{{ kubectl }} -n kube-system wait pods -l k8s-app=calico-node --field-selector spec.nodeName={{ node | lower }} --for=condition=Ready"
      register: ready
      until: ready.rc == 0
      retries: 20
      delay: 1
`

func BenchmarkRollOneNode(b *testing.B) {
	require.NoError(b, blackbox.InstallTools("ansible"))
	l := labWithCalico(b, 100)
	slowCalicoPods(l)
	user := l.User(b).With("LC_ALL=C.UTF-8")
	playbook := user.WriteFile("roll.yaml", rollPlaybook)
	startUp := func() time.Duration { return calicoPodStartUp }
	compare(b, "Roll one of 100 simulated nodes: time beyond the pod's own 5 s", 5,
		contender{name: "kubectl calico roll --node", exclude: startUp, run: func() { user.Run("kubectl-calico", "roll", "--node", "NODE-7").OK() }},
		contender{name: "the playbook, and a wait for Ready", exclude: startUp, run: func() {
			user.Run("ansible-playbook", "-e", "node=NODE-7", "-e", "kubectl="+blackbox.Tool("kubectl"), playbook).OK()
		}})
}

// BenchmarkCalicoAtScale shares its clusters between roll, status and ipam, because the large one is slow to fill.
func BenchmarkCalicoAtScale(b *testing.B) {
	for _, nodes := range []int{50, 500, 5000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			l := labWithCalico(b, nodes)
			addBlocks(b, l, nodes)
			user := l.User(b)
			compare(b, fmt.Sprintf("Status of %d simulated nodes, each with an IPAM block", nodes), 3,
				contender{name: "kubectl calico status", run: func() { user.Run("kubectl-calico", "status").OK() }},
				contender{name: "kubectl get nodes,pods -o json", run: func() {
					user.Run("/bin/sh", "-c", `"$0" get nodes,pods -n kube-system -o json >/dev/null`, blackbox.Tool("kubectl")).OK()
				}})
			for _, command := range []string{"status", "ipam", "roll --node node-7"} {
				start, process := time.Now(), user.Start("kubectl-calico", strings.Fields(command)...)
				peak := process.PeakMiB()
				process.Wait().OK()
				note("%s: %.2f s, %.0f MiB", command, time.Since(start).Seconds(), peak)
			}

			counter := proxy.New(b, l.Kubeconfig)
			start, process := time.Now(), counter.User(b).Start("kubectl-calico", "roll", "--all", "--yes")
			peak := process.PeakMiB()
			process.Wait().OK()
			requests := len(counter.Requests())
			note("roll --all with pods that start at once: %.1f s, %.0f MiB, %d requests, %.2f for each node", time.Since(start).Seconds(), peak, requests, float64(requests)/float64(nodes))
		})
	}
}

// addBlocks gives each node a block in which 11 pods have addresses.
func addBlocks(b *testing.B, l *lab.Lab, nodes int) {
	b.Helper()
	var group errgroup.Group
	group.SetLimit(kube.Concurrency)
	for i := range nodes {
		node, holders, slots, free := lab.Node(i+1).Name, []string{}, slices.Repeat([]string{"null"}, 64), []string{}
		for slot := range slots {
			if slot > 10 {
				free = append(free, fmt.Sprint(slot))
				continue
			}
			slots[slot] = fmt.Sprint(slot)
			holders = append(holders, fmt.Sprintf(`{"handle_id": "k8s-pod-network.%064x", "secondary": {"node": %q, "namespace": "shop", "pod": "web-%d-%d", "timestamp": %q}}`,
				i*64+slot, node, i, slot, time.Now().UTC()))
		}
		block := &unstructured.Unstructured{}
		require.NoError(b, json.Unmarshal(fmt.Appendf(nil, `{"apiVersion": "crd.projectcalico.org/v1", "kind": "IPAMBlock", "metadata": {"name": "block-%d"}, "spec": {
			"cidr": "10.%d.%d.%d/26", "affinity": "host:%s", "strictAffinity": false, "allocations": [%s], "unallocated": [%s], "attributes": [%s]}}`,
			i, 128+i/1024, i/4%256, i%4*64, node, strings.Join(slots, ","), strings.Join(free, ","), strings.Join(holders, ",")), block))
		group.Go(func() error {
			_, err := l.Client.Dynamic.Resource(calico.CRDGroup.WithResource("ipamblocks")).Create(b.Context(), block, metav1.CreateOptions{})
			return err
		})
	}
	require.NoError(b, group.Wait())
}
