package kubeconfig_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/blackbox"
	fixtures "github.com/kubestead/kubestead/test/fixtures/kubeconfig"
)

// rotate stores the kubelet's credential as the kubelet does, and returns the path of the link to it.
func rotate(c *fixtures.ControlPlane) string {
	_, user := c.Current("kubelet.conf")
	c.Write("kubelet/kubelet-client-2026.pem", string(user.ClientCertificateData)+string(user.ClientKeyData))
	link := c.Path("kubelet/kubelet-client-current.pem")
	require.NoError(c.T, os.Symlink(c.Path("kubelet/kubelet-client-2026.pem"), link))
	return link
}

// healthy returns a control plane whose files all work.
func healthy(t *testing.T, algorithm string) *fixtures.ControlPlane {
	c := fixtures.NewControlPlane(t, algorithm)
	c.Replace("admin.conf", fixtures.DeadURL, c.Own)
	c.Replace("super-admin.conf", fixtures.DeadURL, c.Own)
	return c
}

func TestRenewReplacesWhatHasExpiredAndKeepsTheRest(t *testing.T) {
	c, p := healthy(t, ecdsa), newPerson(t)
	everything := slices.Concat(fixtures.Confs, fixtures.Leaves)
	c.Write("admin.conf", "# ours\n"+c.Read("admin.conf"))
	require.NoError(t, os.Chmod(c.Path("scheduler.conf"), 0o700))
	assert.False(t, p.changes("renew", "--kube-dir", c.Dir))
	c.Age(-fixtures.Day, everything[1:]...)
	c.Age(5*fixtures.Day, "admin.conf")
	p.fix("check", "--kube-dir", c.Dir).Exits(3, "kubelet.conf:", "expired on", "pki/etcd/peer.crt")
	before := fixtures.Snapshot(t, c.Dir, true)
	subjects := func() (all []string) {
		for _, name := range everything {
			certificate := c.Certificate(name)
			all = append(all, certificate.Subject.String()+certificate.PublicKeyAlgorithm.String()+strings.Join(certificate.DNSNames, " "))
		}
		return all
	}
	oldSubjects := subjects()

	assert.True(t, p.changes("renew", "--kube-dir", c.Dir, "--dry-run"))
	require.Equal(t, before, fixtures.Snapshot(t, c.Dir, true))
	p.fix("renew", "--kube-dir", c.Dir).OK("restart: kubelet, etcd, kube-apiserver, kube-controller-manager, kube-scheduler")
	for _, name := range everything {
		assert.Greater(t, time.Until(c.Certificate(name).NotAfter), 360*fixtures.Day, name)
	}
	for name, file := range fixtures.Snapshot(t, c.Dir, false) {
		assert.Equal(t, before[name].Mode, file.Mode, name)
	}
	assert.Equal(t, oldSubjects, subjects())
	assert.True(t, strings.HasPrefix(c.Read("admin.conf"), "# ours\n"))
	p.fix("check", "--kube-dir", c.Dir).OK("No problems found")
	assert.False(t, p.changes("renew", "--kube-dir", c.Dir))
	fixtures.RequireSecretsPrivate(t, c.Dir)

	p.fix("undo", "--kube-dir", c.Dir).OK()
	assert.Equal(t, before, fixtures.Snapshot(t, c.Dir, false))
}

func TestRenewMakesMissingAndCorruptFilesAnew(t *testing.T) {
	c, other, p := healthy(t, ecdsa), healthy(t, ecdsa), newPerson(t)
	balancer := c.Serve(fixtures.Answers{})
	c.Write("admin.conf", strings.Replace(c.Read("admin.conf"), c.Own, balancer, 1)+"\t: [")
	c.Write("scheduler.conf", "")
	require.NoError(t, os.Chmod(c.Path("scheduler.conf"), 0o644))
	c.Write("kubelet.conf", strings.Replace(other.Read("kubelet.conf"), other.Own, c.Own, 1))
	require.NoError(t, os.Remove(c.Path("controller-manager.conf")))
	require.NoError(t, os.Remove(c.Path("super-admin.conf")))

	p.fix("renew", "--kube-dir", c.Dir).OK("it is missing", "it is corrupt", "its CA is not this cluster's")
	for name, want := range map[string]string{
		"admin.conf":              balancer + " CN=kubernetes-admin,O=kubeadm:cluster-admins",
		"controller-manager.conf": c.Own + " CN=system:kube-controller-manager",
		"scheduler.conf":          c.Own + " CN=system:kube-scheduler",
		"kubelet.conf":            c.Own + " CN=system:node:node-1,O=system:nodes",
	} {
		assert.Equal(t, want, c.Server(name)+" "+c.Certificate(name).Subject.String())
	}
	assert.NoFileExists(t, c.Path("super-admin.conf"))
	fixtures.RequireSecretsPrivate(t, c.Dir)
	p.fix("check", "--kube-dir", c.Dir).OK("No problems found")

	p.fix("undo", "--kube-dir", c.Dir).OK()
	assert.NoFileExists(t, c.Path("controller-manager.conf"))
}

func TestRenewPointsTheKubeletAtItsRotatingCertificate(t *testing.T) {
	c, p := healthy(t, ecdsa), newPerson(t)
	link := rotate(c)
	c.Age(-fixtures.Day, "kubelet.conf")
	args := []string{"--kube-dir", c.Dir, "--kubelet-cert-dir", filepath.Dir(link)}
	assert.Contains(t, p.findings(args...), "kubelet-not-rotating")
	pem := c.Read("kubelet/kubelet-client-current.pem")

	p.fix(append([]string{"renew"}, args...)...).OK("-    client-key-data: (hidden)", "+    client-key: "+link)
	_, user := c.Current("kubelet.conf")
	assert.Equal(t, []string{link, link}, []string{user.ClientCertificate, user.ClientKey})
	assert.Equal(t, pem, c.Read("kubelet/kubelet-client-current.pem"))

	for _, spoil := range []func(){
		func() { c.Age(-fixtures.Day, "kubelet/kubelet-client-current.pem") },
		func() { require.NoError(t, os.RemoveAll(c.Path("kubelet"))) },
	} {
		spoil()
		p.fix("check", "--kube-dir", c.Dir).Exits(3)
		p.fix("renew", "--kube-dir", c.Dir).OK("issue one for system:node:node-1")
		_, err := os.Readlink(link)
		require.NoError(t, err)
		p.fix("check", "--kube-dir", c.Dir).OK("No problems found")
	}
}

func TestRenewingACopyMakesNoKubeletFolderOutsideIt(t *testing.T) {
	c, p := healthy(t, ecdsa), newPerson(t)
	link := rotate(c)
	p.fix("renew", "--kube-dir", c.Dir, "--kubelet-cert-dir", filepath.Dir(link)).OK()
	c.Replace("kubelet.conf", filepath.Dir(link), p.Path("elsewhere"))
	p.fix("renew", "--kube-dir", c.Dir).OK("is not on this machine", "Nothing to change")
	assert.NoDirExists(t, p.Path("elsewhere"))
}

func TestKubeadmRunsInAPrivateFolderWithoutProxiesAndLeavesNothing(t *testing.T) {
	c, p, temp := healthy(t, ecdsa), newPerson(t), t.TempDir()
	p = p.with("TMPDIR="+temp, "HTTPS_PROXY=http://127.0.0.1:1", "http_proxy=http://127.0.0.1:1")
	c.Age(-fixtures.Day, "admin.conf")
	before := fixtures.Snapshot(t, c.Dir, false)
	spy := `[ "$1" = version ] || echo "$(stat -c %a .) [$HTTPS_PROXY$http_proxy]" >` + p.Path("seen") + "\n"

	p.program("kubeadm", spy+`[ "$1" = version ] && echo v1.34.3 || { echo out of entropy >&2; exit 1; }`)
	p.fix("renew", "--kube-dir", c.Dir).Exits(1, "out of entropy")
	assert.Equal(t, before, fixtures.Snapshot(t, c.Dir, false))
	p.program("kubeadm", spy+`exec `+blackbox.Tool("kubeadm")+` "$@"`)
	p.fix("renew", "--kube-dir", c.Dir).OK()
	assert.Equal(t, "700 []\n", p.Read("seen"))
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestRenewExplainsACAThatCannotSign(t *testing.T) {
	c, p := healthy(t, ecdsa), newPerson(t)
	c.Age(-fixtures.Day, "admin.conf")
	c.Age(20*fixtures.Day, "pki/ca.crt")
	p.fix("renew", "--kube-dir", c.Dir).OK("no certificate can be made to last longer")
	assert.False(t, c.Certificate("admin.conf").NotAfter.After(c.Certificate("pki/ca.crt").NotAfter))
	assert.False(t, p.changes("renew", "--kube-dir", c.Dir))

	c.Age(-fixtures.Day, "admin.conf")
	key := c.Read("pki/ca.key")
	require.NoError(t, os.Remove(c.Path("pki/ca.key")))
	p.fix("renew", "--kube-dir", c.Dir).Exits(1, "external CA", "generate-csr")
	c.Write("pki/ca.key", key)
	c.Age(-fixtures.Day, "pki/ca.crt")
	p.fix("renew", "--kube-dir", c.Dir).Exits(1, "pki/ca.crt expired on", "needs a new CA")
}

func TestAUsersExpiredCertificateIsRenewedByAControlPlane(t *testing.T) {
	c, other := healthy(t, ecdsa), healthy(t, ecdsa)
	c.Age(-fixtures.Day, "admin.conf")
	p := overSSH(withConfig(t, crlf(c.Read("admin.conf"))))
	p.fix("renew").Exits(1, "expired", "--from HOST")
	p.fix("renew", "--from=node", "--from-dir", other.Dir).Exits(1, "not a control plane of this cluster")

	p.fix("renew", "--from=node", "--from-dir", c.Dir).OK("The server accepts the new certificate")
	assert.Equal(t, strings.Count(p.Read(config), "\n"), strings.Count(p.Read(config), "\r\n"))
	assert.Equal(t, c.Certificate("admin.conf").Subject.String(), p.Certificate(config).Subject.String())
	p.fix("renew").OK("Nothing to change")
}

func TestRenewDoesNotReplaceAKeyThatAnotherCertificateNeeds(t *testing.T) {
	c := healthy(t, ecdsa)
	c.Age(-fixtures.Day, "admin.conf")
	_, admin := c.Current("admin.conf")
	c.Write("my.key", string(admin.ClientKeyData))
	shared := strings.Replace(c.Read("admin.conf"), "client-key-data: "+fixtures.Base64(admin.ClientKeyData), "client-key: "+c.Path("my.key"), 1)
	p := overSSH(withConfig(t, shared+"- name: elsewhere\n  user: {client-certificate: other.crt, client-key: "+c.Path("my.key")+"}\n"))
	p.fix("renew", "--from=node", "--from-dir", c.Dir).Exits(1, "my.key", `user "elsewhere"`, "its own copy")

	c.Write("admin.conf", shared)
	c.Write("super-admin.conf", shared)
	p.fix("renew", "--kube-dir", c.Dir).Exits(1, "my.key", "super-admin.conf:", "its own copy")
	assert.Equal(t, string(admin.ClientKeyData), c.Read("my.key"))

	c.Replace("super-admin.conf", "my.key", "copy.key")
	c.Write("copy.key", c.Read("my.key"))
	p.fix("renew", "--kube-dir", c.Dir).OK()
	p.fix("check", "--kube-dir", c.Dir).OK("No problems found")
}
