//go:build e2e

package kubeconfig_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/lab/kubeadm"
)

const newEndpoint = "https://" + kubeadm.UnlistedSpareName + ":" + kubeadm.APIPort

func TestEndpointMovesToANewNameOnAllNodes(t *testing.T) {
	c := readyCluster(t)
	user, controlPlane := c.User(t), c.ControlPlane()
	fix(user, "check", "--all-nodes").OK("cp1 (control plane)", "worker2 (worker)", "system:node:worker1", "own API server", "shared endpoint", "No problems found")

	before, oldNames := running(t, c.Nodes...), folder(t, controlPlane).Certificate("pki/apiserver.crt").DNSNames
	fix(user, "endpoint", newEndpoint, "--all-nodes", "--yes").Exits(1, "lacks the name "+kubeadm.UnlistedSpareName, "--reissue-cert")
	fix(user, "endpoint", newEndpoint, "--all-nodes", "--cluster-objects").Exits(1, "--yes")
	require.Equal(t, before, running(t, c.Nodes...))

	untouched := []string{kubeletPID(t, controlPlane), container(t, controlPlane, "kube-(apiserver|scheduler|controller-manager)")}
	workerKubelet, proxy := kubeletPID(t, c.Workers()[0]), container(t, c.Workers()[0], "kube-proxy")
	signature := c.Kubectl(t, "get", "-n", "kube-public", "configmap/cluster-info", "-o", `go-template={{range $k, $v := .data}}{{if ne $k "kubeconfig"}}{{$v}}{{end}}{{end}}`)
	move := []string{"endpoint", newEndpoint, "--all-nodes", "--cluster-objects", "--yes"}
	fix(user, move...).OK("worker1 kubelet: back: its Lease is renewed", "worker2 kubelet: back")

	assert.Subset(t, folder(t, controlPlane).Certificate("pki/apiserver.crt").DNSNames, append(oldNames, kubeadm.UnlistedSpareName))
	assert.Equal(t, newEndpoint, folder(t, controlPlane).Server("admin.conf"))
	assert.Equal(t, newEndpoint, folder(t, controlPlane).Server("super-admin.conf"))
	assert.Equal(t, "https://"+controlPlane.IP+":6443", folder(t, controlPlane).Server("scheduler.conf"))
	assert.Equal(t, untouched, []string{kubeletPID(t, controlPlane), container(t, controlPlane, "kube-(apiserver|scheduler|controller-manager)")})
	assert.NotEqual(t, workerKubelet, kubeletPID(t, c.Workers()[0]))
	assert.NotEqual(t, proxy, container(t, c.Workers()[0], "kube-proxy"))
	for _, worker := range c.Workers() {
		assert.Equal(t, newEndpoint, folder(t, worker).Server("kubelet.conf"))
		assert.Equal(t, 2, strings.Count(folder(t, worker).Read("kubelet.conf"), rotating))
	}
	objects := func() string {
		return c.Kubectl(t, "get", "-n", "kube-system", "configmap/kubeadm-config", "configmap/kube-proxy", "-o", "yaml") +
			c.Kubectl(t, "get", "-n", "kube-public", "configmap/cluster-info", "-o", "yaml")
	}
	moved := objects()
	assert.Equal(t, 3, strings.Count(moved, kubeadm.UnlistedSpareName+":6443"))
	assert.NotContains(t, moved, kubeadm.APIName)
	require.NotEmpty(t, signature)
	assert.NotContains(t, moved, signature)
	assert.Equal(t, "etcd.yaml kube-apiserver.yaml kube-controller-manager.yaml kube-scheduler.yaml",
		strings.Join(strings.Fields(controlPlane.Run(t, "ls", "-A", "--ignore=.kubelet-keep", "/etc/kubernetes/manifests")), " "))

	before, stored := running(t, c.Nodes...), files(t, controlPlane)
	require.False(t, fix(user, append(move, "-o", "json")...).OK().Changed())
	assert.Equal(t, before, running(t, c.Nodes...))
	assert.Equal(t, stored, files(t, controlPlane))
	assert.Equal(t, moved, objects())
	fix(user, "check", "--all-nodes").OK("No problems found")
}

// A copy of the folder advertises an address that the node does not have, as after a change of its IP.
func TestAChangeOfTheNodesOwnIPIsRefused(t *testing.T) {
	c := readyCluster(t)
	controlPlane := c.ControlPlane()
	controlPlane.Shell(t, `cp -a /etc/kubernetes /root/copy
		sed -i 's/advertise-address=`+controlPlane.IP+`/advertise-address=192.0.2.99/' /root/copy/manifests/kube-apiserver.yaml`)
	fix(c.User(t), "endpoint", "https://"+controlPlane.IP+":6443", "--ssh=cp1", "--kube-dir=/root/copy", "--yes").
		Exits(1, "change of the node's own IP", "192.0.2.99")
}

func TestAllFilesRestartsTheControlPlanesComponentsAndUndoBringsThemBack(t *testing.T) {
	c := readyCluster(t)
	user, controlPlane := c.User(t), c.ControlPlane()
	stored, scheduler, server := files(t, controlPlane), container(t, controlPlane, "kube-scheduler"), container(t, controlPlane, "kube-apiserver")

	const listed = "https://" + kubeadm.ListedSpareName + ":" + kubeadm.APIPort
	fix(user, "endpoint", listed, "--ssh", controlPlane.IP, "--all-files", "--yes").
		OK("kubelet: back", "kube-controller-manager: back: new container", "/readyz passes, the leader's Lease is renewed")
	assert.Equal(t, listed, folder(t, controlPlane).Server("scheduler.conf"))
	assert.NotEqual(t, scheduler, container(t, controlPlane, "kube-scheduler"))
	assert.Equal(t, server, container(t, controlPlane, "kube-apiserver"))

	fix(user, "undo", "--all-nodes", "--yes").OK("cp1 kube-scheduler: back")
	assert.Equal(t, stored, files(t, controlPlane))
}
