// Package ship installs the plugins by each documented route, outside the checkout, and runs their main jobs on a real API server.
package ship

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
)

var (
	plugins = []string{"calico", "cephfs", "kubeconfig-fix", "helm-setup"}
	helms   = []string{"helm3", "helm4"}
)

func TestMain(m *testing.M) { lab.Main(m) }

// TestShip builds once, since that is most of its time.
func TestShip(t *testing.T) {
	require.NoError(t, blackbox.InstallTools("kubernetes", "krew", "helm3", "helm4"))
	r := newRelease(t)
	t.Run("make install", r.testMakeInstall)
	t.Run("go install", r.testGoInstall)
	t.Run("dist", r.testDist)
	t.Run("krew index", r.testKrewIndex)
	t.Run("krew manifest and archive", r.testKrewArchive)
	for _, helm := range helms {
		t.Run(helm+" plugin", func(t *testing.T) { r.testHelmPlugin(t, helm) })
		t.Run(helm+" plugin by URL", func(t *testing.T) { r.testHelmPluginByURL(t, helm) })
		t.Run(helm+" charts", func(t *testing.T) { r.testCharts(t, helm) })
	}
}

// newAdmin returns a user with a fresh cluster, their own kubeconfig, and a PATH of ~/bin, krew's folder and the system's.
func newAdmin(t *testing.T) (*lab.Lab, blackbox.User) {
	cluster := lab.Get(t, lab.Nodes(2)...)
	require.NoError(t, cluster.UploadKubeadmConfig(t.Context()))
	user := blackbox.NewUser(t, "")
	user.WriteFile(".kube/config", blackbox.ReadFile(t, cluster.Kubeconfig))
	require.NoError(t, os.Mkdir(binOf(user), 0o755))
	path := strings.Join([]string{binOf(user), filepath.Join(user.Home, ".krew", "bin"), "/usr/bin", "/bin"}, string(filepath.ListSeparator))
	return cluster, user.With("PATH="+path, "KREW_NO_UPGRADE_CHECK=1")
}

func binOf(user blackbox.User) string { return filepath.Join(user.Home, "bin") }

// installCephFS returns the arguments of an install for which no Ceph is contacted.
func installCephFS(user blackbox.User) []string {
	key := user.WriteFile("ceph.key", "AQAAAAAAAAAAABAAdGVzdC1rZXktb25seS0xMg==")
	return []string{"install", "--fs-name", "myfs", "--monitors", "192.0.2.1:6789", "--cluster-id", "lab", "--user", "csi", "--key-file", key, "--skip-preflight"}
}

// runMainJobs uses each plugin through host, which is kubectl or a Helm. Dash is how a dash in a plugin's name is typed.
func runMainJobs(t *testing.T, cluster *lab.Lab, user blackbox.User, host, dash, version string) {
	run := func(plugin string, args ...string) blackbox.Result {
		t.Helper()
		return user.Run(host, append(strings.Fields(strings.ReplaceAll(plugin, "-", dash)), args...)...)
	}
	for _, plugin := range plugins {
		run(plugin, "version").OK(plugin + " " + version)
	}
	run("calico", "version").OK("Chart:", "calico/node:v")
	run("cephfs", "version").OK("Chart:", "cephcsi:v")

	run("calico", "install").OK()
	podOnNode := func() string {
		return cluster.Kubectl(t, "get", "pods", "-n", "kube-system", "-l", "k8s-app=calico-node", "--field-selector", "spec.nodeName=node-1", "-o", "name")
	}
	before := podOnNode()
	run("calico", "roll", "--node", "node-1").OK()
	require.NotEqual(t, before, podOnNode())

	run("cephfs", installCephFS(user)...).OK()
	require.Equal(t, "myfs", cluster.Kubectl(t, "get", "storageclass", "cephfs", "-o", "jsonpath={.parameters.fsName}"))

	endpoint := strings.Replace(cluster.URL, "127.0.0.1", "localhost", 1)
	run("kubeconfig-fix", "endpoint", endpoint).OK()
	user.Run("kubectl", "config", "view", "--minify").OK("server: " + endpoint)

	run("helm-setup", "grant", "ci", "-n", "shop", "--write-kubeconfig", "ci.conf").OK()
	user.Run("kubectl", "--kubeconfig", "ci.conf", "create", "configmap", "proof").OK()
	cluster.Kubectl(t, "get", "configmap", "proof", "-n", "shop")
}

// requireCompletion asks as the shell scripts of kubectl and Helm do. It needs what runMainJobs leaves.
func requireCompletion(t *testing.T, cluster *lab.Lab, user blackbox.User, host string) {
	cluster.Apply(t, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop},
  spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}`)
	for typed, want := range map[string][]string{
		"calico rol":                        {"roll"},
		"calico roll --node node-":          {"node-1", "node-2"},
		"calico roll --node node-1,n":       {"node-1,node-2"},
		"calico status --context kubern":    {"kubernetes-admin@lab"},
		"calico status -o j":                {"text", "json", "yaml"},
		"cephfs migrate --pvc sh":           {"shop/data"},
		"kubeconfig-fix endp":               {"endpoint"},
		"helm-setup revoke -n shop c":       {"ci"},
		"helm-setup grant x --deploy-to sh": {"shop"},
	} {
		var words []string
		for line := range strings.Lines(user.Run(host, append([]string{"__complete"}, strings.Fields(typed)...)...).OK().Stdout) {
			if !strings.HasPrefix(line, ":") {
				words = append(words, strings.Fields(line)[0])
			}
		}
		require.Equal(t, want, words, typed)
	}
}
