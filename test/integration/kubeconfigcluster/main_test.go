// Package kubeconfigcluster_test runs kubeconfig-fix against a real control plane.
package kubeconfigcluster_test

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/blackbox"
	fixtures "github.com/kubestead/kubestead/test/fixtures/kubeconfig"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

const plugin = "kubectl-kubeconfig-fix"

func TestMain(m *testing.M) { lab.Main(m) }

func fix(user blackbox.User, args ...string) blackbox.Result {
	user.T.Helper()
	result := user.Run(plugin, append(args[:len(args):len(args)], "--debug")...)
	fixtures.RequireNoSecret(user.T, result.Output())
	require.NotContains(user.T, result.Output(), proxy.Token)
	return result
}

// copyOf returns a copy of the control plane's folder.
func copyOf(t *testing.T, l *lab.Lab) fixtures.Folder {
	folder := fixtures.Folder{T: t, Dir: t.TempDir()}
	for name, file := range fixtures.Snapshot(t, l.KubeDir, false) {
		folder.Write(name, file.Content)
	}
	return folder
}

// refuseEachOnce acts as an API server does that has restarted and not yet read its roles, from a run's first real write on.
func refuseEachOnce(p *proxy.Proxy) {
	var begun atomic.Bool
	var seen sync.Map
	p.SetFaults(func(request proxy.Request) (fault proxy.Fault) {
		if strings.Contains(request.Path, "/leases") || request.Method == http.MethodDelete || !request.Write && !begun.Load() {
			return fault
		}
		begun.Store(true)
		if _, again := seen.LoadOrStore(request, true); !again {
			fault.Status = http.StatusForbidden
		}
		return fault
	})
}

func TestANodesFilesAreMovedRenewedAndCheckedAgainstTheRealServer(t *testing.T) {
	l := lab.Get(t)
	require.NoError(t, l.UploadKubeadmConfig(t.Context()))
	dir, user := copyOf(t, l), l.User(t).With("PATH="+blackbox.Tool("")+":"+os.Getenv("PATH"))
	fix(user, "check", "--kube-dir", dir.Dir).OK("No problems found")

	named := strings.Replace(l.URL, "127.0.0.1", "localhost", 1)
	fix(user, "endpoint", named, "--kube-dir", dir.Dir, "--all-files").OK()
	fix(user, "check", "--kube-dir", dir.Dir).OK("but kubeadm-config says " + l.URL)
	dir.Age(-fixtures.Day, fixtures.Confs...)
	fix(user, "check", "--kube-dir", dir.Dir).Exits(3, "expired on")
	fix(user, "renew", "--kube-dir", dir.Dir).OK()
	for name, identity := range map[string]string{"admin.conf": "kubeadm:cluster-admins", "scheduler.conf": "system:kube-scheduler", "kubelet.conf": "system:node:node-1"} {
		assert.Equal(t, named, dir.Server(name))
		user.Run("kubectl", "auth", "whoami", "--kubeconfig", dir.Path(name)).OK(identity)
	}
}

func TestCheckTellsARejectedCredentialFromOneWithoutRights(t *testing.T) {
	l := lab.Get(t)
	dir := copyOf(t, l)
	dir.Write("admin.conf", dir.Read("scheduler.conf"))
	stranger := fixtures.NewControlPlane(t, "ECDSA-P256").Read("super-admin.conf")
	ours, _, _ := strings.Cut(dir.Read("super-admin.conf"), "client-certificate-data")
	dir.Write("super-admin.conf", ours+stranger[strings.Index(stranger, "client-certificate-data"):])
	fix(l.User(t), "check", "--kube-dir", dir.Dir).Exits(3, "admin.conf: the server accepts its credential, but gives it no admin rights", "rejects the credential")
}
