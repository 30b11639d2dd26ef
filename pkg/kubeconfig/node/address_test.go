package node

import (
	"net/netip"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
)

func controlPlane(addresses ...string) *Node {
	n := &Node{Dir: DefaultDir, Name: "cp1", Live: true, ControlPlane: true, pods: []*staticPod{
		{name: APIServer, flags: map[string]string{"advertise-address": "192.0.2.10", "secure-port": "6443"}, files: []string{"/etc/kubernetes/ssl/apiserver.crt"}},
		{name: "kube-vip", files: []string{"/etc/kubernetes/admin.conf"}},
		{name: Scheduler, files: []string{"/etc/kubernetes/scheduler.conf"}},
	}}
	for _, address := range addresses {
		n.Addresses = append(n.Addresses, netip.MustParseAddr(address))
	}
	return n
}

func confAt(t *testing.T, name, server string) *Conf {
	text := "{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: '" + server + "'}}]}"
	files, err := access.Open(t.Context(), host.Local(), host.Absent(name).With([]byte(text)))
	require.NoError(t, err)
	current, err := files[0].Current()
	require.NoError(t, err)
	return &Conf{File: files[0], Name: name, Context: current}
}

func TestOnlyAComponentAtItsOwnAPIServerStays(t *testing.T) {
	const virtualIP = "192.0.2.100"
	n := controlPlane("192.0.2.10", virtualIP)
	for server, stays := range map[string]bool{
		"https://192.0.2.10:6443": true, "https://127.0.0.1:6443": true, "https://CP1:6443": true,
		"https://192.0.2.10:8443": false, "https://192.0.2.11:6443": false, "https://" + virtualIP + ":6443": false, "https://api:6443": false,
	} {
		assert.Equal(t, stays, n.StaysLocal(confAt(t, SchedulerConf, server)), server)
		assert.False(t, n.StaysLocal(confAt(t, AdminConf, server)))
	}
}

func TestAChangeOfTheNodesOwnIPIsRefused(t *testing.T) {
	toName, toNewIP := &url.URL{Host: "api:6443"}, &url.URL{Host: "192.0.2.20:6443"}
	require.NoError(t, controlPlane("192.0.2.10", "192.0.2.20").CheckOwnAddress(toNewIP))

	n := controlPlane("192.0.2.20")
	require.ErrorContains(t, n.CheckOwnAddress(toNewIP), "change of the node's own IP")
	require.NoError(t, n.CheckOwnAddress(toName), "the advertised address may be a translated one")
	n.pods = append(n.pods, &staticPod{name: Etcd, flags: map[string]string{"listen-peer-urls": "https://192.0.2.10:2380"}})
	require.ErrorContains(t, n.CheckOwnAddress(toName), "etcd peer URLs")
}

func TestOnlyWhatReadsAFileRestartsAndInOrder(t *testing.T) {
	n := controlPlane()
	assert.Empty(t, n.Users("/etc/kubernetes/super-admin.conf"))
	users := n.Users("/etc/kubernetes/admin.conf", "/etc/kubernetes/scheduler.conf", "/etc/kubernetes/pki/apiserver.crt", "/etc/kubernetes/kubelet.conf")
	assert.Equal(t, [][]string{{Kubelet}, {APIServer}, {Scheduler, "kube-vip"}}, Stages(users))
}
