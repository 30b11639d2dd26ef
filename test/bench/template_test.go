package bench

import (
	"path/filepath"
	"testing"

	"github.com/kubestead/kubestead/test/blackbox"
)

func BenchmarkTemplate(b *testing.B) {
	user := blackbox.NewUser(b, "")
	for _, chart := range [][2]string{{"calico", "{}"}, {"cephfs", cephFSValues}} {
		name, values := chart[0], user.WriteFile("values.yaml", chart[1])
		withHelm := func(helm string) contender {
			return contender{name: helm + " template", run: func() {
				user.Run(helm, "template", name, filepath.Join(blackbox.Root(), "charts", name), "--kube-version=1.34.0", "-f", values).OK("kind: DaemonSet")
			}}
		}
		compare(b, "Render the chart "+name, 21,
			contender{name: name + " template", run: func() { user.Run("kubectl-"+name, "template", "-f", values).OK("kind: DaemonSet") }},
			withHelm("helm3"), withHelm("helm4"))
	}
}

func BenchmarkCalicoCRDs(b *testing.B) {
	user := blackbox.NewUser(b, "")
	const kind = "kind: CustomResourceDefinition"
	user.WriteFile("chart/templates/crds.yaml", user.Run("kubectl-calico", "crds").OK(kind).Stdout)
	chart := filepath.Dir(user.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: crds, version: 1.0.0}"))
	withHelm := func(helm string) contender {
		return contender{name: helm + " template, on a chart of the same definitions", run: func() { user.Run(helm, "template", chart).OK(kind) }}
	}
	compare(b, "Print Calico's CRDs", 21, contender{name: "calico crds", run: func() { user.Run("kubectl-calico", "crds").OK(kind) }}, withHelm("helm3"), withHelm("helm4"))
}
