package kubeconfigcluster_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/test/blackbox"
	fixtures "github.com/kubestead/kubestead/test/fixtures/kubeconfig"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

func requireRenewed(t *testing.T, dir fixtures.Folder, name string) {
	t.Helper()
	require.Greater(t, time.Until(dir.Certificate(name).NotAfter), 300*fixtures.Day)
}

func requests(t *testing.T, l *lab.Lab) (names []string) {
	list, err := l.Client.CertificatesV1().CertificateSigningRequests().List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	for _, request := range list.Items {
		names = append(names, request.Name)
	}
	return names
}

func TestAUsersCertificateIsRenewedThroughTheCSRAPI(t *testing.T) {
	l := lab.Get(t)
	dir := copyOf(t, l)
	dir.Age(3*fixtures.Day, "admin.conf", "super-admin.conf")
	user, before := blackbox.NewUser(t, dir.Path("admin.conf")), dir.Read("admin.conf")
	fix(user, "check").OK("warning", "expires on")
	fix(user, "renew", "--dry-run").OK("through the CSR API")
	require.Equal(t, before, dir.Read("admin.conf"))

	fix(user, "renew").OK("The server accepts the new certificate")
	requireRenewed(t, dir, "admin.conf")
	user.Run("kubectl", "auth", "whoami").OK("kubeadm:cluster-admins")
	assert.Empty(t, requests(t, l))
	assert.False(t, fix(user, "renew", "-o", "json").OK().Changed())
	fix(user, "undo").OK()
	assert.Equal(t, before, dir.Read("admin.conf"))

	fix(user, "renew", "--kubeconfig", dir.Path("super-admin.conf")).Exits(1, "system:masters", "--from HOST")
}

func TestAUserWhoMayNotApproveWaitsForAnAdminAndKeepsTheirFiles(t *testing.T) {
	l := lab.Get(t)
	dir := copyOf(t, l)
	dir.Age(3*fixtures.Day, "scheduler.conf")
	_, credential := dir.Current("scheduler.conf")
	dir.Write("me.crt", string(credential.ClientCertificateData))
	dir.Write("me.key", string(credential.ClientKeyData))
	head, _, _ := strings.Cut(dir.Read("scheduler.conf"), "client-certificate-data")
	config := head + "client-certificate: me.crt\n    client-key: me.key\n"
	dir.Write("config", config)
	user := blackbox.NewUser(t, dir.Path("config"))
	fix(user, "renew").Exits(1, "create certificatesigningrequests")

	l.Kubectl(t, "create", "clusterrolebinding", "ask", "--clusterrole=system:node-bootstrapper", "--user=system:kube-scheduler")
	l.Eventually(t, "the binding is in force", func() bool { return user.Run("kubectl", "auth", "can-i", "create", "csr").Code == 0 })
	run := user.Start(plugin, "renew")
	run.AwaitStderr("kubectl certificate approve")
	l.Kubectl(t, "certificate", "approve", requests(t, l)[0])
	run.Wait().OK()
	requireRenewed(t, dir, "me.crt")
	assert.Equal(t, config, dir.Read("config"))
	fix(user, "undo").OK()
	assert.Equal(t, string(credential.ClientKeyData), dir.Read("me.key"))
}

// expiringBehindProxy returns an admin's kubeconfig that leads through a Proxy, and whose certificate is due.
func expiringBehindProxy(t *testing.T, l *lab.Lab) (dir fixtures.Folder, p *proxy.Proxy, expiring string) {
	dir, p = copyOf(t, l), proxy.New(t, l.Kubeconfig)
	dir.Age(3*fixtures.Day, "admin.conf")
	ours, _ := dir.Current("admin.conf")
	proxied, _ := fixtures.Folder{T: t}.Current(p.Kubeconfig)
	return dir, p, strings.NewReplacer(ours.Server, proxied.Server,
		fixtures.Base64(ours.CertificateAuthorityData), fixtures.Base64(proxied.CertificateAuthorityData)).Replace(dir.Read("admin.conf"))
}

func TestARenewalSurvivesKillsAndAFlakyServer(t *testing.T) {
	l := lab.Get(t)
	dir, p, expiring := expiringBehindProxy(t, l)
	user := blackbox.NewUser(t, dir.Path("config"))

	proxy.KillAfterEachWrite(t, 3, func(int) proxy.Round {
		dir.Write("config", expiring)
		return proxy.Round{Proxy: p, Start: func() *blackbox.Process { return user.Start(plugin, "renew") }, Check: func() {
			requireRenewed(t, dir, "config")
			require.Empty(t, requests(t, l))
		}}
	})
	dir.Write("config", expiring)
	p.SetFaults(proxy.Flaky(3))
	fix(user, "renew").OK()
	requireRenewed(t, dir, "config")
}

func TestARenewalFinishesAcrossAnAPIServerRestart(t *testing.T) {
	l := lab.Get(t)
	dir, p, expiring := expiringBehindProxy(t, l)
	user := blackbox.NewUser(t, dir.Path("config"))
	dir.Write("config", expiring)
	const approval = 2
	p.FinishAcross(func() { l.RestartAPIServer(t) }, approval, func() *blackbox.Process { return user.Start(plugin, "renew", "--timeout=2m") })
	requireRenewed(t, dir, "config")
	assert.Empty(t, requests(t, l))
}

func TestARenewalOutlastsARefusalOfEachOfItsRequests(t *testing.T) {
	l := lab.Get(t)
	dir, p, expiring := expiringBehindProxy(t, l)
	dir.Write("config", expiring)
	refuseEachOnce(p)
	fix(blackbox.NewUser(t, dir.Path("config")), "renew", "--timeout=30s").OK()
	requireRenewed(t, dir, "config")
	assert.Empty(t, requests(t, l))
}
