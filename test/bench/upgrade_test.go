package bench

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
)

// BenchmarkUpgrade changes a value that replaces every pod. The pods start at once, so the time is that of the tools and the controllers.
func BenchmarkUpgrade(b *testing.B) {
	for _, nodes := range []int{3, 100} {
		for _, c := range []struct {
			name, namespace, daemonSet, change string
			install                            func(blackbox.User)
		}{
			{"calico", "kube-system", "calico-node", "--set=mtu=1400", func(user blackbox.User) { user.Run("kubectl-calico", "install").OK() }},
			{"cephfs", "ceph-csi", "cephfs-node", "--set=logLevel=1", installCephFS},
		} {
			user := lab.Get(b).User(b)
			install := func() {
				lab.Get(b, lab.Nodes(nodes)...)
				c.install(user)
			}
			withHelm := func(helm string) contender {
				return contender{name: helm + " upgrade --wait, kubectl rollout status", setUp: install, run: func() {
					user.Run(helm, "upgrade", c.name, filepath.Join(blackbox.Root(), "charts", c.name), "--namespace", c.namespace, "--reuse-values", "--wait", c.change).OK()
					// Helm 3 returns while the last pods are still starting.
					user.Run("kubectl", "rollout", "status", "--namespace", c.namespace, "daemonset/"+c.daemonSet).OK()
				}}
			}
			compare(b, fmt.Sprintf("Replace every pod of %s, %d simulated nodes", c.name, nodes), 3,
				contender{name: c.name + " upgrade", setUp: install, run: func() { user.Run("kubectl-"+c.name, "upgrade", "--yes", c.change).OK() }},
				withHelm("helm3"), withHelm("helm4"))
		}
	}
}
