package calico_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubestead/kubestead/pkg/calico/ctlconfig"
	"github.com/kubestead/kubestead/pkg/calico/ipam"
	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

// blockManifest is an IPAMBlock whose first addresses have these holders.
func blockManifest(cidr, node string, holders ...string) string {
	var slots []string
	for i := range holders {
		slots = append(slots, fmt.Sprint(i))
	}
	return fmt.Sprintf("apiVersion: crd.projectcalico.org/v1\nkind: IPAMBlock\nmetadata: {name: %s}\n"+
		"spec: {cidr: %s, affinity: 'host:%s', strictAffinity: false, unallocated: [], allocations: [%s], attributes: [%s]}\n",
		strings.NewReplacer(".", "-", "/", "-").Replace(cidr), cidr, node, strings.Join(append(slots, "null"), ", "), strings.Join(holders, ", "))
}

func TestIPAM(t *testing.T) {
	c := setUp(t, "manifest", lab.Nodes(2)...)
	c.behave(lab.Behavior{Manual: true})
	c.Apply(t, "{apiVersion: v1, kind: Pod, metadata: {name: live, namespace: default}, spec: {nodeName: node-1, containers: [{name: a, image: a}]}}")
	c.Kubectl(t, "patch", "pod", "live", "--subresource=status", "-p", `{"status":{"podIP":"10.244.0.1","podIPs":[{"ip":"10.244.0.1"}]}}`)
	holder := func(node, pod string, age time.Duration) string {
		return fmt.Sprintf("{secondary: {node: %s, namespace: default, pod: %s, timestamp: %q}}", node, pod, time.Now().Add(-age).UTC())
	}
	c.Apply(t, blockManifest("10.244.0.0/26", "node-1",
		"{secondary: {node: node-1, type: ipipTunnelAddress}}", holder("node-1", "live", time.Hour), holder("node-1", "live", time.Hour),
		holder("node-2", "gone", time.Hour), holder("node-1", "new", time.Minute),
	)+"---\n"+blockManifest("10.244.0.64/26", "old", "{secondary: {node: old, type: ipipTunnelAddress}}"))

	var result ipam.Report
	c.run("ipam", "-o", "json").OK().JSON(&result)
	assert.Equal(t, []*ipam.NodeUse{{Node: "node-1", Blocks: 1, Used: 4}, {Node: "node-2", Used: 1, Borrowed: 1}, {Node: "old", Blocks: 1, Used: 1, Gone: true}}, result.Nodes)
	assert.Len(t, result.Leaks, 3)
	c.run("ipam").OK("6 of 65536 (0%)  1022 of 1024", "10.244.0.2   node-1  default/live  the pod has another address",
		"10.244.0.3   node-2  default/gone  the pod is gone", "10.244.0.64  old     -             the node is gone", "deleted nodes still hold blocks: old")
	assert.Empty(t, c.proxy.Writes())
}

func TestWithoutCalicosIPAM(t *testing.T) {
	c := setUp(t, "canal", lab.Node(1))
	c.run("ipam").Exits(1, "podCIDR")
	c.run("status", "--bgp").OK("(canal)", "there are no BGP peers")
}

func TestFacts(t *testing.T) {
	nodes := lab.Nodes(11)
	nodes[0].Status.NodeInfo.OSImage = "Rocky Linux 9.4 (Blue Onyx)"
	nodes[0].Status.Addresses = append(nodes[0].Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: "fd00::1"})
	c := setUp(t, "kismatic", nodes...)
	for _, addresses := range []string{"172.17.0.1 198.18.0.1 ", "fd00:0::1", "198.18.0.1,fd00::1", "NODE-1"} {
		assert.JSONEq(t, `{
			"datastore": "etcdv3", "datastoreSource": "DaemonSet kube-system/calico-node", "nodeName": "node-1",
			"os": {"distribution": "rocky", "version": "9.4", "family": "redhat", "architecture": "x86_64"},
			"wireguard": {"packages": ["wireguard-tools"], "match": "rocky-9"}}`, c.run("facts", "--node", addresses, "-o", "json").OK().Stdout)
	}
	c.run("facts", "--node", "98.18.0.1").Exits(1, "no node has")
	c.run("facts", "--node", "198.18.0.1,198.18.0.11").Exits(1, "fits several nodes", "node-11")
	c.run("facts", "--cni-config", "absent.conflist").OK("does not exist", "etcdv3")
	c.run("ipam").Exits(1, "calicoctl ipam show")
}

func TestFactsFromFilesNeedNoCluster(t *testing.T) {
	user := blackbox.NewUser(t, "")
	conflist := user.WriteFile("10-calico.conflist", "\ufeff"+`{"plugins": [{"type": "portmap"},`+"\r\n"+
		`{"type": "calico", "etcd_endpoints": "https://etcd.invalid", "policy": {"k8s_auth_token": "planted-token"}}]}`)
	release := user.WriteFile("os-release", "\ufeff# A comment\r\nID=ubuntu\r\nVERSION_ID=\"24.04\"\r\n")
	output := user.Run(plugin, "facts", "--cni-config", conflist, "--os-release", release).OK("etcdv3", "ubuntu 24.04", "wireguard (entry debian)")
	assert.NotContains(t, output.Output(), "planted")

	cut := user.WriteFile("cut", "{\"plugins\": [\n{\"k8s_auth_token\": \"planted-token\" \"type\"")
	assert.NotContains(t, user.Run(plugin, "facts", "--cni-config", cut).Exits(1, "line 2 is not valid JSON").Output(), "planted")
	assert.NotContains(t, user.Run(plugin, "facts", "--os-release", cut).Exits(1, "not an os-release file").Output(), "planted")
	user.Run(plugin, "facts", "--cni-config", user.WriteFile("huge", strings.Repeat(" ", 2<<20))).Exits(1, "larger than the limit of 1 MiB")
}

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
