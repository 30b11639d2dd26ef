package bench

import (
	"testing"

	"github.com/kubestead/kubestead/test/blackbox"
)

func BenchmarkStartUp(b *testing.B) {
	user := blackbox.NewUser(b, "")
	help := func(program string) contender {
		run := func() { user.Run(program, "--help").OK() }
		run() // Builds the program if need be, and brings it into the page cache.
		return contender{name: program + " --help", run: run}
	}
	for _, plugin := range []string{"kubectl-calico", "kubectl-cephfs", "kubectl-kubeconfig-fix", "kubectl-helm-setup"} {
		compare(b, "Start-up of "+plugin, 101, help(plugin), help("kubectl"))
	}
}
