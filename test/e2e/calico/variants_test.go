//go:build e2e

package calico

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/e2e/cluster"
)

func TestPlainBGPOnNftables(t *testing.T) {
	c, user := withValues(t, "--set", "encapsulation=None,dataplane=nftables")
	user.Run(plugin, "check").OK()
	require.Contains(t, c.ControlPlane().Run(t, "ip", "route", "show", "proto", "bird"), "via "+c.Workers()[0].IP)
}

func TestUpgradeTurnsTyphaOn(t *testing.T) {
	cluster.Get(t, cluster.CalicoTypha)
	c, user := withValues(t)
	user.Run(plugin, "upgrade", "--set", "typha.enabled=true", "--verify", "--yes", "--node-timeout=1m").OK()
	for _, node := range c.Nodes {
		require.Contains(t, node.Run(t, "ss", "-Htnp", "state", "established", "dport = :5473"), "calico-node")
	}
	user.Run(plugin, "check").OK()
	user.Run(plugin, "status").OK("calico-typha")
}

func TestDualStack(t *testing.T) {
	c, _ := withoutCalico(t)
	for i, node := range c.Nodes {
		node.Shell(t, fmt.Sprintf("ip -6 address replace 2001:db8::%d/64 nodad dev $(ip -o address show to %s | cut -d ' ' -f 2)", i+1, node.IP))
	}
	c, user := withValues(t, "--pod-cidr", "10.244.0.0/16,fd00:10:244::/56", "--set", "ipv6.detection=cidr=2001:db8::/64")
	require.Len(t, podsIn(t, c, "kube-system", "k8s-app=calico-kube-controllers")[0].Status.PodIPs, 2)
	t.Log(user.Run(plugin, "check").OK().Output())
}

// The control plane's own etcd serves as Calico's datastore.
func TestEtcdWithTLS(t *testing.T) {
	c, user := withoutCalico(t)
	create := []string{"create", "secret", "generic", "calico-etcd", "--namespace=kube-system"}
	for key, file := range map[string]string{"etcd-ca": "etcd/ca.crt", "etcd-cert": "apiserver-etcd-client.crt", "etcd-key": "apiserver-etcd-client.key"} {
		create = append(create, "--from-file="+key+"="+user.WriteFile(key, string(c.ControlPlane().ReadFile(t, "/etc/kubernetes/pki/"+file))))
	}
	c.Kubectl(t, create...)

	c, user = withValues(t, "--set", "datastore=etcd,etcd.existingSecret=calico-etcd,etcd.endpoints={https://"+c.ControlPlane().IP+":2379}")
	require.NotContains(t, c.Kubectl(t, "get", "customresourcedefinitions", "--output=name"), "projectcalico")
	user.Run(plugin, "check").OK()
}
