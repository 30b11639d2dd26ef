package ship

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubestead/kubestead/pkg/calico/crds"
	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

func (r *release) testHelmPlugin(t *testing.T, helm string) {
	cluster, user := newAdmin(t)
	for _, plugin := range plugins {
		dir := filepath.Join(user.Home, "unpacked", plugin)
		require.NoError(t, os.MkdirAll(dir, 0o755))
		build(t, dir, nil, "tar", "-xzf", r.dist(archiveOf(plugin)))
		user.Run(helm, "plugin", "install", dir).OK("Installed plugin: " + plugin)
	}
	user.Run(helm, "plugin", "list").OK(untagged[1:])
	user.Run(helm, "calico", "--help").OK("helm calico [command]")
	runMainJobs(t, cluster, user, helm, "-", untagged)
	requireCompletion(t, cluster, user, helm)
	user.Run(helm, "helm-setup", "status").OK(helm, "shop/ci")
	user.Run(helm, "calico", "roll", "--bogus").Exits(2, "unknown flag")
	requireSwallowedFlagsApply(t, cluster, user, helm)
}

// requireSwallowedFlagsApply gives each context an address of its own, and sees where the requests go.
func requireSwallowedFlagsApply(t *testing.T, cluster *lab.Lab, user blackbox.User, helm string) {
	production, staging := proxy.New(t, cluster.Kubeconfig), proxy.New(t, cluster.Kubeconfig)
	both := clientcmdapi.NewConfig()
	for name, front := range map[string]*proxy.Proxy{"production": production, "staging": staging} {
		config, err := clientcmd.LoadFromFile(front.Kubeconfig)
		require.NoError(t, err)
		both.Clusters[name], both.AuthInfos[name] = config.Clusters["proxy"], config.AuthInfos["proxy"]
		both.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	both.CurrentContext = "production"
	path := filepath.Join(user.Home, "both.conf")
	require.NoError(t, clientcmd.WriteToFile(*both, path))

	user.Run(helm, "calico", "--kubeconfig", path, "--kube-context", "staging", "roll", "--node", "node-2").OK(`Context "staging"`)
	require.NotEmpty(t, staging.Writes())
	user = user.With("KUBECONFIG=" + path)
	user.Run(helm, "--kube-context", "staging", "helm-setup", "grant", "bot", "-n", "blog").OK(`Context "staging"`, "blog/bot")
	user.Run(helm, "helm-setup", "revoke", "bot", "-n", "blog", "--kube-context=staging", "--kube-as-user", "nobody").Exits(1, "lacks rights")
	user.Run(helm, "__complete", "calico", "--kube-context", "staging", "roll", "--node", "").OK("node-1")
	require.Empty(t, production.Requests())
}

func (r *release) testHelmPluginByURL(t *testing.T, helm string) {
	user := blackbox.NewUser(t, "")
	args := []string{"plugin", "install", r.url + "/" + archiveOf("kubeconfig-fix")}
	if helm == "helm4" {
		args = append(args, "--verify=false")
	}
	user.Run(helm, args...).OK()
	user.Run(helm, "kubeconfig-fix", "version").OK(untagged)
	user.Run(helm, "__complete", "kubeconfig-fix", "endp").OK("endpoint")
}

func (r *release) testCharts(t *testing.T, helm string) {
	cluster, user := newAdmin(t)
	require.NoError(t, crds.Remove(t.Context(), cluster.Client, crds.Names()))
	packaged := func(chart string) string {
		paths, _ := filepath.Glob(r.dist("charts/" + chart + "-*.tgz"))
		require.Len(t, paths, 1)
		return paths[0]
	}
	user.Run(helm, "install", "calico", packaged("calico"), "-n", "kube-system").OK("STATUS: deployed")
	cluster.Kubectl(t, append([]string{"get", "customresourcedefinitions"}, crds.Names()...)...)
	cephValues := filepath.Join(r.clone, "charts", "cephfs", "ci", "lint-values.yaml")
	user.Run(helm, "install", "cephfs", packaged("cephfs"), "-n", "ceph-csi", "--create-namespace", "-f", cephValues).OK("STATUS: deployed")
	user.Run(helm, "install", "ci", packaged("helm-deployer")).OK("kubectl create token ci --namespace default")
	for namespace, daemonSets := range map[string]string{"kube-system": "k8s-app=calico-node", "ceph-csi": "app.kubernetes.io/managed-by=Helm"} {
		require.Contains(t, cluster.Kubectl(t, "rollout", "status", "daemonset", "-n", namespace, "-l", daemonSets), "successfully rolled out")
	}
}
