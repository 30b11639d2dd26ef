package calico_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/kubestead/kubestead/pkg/calico/ctlconfig"
	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

func readCtlConfig(t *testing.T, path string) ctlconfig.Spec {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	var document struct {
		APIVersion, Kind string
		Spec             ctlconfig.Spec
	}
	require.NoError(t, yaml.UnmarshalStrict(data, &document))
	assert.Equal(t, "projectcalico.org/v3 CalicoAPIConfig", document.APIVersion+" "+document.Kind)
	return document.Spec
}

func TestCtlConfigForKubernetes(t *testing.T) {
	c := setUp(t, "manifest", lab.Node(1))
	path := filepath.Join(c.user.Home, "calicoctl.cfg")
	assert.True(t, c.run("ctl-config", "--dry-run", "-o", "json").OK().Changed())
	assert.NoFileExists(t, path)
	c.run("ctl-config").OK("Wrote calicoctl.cfg")
	want := ctlconfig.Spec{Datastore: "kubernetes", Kubeconfig: c.proxy.Kubeconfig, Context: "proxy"}
	assert.Equal(t, want, readCtlConfig(t, path))
	assert.False(t, c.run("ctl-config", "-o", "json").OK().Changed())

	require.NoError(t, os.Chmod(path, 0o644))
	c.run("ctl-config").OK("Wrote")
	assert.Equal(t, want, readCtlConfig(t, path))

	c.user.WriteFile("calicoctl.cfg", "someone's own settings")
	c.run("ctl-config").Exits(1, "has other content", "--yes")
	other := host.Local()
	require.NoError(t, host.Lock(t.Context(), other, path+".lock", "an earlier ctl-config", nil))
	c.run("ctl-config", "--yes").Exits(1, "another run holds", "an earlier ctl-config")
	other.Close()
	c.run("ctl-config", "--yes").OK()
	assert.Equal(t, want, readCtlConfig(t, path))
	c.run("ctl-config", "--file", c.user.Home).Exits(1, "cannot use")
}

func TestCtlConfigForEtcdKeepsItsSecrets(t *testing.T) {
	c := setUp(t, "etcd", lab.Node(1))
	path := filepath.Join(c.user.Home, "etc", "calicoctl.cfg")
	blackbox.NewUser(t, c.Account(t, append(kube.Rights("", "daemonsets.apps", "list"), kube.Rights("", "configmaps", "get")...)...)).
		Run(plugin, "ctl-config", "--file", path).Exits(1, `cannot get resource "secrets"`)
	assert.NoFileExists(t, path)

	// What a run leaves that is killed between its write and its rename.
	c.user.WriteFile("etc/calicoctl.cfg.lock", "a dead run")
	c.user.WriteFile("etc/.calicoctl.cfg.kubestead-new", "apiVersion: proj")
	c.proxy.SetFaults(proxy.Flaky(1))
	for _, args := range []string{"--dry-run", "--dry-run -o yaml", "--debug -o json"} {
		assert.NotContains(t, c.run(append([]string{"ctl-config", "--file", path}, strings.Fields(args)...)...).OK("REDACTED").Output(), "planted")
	}
	assert.Equal(t, ctlconfig.Spec{
		Datastore: "etcdv3", Endpoints: "https://etcd-1.invalid:2379,https://etcd-2.invalid:2379", Username: "calico", Password: "planted-password-93be",
		CACert: "planted-ca", Cert: "planted-cert", Key: "planted-key-7d41",
	}, readCtlConfig(t, path))
	files, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	assert.Len(t, files, 1)

	c.proxy.SetFaults(nil)
	for _, args := range []string{"status", "facts", "roll --all"} {
		assert.NotContains(t, c.run(append(strings.Fields(args), "--debug", "-o", "json")...).OK().Output(), "planted")
	}
}

func TestAKilledCtlConfigIsFinishedByARerun(t *testing.T) {
	c := setUp(t, "manifest", lab.Node(1))
	for n := 1; n <= 4; n++ {
		dir := t.TempDir()
		args := []string{"ctl-config", "--file", filepath.Join(dir, "calicoctl.cfg")}
		c.start(args...).KillAfterChanges(n, dir)
		c.run(args...).OK()
		assert.Equal(t, "proxy", readCtlConfig(t, args[2]).Context)
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Len(t, left, 1, "killed after change %d", n)
	}
}

func TestCtlConfigNamesCertificatesOnTheNode(t *testing.T) {
	c := setUp(t, "kismatic", lab.Node(1))
	c.run("ctl-config").OK("use it on a node")
	assert.Equal(t, ctlconfig.Spec{
		Datastore: "etcdv3", Endpoints: "https://etcd-1.invalid:6666", CACertFile: "/etc/kubernetes/pki/ca.pem",
		CertFile: "/etc/kubernetes/pki/etcd-client.pem", KeyFile: "/etc/kubernetes/pki/etcd-client-key.pem",
	}, readCtlConfig(t, filepath.Join(c.user.Home, "calicoctl.cfg")))
}

func TestCalicoctlVerbsGetAHint(t *testing.T) {
	user := blackbox.NewUser(t, "")
	user.Run(plugin, "get", "ippools", "-o", "wide").Exits(2, "this plugin is not calicoctl", "`calicoctl get ...`", "kubectl get KIND.crd.projectcalico.org")
	user.Run(plugin, "ipam", "show", "--show-blocks").Exits(2, "`calicoctl ipam show ...`", "`kubectl calico ipam`")
	other := user.WriteFile("bin/kubectl-calico", "")
	require.NoError(t, os.Chmod(other, 0o700))
	user.With("PATH="+filepath.Dir(other)).Run(plugin, "node", "status").Exits(2, "kubectl calico status --bgp", "rename "+other)
}
