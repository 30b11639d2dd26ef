package lab

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/blackbox"
)

// waitLimit only stops a test that would hang.
const waitLimit = 5 * time.Minute

var (
	running *Lab
	shared  = sync.OnceValues(func() (_ *Lab, err error) {
		running, err = Start(context.Background())
		return running, err
	})
)

// Main is a test package's TestMain. Its tests share one Lab, which boots on first use, and must not run in parallel.
func Main(m *testing.M) {
	klog.SetLogger(logr.Discard())
	status := m.Run()
	if running != nil {
		running.Stop()
	}
	os.Exit(status)
}

// Get returns the package's Lab, after a Reset and with the given nodes, such as Nodes(3)....
func Get(t testing.TB, nodes ...*corev1.Node) *Lab {
	t.Helper()
	lab, err := shared()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	defer cancel()
	require.NoError(t, lab.Reset(ctx))
	require.NoError(t, lab.AddNodes(ctx, nodes...))
	return lab
}

// User returns someone who runs programs as the cluster's admin.
func (l *Lab) User(t testing.TB) blackbox.User { return blackbox.NewUser(t, l.Kubeconfig) }

// Kubectl runs kubectl as the admin, requires success and returns its standard output.
func (l *Lab) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return l.User(t).Run("kubectl", append(args[:len(args):len(args)], "--cache-dir="+filepath.Join(l.dir, "cache"))...).OK().Stdout
}

// Apply creates or updates the objects of a manifest.
func (l *Lab) Apply(t testing.TB, manifest string) {
	t.Helper()
	l.Kubectl(t, "apply", "--server-side", "--force-conflicts", "--validate=false", "-f", l.User(t).WriteFile("manifest.yaml", manifest))
}

// Eventually waits until done returns true.
func (l *Lab) Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	defer cancel()
	require.NoError(t, l.poll(ctx, func(context.Context) bool { return done() }), "waiting until %s", what)
}

// SetNodeReady sets a node's Ready condition. The pods of a node that is not ready stay as they are, even when deleted.
func (l *Lab) SetNodeReady(t testing.TB, name string, ready bool) {
	t.Helper()
	status := map[bool]string{true: "True", false: "Unknown"}[ready]
	_, err := l.Client.CoreV1().Nodes().PatchStatus(t.Context(), name, []byte(`{"status":{"conditions":[{"type":"Ready","status":"`+status+`"}]}}`))
	require.NoError(t, err)
}

// RestartAPIServer kills the API server, and returns once a new one is ready.
func (l *Lab) RestartAPIServer(t testing.TB) {
	t.Helper()
	l.apiServer.kill()
	require.NoError(t, l.apiServer.start())
	ctx, cancel := context.WithTimeout(context.Background(), bootLimit)
	defer cancel()
	require.NoError(t, l.awaitAPIServer(ctx))
	// The controllers would back off for up to a minute before they watch again.
	for _, process := range l.processes[slices.Index(l.processes, l.apiServer)+1:] {
		process.kill()
		require.NoError(t, process.start())
	}
}

// Account returns the kubeconfig of a new service account that has these rights, in every namespace, and no others.
func (l *Lab) Account(t testing.TB, rights ...kube.Right) (kubeconfig string) {
	t.Helper()
	ctx, create := t.Context(), metav1.CreateOptions{}
	accounts := l.Client.CoreV1().ServiceAccounts(metav1.NamespaceDefault)
	account, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{GenerateName: "limited-"}}, create)
	require.NoError(t, err)
	named := metav1.ObjectMeta{Name: account.Name}
	// The last rule shows when the binding is in force.
	marker := kube.Right{Verb: "get", Resource: account.Name}
	role := &rbacv1.ClusterRole{ObjectMeta: named}
	for _, right := range append(rights[:len(rights):len(rights)], marker) {
		resource := strings.TrimSuffix(right.Resource+"/"+right.Subresource, "/")
		role.Rules = append(role.Rules, rbacv1.PolicyRule{Verbs: []string{right.Verb}, APIGroups: []string{right.Group}, Resources: []string{resource}})
	}
	_, err = l.Client.RbacV1().ClusterRoles().Create(ctx, role, create)
	require.NoError(t, err)
	_, err = l.Client.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}},
	}, create)
	require.NoError(t, err)
	token, err := accounts.CreateToken(ctx, account.Name, &authenticationv1.TokenRequest{}, create)
	require.NoError(t, err)

	config, err := clientcmd.LoadFromFile(l.Kubeconfig)
	require.NoError(t, err)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{Token: token.Status.Token}
	kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(*config, kubeconfig))
	restConfig, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)
	client, err := kube.NewClient(restConfig, "")
	require.NoError(t, err)
	l.Eventually(t, "the account has its rights", func() bool { return client.Require(ctx, []kube.Right{marker}) == nil })
	return kubeconfig
}
