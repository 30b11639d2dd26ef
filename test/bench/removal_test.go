package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
)

// compareRemoval times a plugin's removal of a release beside Helm's.
func compareRemoval(b *testing.B, work string, user blackbox.User, install func(), namespace, release string, ours ...string) {
	withHelm := func(helm string) contender {
		return contender{name: helm + " uninstall --wait", setUp: install, run: func() {
			// In the foreground it waits for the pods, as the plugins do.
			user.Run(helm, "uninstall", release, "--namespace", namespace, "--wait", "--cascade=foreground").OK()
		}}
	}
	compare(b, work, 3,
		contender{name: strings.Join(ours, " "), setUp: install, run: func() { user.Run(ours[0], ours[1:]...).OK() }},
		withHelm("helm3"), withHelm("helm4"))
}

func BenchmarkUninstall(b *testing.B) {
	for _, nodes := range []int{3, 100} {
		user := lab.Get(b, lab.Nodes(nodes)...).User(b)
		compareRemoval(b, fmt.Sprintf("Uninstall Calico, %d nodes", nodes), user, func() { user.Run("kubectl-calico", "install").OK() },
			"kube-system", "calico", "kubectl-calico", "uninstall", "--yes")
		compareRemoval(b, fmt.Sprintf("Uninstall CephFS, %d nodes", nodes), user, func() { installCephFS(user) },
			"ceph-csi", "cephfs", cephFS, "uninstall", "--yes")
	}
}

func BenchmarkRevoke(b *testing.B) {
	for _, count := range []int{1, 200} {
		user := lab.Get(b).User(b)
		compareRemoval(b, fmt.Sprintf("Revoke an account, namespaces: %d", count), user,
			func() { user.Run(helmSetup, "grant", "ci", "--deploy-to", teams(count)).OK() },
			"default", "helm-deployer-ci", helmSetup, "revoke", "ci", "--yes")
	}
}

func BenchmarkRemoveTiller(b *testing.B) {
	manifest := blackbox.ReadFile(b, filepath.Join(blackbox.Root(), "test", "integration", "helmsetup", "testdata", "tiller.yaml"))
	const byHand = `$kubectl get clusterrolebindings,rolebindings --all-namespaces -o wide | grep tiller
$kubectl delete -n kube-system deployment/tiller-deploy service/tiller-deploy secret/tiller-secret serviceaccount/tiller clusterrolebinding/tiller-cluster-rule
$kubectl delete -n default rolebinding/tiller-as-user
$kubectl patch clusterrolebinding operators --type=json --patch='[{"op": "remove", "path": "/subjects/1"}]'`
	for _, namespaces := range []int{1, 200} {
		cluster := lab.Get(b, lab.Nodes(1)...)
		user := cluster.User(b)
		user.Run(helmSetup, "grant", "ci", "--deploy-to", teams(namespaces)).OK()
		install := func() { cluster.Apply(b, manifest) }
		compare(b, fmt.Sprintf("Remove Tiller, other namespaces with a binding: %d", namespaces), 5,
			contender{name: "helm-setup remove-tiller", setUp: install, run: func() { user.Run(helmSetup, "remove-tiller", "--yes").OK("7 objects changed") }},
			contender{name: "kubectl get, delete and patch", setUp: install, run: func() { script(user, byHand) }})
	}
}
