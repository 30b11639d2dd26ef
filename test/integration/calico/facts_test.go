package calico_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
)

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
