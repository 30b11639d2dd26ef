package bench

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/kubestead/kubestead/test/blackbox"
	fixtures "github.com/kubestead/kubestead/test/fixtures/calico"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

// calicoTimeout makes a stuck run fail with its reason.
const calicoTimeout = "--timeout=30s"

// helmOnCalico runs Helm on our Calico chart.
func helmOnCalico(user blackbox.User, helm, command string, flags ...string) {
	chart := filepath.Join(blackbox.Root(), "charts", "calico")
	args := []string{command, "calico", chart, "--namespace=kube-system", "--wait", calicoTimeout, "--set", "ipv4.enabled=true,ipv4.cidr=" + lab.PodCIDR}
	user.Run(helm, append(args, flags...)...).OK()
}

func BenchmarkCalicoNothingToChange(b *testing.B) {
	for _, nodes := range []int{3, 100} {
		cluster := lab.Get(b, lab.Nodes(nodes)...)
		user := cluster.User(b)
		user.Run("kubectl-calico", "install").OK()
		ours := func(command string) contender {
			return contender{name: "calico " + command, run: func() { user.Run("kubectl-calico", command).OK("Nothing to do") }}
		}
		theirs := func(helm string) contender {
			return contender{name: helm + " upgrade --wait", run: func() { helmOnCalico(user, helm, "upgrade") }}
		}
		compare(b, fmt.Sprintf("Calico with nothing to change, %d simulated nodes", nodes), 9, ours("upgrade"), ours("install"), theirs("helm3"), theirs("helm4"))

		counter := proxy.New(b, cluster.Kubeconfig)
		for _, command := range []string{"upgrade", "install"} {
			counter.Forget()
			counter.User(b).Run("kubectl-calico", command).OK()
			note("calico %s: %d requests, %d writes", command, len(counter.Requests()), len(counter.Writes()))
		}
	}
}

func BenchmarkCalicoFreshInstall(b *testing.B) {
	cluster := lab.Get(b, lab.Nodes(3)...)
	distant := proxy.New(b, cluster.Kubeconfig)
	distant.SetLatency(50 * time.Millisecond)
	admin, user := cluster.User(b), distant.User(b)
	definitions := user.WriteFile("crds.yaml", user.Run("kubectl-calico", "crds").OK().Stdout)
	fixtures.ApplyCRDs(b, cluster.Client)

	for _, withCRDs := range []bool{false, true} {
		remove := func() {
			admin.Run("kubectl-calico", "uninstall", "--yes", calicoTimeout, fmt.Sprint("--purge=", withCRDs)).OK()
		}
		work, before := "Fresh Calico install at 50 ms a round trip, CRDs already there", ""
		if withCRDs {
			work, before = "Fresh Calico install at 50 ms a round trip, CRDs included", "kubectl apply, "
		}
		theirs := func(helm string) contender {
			return contender{name: before + helm + " install --wait", setUp: remove, run: func() {
				if withCRDs {
					user.Run("kubectl", "apply", "--server-side", "--filename", definitions).OK()
				}
				helmOnCalico(user, helm, "install")
			}}
		}
		compare(b, work, 5, contender{name: "calico install", setUp: remove, run: func() { user.Run("kubectl-calico", "install", calicoTimeout).OK() }}, theirs("helm3"), theirs("helm4"))
	}
}

func BenchmarkCalicoAdopt(b *testing.B) {
	for _, nodes := range []int{3, 100} {
		cluster := lab.Get(b)
		fixtures.ApplyCRDs(b, cluster.Client)
		user := cluster.User(b)
		fromManifest := func() {
			lab.Get(b, lab.Nodes(nodes)...).Apply(b, fixtures.Read(b, "manifest"))
			user.Run("kubectl-calico", "status", "--wait").OK()
		}
		compare(b, fmt.Sprintf("Make Calico a release, %d simulated nodes", nodes), 5,
			contender{name: "calico adopt", setUp: fromManifest, run: func() { user.Run("kubectl-calico", "adopt").OK() }},
			contender{name: "helm4 install --take-ownership --force-replace, which goes on to restart every pod", setUp: fromManifest, run: func() {
				helmOnCalico(user, "helm4", "install", "--take-ownership", "--force-replace", "--server-side=false", "--wait=hookOnly")
			}})
	}
}
