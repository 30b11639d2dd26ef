package helmsetup

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/helmsetup/tiller"
	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

func installTiller(t *testing.T, cluster *lab.Lab) {
	cluster.Apply(t, blackbox.ReadFile(t, testdata("tiller.yaml")))
}

// requireTillerGone checks every object of testdata/tiller.yaml.
func requireTillerGone(t *testing.T, cluster *lab.Lab) {
	t.Helper()
	left := cluster.Kubectl(t, "get", "-f", testdata("tiller.yaml"), "--ignore-not-found", "-o", "jsonpath={range .items[*]}{.metadata.name} {.subjects[*].kind} {end}")
	require.Equal(t, []string{"operators", "User", "Group", "shop.v9", "shop.v10", "blog.v1", "shop"}, strings.Fields(left))
}

func TestRemovesTillerAndNothingElse(t *testing.T) {
	cluster := lab.Get(t, lab.Nodes(1)...)
	installTiller(t, cluster)
	front := proxy.New(t, cluster.Kubeconfig)
	admin := front.User(t)

	admin.Run(plugin, "status").Exits(3, "it holds cluster-admin", "Deployment kube-system/tiller-deploy", "remove-tiller --context proxy", "2 Helm 2 releases")
	admin.Run(plugin, "remove-tiller", "--dry-run").OK("unbind  ClusterRoleBinding operators", "2 other subjects", "Nothing was written")
	admin.Run(plugin, "remove-tiller").Exits(1, "HELM 2 RELEASE", "pass --yes")
	admin.Run(plugin, "remove-tiller", "-n", "default").OK("no Tiller in namespace default")
	underHelm := admin.With("HELM_PLUGIN_NAME=helm-setup", "HELM_NAMESPACE=default")
	underHelm.Run(plugin, "remove-tiller", "--yes").OK("no Tiller in namespace default")
	underHelm.Run(plugin, "remove-tiller", "-A", "--dry-run").OK("would change 7 objects")
	admin.Run(plugin, "remove-tiller", "--yes", "--as", "system:serviceaccount:kube-system:tiller").Exits(1, "would lock itself out")
	require.Empty(t, front.Writes())

	removal := admin.Run(plugin, "remove-tiller", "--yes", "--debug", "-o", "json").OK()
	var result tiller.Result
	removal.JSON(&result)
	require.True(t, result.Changed)
	require.Equal(t, []tiller.Release{
		{Name: "blog", Revision: 1, Status: "FAILED", TillerNamespace: "kube-system", Storage: "Secret"},
		{Name: "shop", Revision: 10, Status: "DEPLOYED", TillerNamespace: "kube-system", Storage: "ConfigMap"},
	}, result.Releases)
	require.NotContains(t, removal.Output(), "planted")
	requireTillerGone(t, cluster)
	cluster.Eventually(t, "Tiller's pod is gone", func() bool { return cluster.Kubectl(t, "get", "pods", "-A", "-o", "name") == "" })

	front.Forget()
	admin.Run(plugin, "remove-tiller").OK("Nothing to do", "shop")
	require.Empty(t, front.Writes())
	admin.Run(plugin, "status").OK("Tiller:     none")
}

func TestFindsTillersRightsAfterItsDeploymentHasGone(t *testing.T) {
	cluster := lab.Get(t)
	installTiller(t, cluster)
	cluster.Kubectl(t, "delete", "-n", "kube-system", "deployment/tiller-deploy", "service/tiller-deploy", "serviceaccount/tiller")
	cluster.User(t).Run(plugin, "status").Exits(3, "ClusterRoleBinding tiller-cluster-rule")
	cluster.User(t).Run(plugin, "remove-tiller", "--yes").OK()
	requireTillerGone(t, cluster)
}

func TestRemovesTheRightsOfOneDeletedNamespace(t *testing.T) {
	cluster := lab.Get(t)
	installTiller(t, cluster)
	cluster.Kubectl(t, "create", "namespace", "going")
	cluster.Kubectl(t, "patch", "namespace", "going", "--patch", `{"metadata":{"finalizers":["example.test/hold"]}}`)
	cluster.Kubectl(t, "delete", "namespace", "going", "--wait=false")
	for _, namespace := range []string{"gone", "going"} {
		cluster.Kubectl(t, "create", "clusterrolebinding", namespace, "--clusterrole", "cluster-admin", "--serviceaccount", namespace+":tiller")
		cluster.User(t).Run(plugin, "status", "-n", namespace).Exits(3, "remove-tiller -n "+namespace+" --context")
		cluster.User(t).Run(plugin, "remove-tiller", "-n", namespace, "--yes").OK("ClusterRoleBinding "+namespace+": deleted", "1 object changed")
	}
}

func TestFindsATillerWithOtherLabels(t *testing.T) {
	cluster := lab.Get(t, lab.Nodes(1)...)
	relabelled := strings.ReplaceAll(blackbox.ReadFile(t, testdata("tiller.yaml")), "app: helm,", "app: platform,")
	cluster.Apply(t, relabelled)
	cluster.Kubectl(t, "rollout", "status", "-n", "kube-system", "deployment/tiller-deploy")
	cluster.Kubectl(t, "delete", "-n", "kube-system", "secret/tiller-secret")
	cluster.User(t).Run(plugin, "remove-tiller", "--yes").OK()
	requireTillerGone(t, cluster)
}

func TestKeepsAnAccountThatOthersMayNeed(t *testing.T) {
	const nightly = `
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly, namespace: kube-system}
spec:
  schedule: "@daily"
  jobTemplate: {spec: {template: {spec: {serviceAccountName: tiller, restartPolicy: Never, containers: [{name: c, image: example.test/c}]}}}}`
	var cluster *lab.Lab
	var admin blackbox.User
	runTillerAs := func(account, more string) {
		cluster = lab.Get(t)
		admin = cluster.User(t)
		manifest := strings.NewReplacer("name: tiller, namespace", "name: "+account+", namespace", "serviceAccountName: tiller", "serviceAccountName: "+account)
		cluster.Apply(t, manifest.Replace(blackbox.ReadFile(t, testdata("tiller.yaml")))+"---"+more+"\n")
	}
	requireKept := func(account string) {
		cluster.Kubectl(t, "get", "-n", "kube-system", "serviceaccount/"+account, "clusterrolebinding/tiller-cluster-rule")
		require.Empty(t, cluster.Kubectl(t, "get", "deployments", "-A", "-o", "name"))
	}

	runTillerAs("tiller", nightly)
	admin.Run(plugin, "remove-tiller", "--yes").OK("also used by CronJob nightly")
	requireKept("tiller")
	admin.Run(plugin, "status").OK("keeps the rights that Tiller was given")

	runTillerAs("default", "")
	admin.Run(plugin, "remove-tiller", "--yes").OK("default account")
	requireKept("default")

	runTillerAs("admin-user", "")
	admin.Run(plugin, "remove-tiller", "--yes").OK("pass --account admin-user")
	requireKept("admin-user")
	admin.Run(plugin, "remove-tiller", "--yes", "-n", "kube-system", "--account", "admin-user").OK()
	require.Empty(t, cluster.Kubectl(t, "get", "-n", "kube-system", "serviceaccount/admin-user", "clusterrolebinding/tiller-cluster-rule", "--ignore-not-found"))
}

func TestKeepsASubjectThatJoinsMeanwhile(t *testing.T) {
	cluster := lab.Get(t)
	installTiller(t, cluster)
	front := proxy.New(t, cluster.Kubeconfig)
	front.SetFaults(func(request proxy.Request) proxy.Fault {
		if request.Write && strings.HasSuffix(request.Path, "/tiller-cluster-rule") {
			front.SetFaults(nil)
			cluster.Kubectl(t, "set", "subject", "clusterrolebinding", "tiller-cluster-rule", "--group", "late")
		}
		return proxy.Fault{}
	})
	front.User(t).Run(plugin, "remove-tiller", "--yes").OK()
	require.Equal(t, "late", cluster.Kubectl(t, "get", "clusterrolebinding", "tiller-cluster-rule", "-o", "jsonpath={.subjects[*].name}"))
}
