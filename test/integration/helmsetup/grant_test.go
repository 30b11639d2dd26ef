package helmsetup

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubestead/kubestead/pkg/helmsetup/account"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

func tokenIn(t *testing.T, kubeconfig string) string {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)
	require.NotEmpty(t, config.BearerToken)
	return config.BearerToken
}

func TestGrantedKubeconfigDeploysInItsNamespaceOnly(t *testing.T) {
	cluster := lab.Get(t, lab.Nodes(1)...)
	admin := cluster.User(t)
	path := filepath.Join(admin.Home, "ci.kubeconfig")
	result := admin.Run(plugin, "grant", "ci", "-n", "shop", "--write-kubeconfig", path, "--duration", "15m", "--debug", "-o", "json").OK(cluster.URL)
	var granted account.Granted
	result.JSON(&granted)
	require.Equal(t, account.Account{Name: "ci", Namespace: "shop", Role: "admin", Namespaces: []string{"shop"}}, granted.Account)
	require.WithinDuration(t, time.Now().Add(15*time.Minute), granted.Kubeconfig.Expires, 5*time.Minute)
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, fs.FileMode(0o600), info.Mode())
	require.NotContains(t, blackbox.ReadFile(t, path), "client-key", "the admin's credentials must stay behind")
	require.NotContains(t, result.Output(), tokenIn(t, path))

	ci := blackbox.NewUser(t, path)
	for _, helm := range helms {
		ci.Run(helm, "install", helm, testdata("app"), "--wait").OK("NAMESPACE: shop", "STATUS: deployed")
		ci.Run(helm, "install", helm, testdata("app"), "-n", "default").Exits(1, "forbidden")
		record := admin.Run(helm, "get", "all", "helm-deployer-ci", "-n", "shop").OK("STATUS: deployed")
		require.NotContains(t, record.Output(), tokenIn(t, path))
	}
	ci.Run("kubectl", "get", "nodes").Exits(1, "forbidden")

	admin.Run(plugin, "revoke", "ci").OK("Nothing to do", "pass -n shop")
	admin.Run(plugin, "revoke", "ci", "-n", "shop").Exits(1, "pass --yes")
	require.True(t, admin.Run(plugin, "revoke", "ci", "-n", "shop", "--dry-run", "-o", "json").OK().Changed())
	ci.Run("helm4", "list").OK("helm3")
	admin.Run(plugin, "revoke", "ci", "-n", "shop", "--yes").OK("uninstalled")
	cluster.Eventually(t, "the token is useless", func() bool { return ci.Run("kubectl", "get", "secrets").Code != 0 })
	require.False(t, admin.Run(plugin, "revoke", "ci", "-n", "shop", "-o", "json").OK().Changed())
	admin.Run("helm4", "list", "-n", "shop").OK("helm3", "helm4")
}

func TestGrantIsTheWholeOfTheRights(t *testing.T) {
	cluster := lab.Get(t)
	front := proxy.New(t, cluster.Kubeconfig)
	admin := front.User(t)
	grant := func(args ...string) blackbox.Result {
		return admin.Run(plugin, append([]string{"grant", "ci", "-n", "deployers"}, args...)...)
	}
	may := func(verb, resource, namespace string) bool {
		return admin.Run("kubectl", "auth", "can-i", verb, resource, "-n", namespace, "--as", "system:serviceaccount:deployers:ci").Code == 0
	}

	grant("--deploy-to", "shop,blog", "--dry-run", "--write-kubeconfig", "ci.conf").OK("+kind: RoleBinding", "would be admin in blog, shop", "Would write ci.conf")
	require.Empty(t, front.Writes())
	require.NoFileExists(t, filepath.Join(admin.Home, "ci.conf"))

	grant("--deploy-to", "shop,blog").OK("Created namespace blog", "is admin in blog, shop")
	require.True(t, may("create", "secrets", "blog"))
	require.False(t, may("get", "secrets", "deployers"))
	front.Forget()
	grant("--deploy-to", "shop,blog").OK("Nothing to do")
	require.Empty(t, front.Writes())

	rules := admin.WriteFile("values.yaml", "extraRules:\r\n- {apiGroups: [''], resources: [resourcequotas], verbs: [create]}\r\n")
	narrower := []string{"--deploy-to", "shop", "--role", "edit", "-f", rules}
	grant(narrower...).Exits(1, "take rights away", "pass --yes")
	require.Empty(t, front.Writes())
	grant(append(narrower, "--yes")...).OK("is edit in shop")
	cluster.Eventually(t, "the old rights are gone", func() bool { return !may("create", "secrets", "blog") && !may("create", "roles", "shop") })
	require.True(t, may("create", "resourcequotas", "shop"))

	grant(append(narrower, "--set", "extraRules[0].verbs={get}")...).Exits(1, "take rights away")

	grant("--set", "clusterAdmin=true", "--yes").Exits(1, "only with --cluster-admin")
	grant("--cluster-admin", "--yes").OK("is cluster-admin")
	require.True(t, may("delete", "nodes", "default"))
	admin.Run(plugin, "grant", "other", "-n", "kube-system").OK("can act as the control plane's accounts")
}

func TestKubeconfigIsReplacedOnlyWhenItIsOursAndStale(t *testing.T) {
	cluster := lab.Get(t)
	admin := cluster.User(t)
	precious := admin.WriteFile(".kube/config", blackbox.ReadFile(t, cluster.Kubeconfig))
	admin.Run(plugin, "grant", "ci", "--write-kubeconfig", precious).Exits(1, "left alone")
	admin.Run(plugin, "grant", "ci", "--write-kubeconfig", "missing/ci.conf").Exits(1, "cannot write")
	require.Equal(t, blackbox.ReadFile(t, cluster.Kubeconfig), blackbox.ReadFile(t, precious))
	require.Empty(t, cluster.Kubectl(t, "get", "serviceaccount", "ci", "--ignore-not-found"))

	path := admin.WriteFile("ci.conf", "")
	changed := func(args ...string) bool {
		return admin.Run(plugin, append([]string{"grant", "ci", "--write-kubeconfig", path, "-o", "json"}, args...)...).OK().Changed()
	}
	require.True(t, changed())
	require.False(t, changed())
	require.True(t, changed("--duration", "2h"))
	require.NoError(t, os.Chmod(path, 0o644))
	require.True(t, changed("--duration", "2h"))
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, fs.FileMode(0o600), info.Mode())

	revoked := tokenIn(t, path)
	admin.Run(plugin, "revoke", "ci", "--yes").OK()
	require.True(t, changed("--duration", "2h"))
	require.NotEqual(t, revoked, tokenIn(t, path))
}

func TestGrantWaitsUntilTheRightsAreInForce(t *testing.T) {
	const rules = `extraRules=[{"apiGroups":[""],"resources":["resourcequotas/status"],"resourceNames":["main"],"verbs":["patch"]}]`
	for role, right := range map[string]string{"admin": "list secrets", "extra": "patch resourcequotas/main --subresource status"} {
		t.Run(role, func(t *testing.T) {
			cluster := lab.Get(t)
			front := proxy.New(t, cluster.Kubeconfig)
			grant := []string{"grant", "ci", "--set-json", rules}
			front.User(t).Run(plugin, grant...).OK()
			// The binding is away while the plugin first asks, as if the authorizer had not seen it yet.
			binding := "helm-deployer:default:ci:" + role
			stored := cluster.Kubectl(t, "get", "rolebinding", binding, "-o", "yaml")
			isQuestion := func(request proxy.Request) bool { return strings.HasSuffix(request.Path, "localsubjectaccessreviews") }
			process, resume := paused(t, front, front.User(t), isQuestion, grant...)
			cluster.Kubectl(t, "delete", "rolebinding", binding)
			cluster.Eventually(t, "the right is gone", func() bool {
				return cluster.User(t).Run("kubectl", strings.Fields("auth can-i --as system:serviceaccount:default:ci "+right)...).Code != 0
			})
			front.Forget()
			resume()
			cluster.Eventually(t, "the plugin has asked again", func() bool {
				select {
				case <-process.Ended():
					t.Fatalf("the right was not waited for by %s", process.Wait())
				default:
				}
				return slices.ContainsFunc(front.Requests(), isQuestion)
			})
			cluster.Kubectl(t, "create", "-f", cluster.User(t).WriteFile("binding.yaml", stored))
			process.Wait().OK("confirms its rights")
		})
	}
}

func TestGrantToManyNamespacesCreatesOnlyTheMissing(t *testing.T) {
	cluster := lab.Get(t)
	names := make([]string, kube.Concurrency)
	for i := range names {
		names[i] = fmt.Sprint("team-", i)
	}
	cluster.User(t).Run(plugin, "grant", "ci", "--deploy-to", strings.Join(names, ",")).OK()
	front := proxy.New(t, cluster.Kubeconfig)
	result := front.User(t).Run(plugin, "grant", "ci", "--deploy-to", strings.Join(names, ",")+",late").OK("Created namespace late")
	require.Equal(t, 1, strings.Count(result.Stdout, "Created namespace"))
	require.NotContains(t, front.Requests(), proxy.Request{Method: "GET", Path: "/api/v1/namespaces/team-0"})
}

func TestGrantAndRevokeLeaveOtherAccountsAlone(t *testing.T) {
	cluster := lab.Get(t)
	admin := cluster.User(t)
	cluster.Kubectl(t, "create", "serviceaccount", "app")
	admin.Run(plugin, "grant", "app").Exits(1, "already exists", "choose another name")
	admin.Run(plugin, "grant", "default").Exits(1, "every pod in the namespace")
	admin.Run(plugin, "revoke", "app", "--yes").OK("Nothing to do")
	cluster.Kubectl(t, "get", "serviceaccount", "app")

	admin.Run(plugin, "grant", "123").OK()
	cluster.Kubectl(t, "delete", "secret", "-l", "owner=helm")
	admin.Run(plugin, "revoke", "123", "--yes").Exits(1, "still exists", "kubectl delete serviceaccount 123")
	admin.Run("helm4", "install", "by-hand", filepath.Join(blackbox.Root(), "charts", "helm-deployer")).OK()
	admin.Run(plugin, "revoke", "by-hand", "--yes").Exits(1, "helm uninstall by-hand -n default")

	admin.Run(plugin, "grant").Exits(2, "exactly one NAME")
	admin.Run(plugin, "grant", "CI: x").Exits(2, "cannot name an account")
	admin.Run(plugin, "grant", "ci", "--deploy-to", "").Exits(2, "names no namespace")
	admin.Run(plugin, "grant", "ci", "--role", "").Exits(2, "--role is empty")
	admin.Run(plugin, "grant", "ci", "--write-kubeconfig", "").Exits(2, "--write-kubeconfig is empty")
	admin.Run(plugin, "grant", "ci", "--deploy-to", "a b").Exits(1, "refuses these values")
	admin.Run(plugin, "grant", "ci", "--role", "cluster-admin").Exits(1, "refuses these values")
	admin.Run(plugin, "grant", "ci", "--cluster-admin", "--deploy-to", "a").Exits(2)
	admin.Run(plugin, "grant", "ci", "--write-kubeconfig", "x", "--duration", "1m").Exits(2, "at least 10m")
}

func TestNamespaceAdminCanGrantThere(t *testing.T) {
	cluster := lab.Get(t)
	cluster.Kubectl(t, "create", "rolebinding", "owner", "--clusterrole", "admin", "--user", "owner")
	admin := cluster.User(t)
	cluster.Eventually(t, "the owner has rights", func() bool {
		return admin.Run("kubectl", "auth", "can-i", "list", "secrets", "--as", "owner").Code == 0
	})
	admin.Run(plugin, "grant", "ci", "--as", "owner", "--write-kubeconfig", "ci.conf").OK("is admin in default")
	admin.Run(plugin, "revoke", "ci", "--as", "owner", "--yes").OK()
}
