package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/fixtures/helmmirror"
	"github.com/kubestead/kubestead/test/lab"
)

const helmSetup = "kubectl-helm-setup"

func BenchmarkHelmSetupInstall(b *testing.B) {
	user, mirror := blackbox.NewUser(b, ""), helmmirror.New(b)
	mirror.Release(helmmirror.Helm4, helmmirror.Real(b, helmmirror.Helm4))
	dir := filepath.Join(user.Home, "bin")
	empty := func() { require.NoError(b, os.RemoveAll(dir)) }
	const byHand = `curl -fsS -O "$1" -O "$1.sha256sum" && sha256sum -c "${1##*/}.sha256sum" && tar -xzf "${1##*/}" && install -D -m 0755 ./*/helm bin/helm && bin/helm version`
	compare(b, "Install Helm from a loopback mirror", 5,
		contender{name: "helm-setup install", setUp: empty, run: func() {
			user.Run(helmSetup, "install", "--version", helmmirror.Helm4, "--mirror", mirror.URL, "--dir", dir).OK()
		}},
		contender{name: "curl, sha256sum, tar, install", setUp: empty, run: func() {
			user.Run("/bin/sh", "-c", byHand, "sh", mirror.URL+"/"+helmmirror.Name(helmmirror.Helm4)).OK()
		}})
}

// teams names so many namespaces, for --deploy-to.
func teams(count int) string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("team-%d", i)
	}
	return strings.Join(names, ",")
}

func BenchmarkHelmSetupGrant(b *testing.B) {
	for _, count := range []int{1, 200} {
		cluster := lab.Get(b)
		user := cluster.User(b)
		namespaces := teams(count)
		grant := func() { user.Run(helmSetup, "grant", "ci", "--deploy-to", namespaces).OK() }
		revoke := func() { user.Run(helmSetup, "revoke", "ci", "--yes").OK() }
		withHelm := func(helm string) contender {
			return contender{name: helm + " install --wait", setUp: revoke, run: func() {
				chart := filepath.Join(blackbox.Root(), "charts", "helm-deployer")
				user.Run(helm, "install", "helm-deployer-ci", chart, "--wait", "--set", "name=ci,namespaces={"+namespaces+"}").OK()
			}}
		}
		grant() // Creates the namespaces.
		compare(b, fmt.Sprintf("Grant an account, namespaces: %d", count), 5, contender{name: "helm-setup grant", setUp: revoke, run: grant}, withHelm("helm3"), withHelm("helm4"))
	}
}

func BenchmarkHelmSetupStatus(b *testing.B) {
	cluster := lab.Get(b)
	user := cluster.User(b).With("HELM_BIN=" + blackbox.Tool("helm4"))
	user.Run(helmSetup, "grant", "ci").OK()
	secrets := cluster.Client.CoreV1().Secrets(metav1.NamespaceDefault)
	record, err := secrets.Get(b.Context(), "sh.helm.release.v1.helm-deployer-ci.v1", metav1.GetOptions{})
	require.NoError(b, err)
	listPending := func() { user.Run("helm4", "list", "--pending", "--all-namespaces").OK() }
	stored := 1
	for _, count := range []int{10, 5000} {
		for ; stored < count; stored++ {
			record.Labels["name"] = fmt.Sprintf("app-%d", stored)
			metadata := metav1.ObjectMeta{Name: "sh.helm.release.v1." + record.Labels["name"] + ".v1", Labels: record.Labels}
			_, err := secrets.Create(b.Context(), &corev1.Secret{ObjectMeta: metadata, Type: record.Type, Data: record.Data}, metav1.CreateOptions{})
			require.NoError(b, err)
		}
		compare(b, fmt.Sprintf("Find stuck releases among %d records", count), 9,
			contender{name: "helm-setup status", run: func() { user.Run(helmSetup, "status").OK() }},
			contender{name: "helm4 list --pending", run: listPending},
			contender{name: "that, helm4 version, and kubectl get for Tiller", run: func() {
				listPending()
				user.Run("helm4", "version").OK()
				user.Run("kubectl", "get", "deployments,services,secrets", "--all-namespaces", "--selector", "app=helm,name=tiller").OK()
			}},
			contender{name: "helm4 version, which status runs", run: func() { user.Run("helm4", "version").OK() }})
	}
}
