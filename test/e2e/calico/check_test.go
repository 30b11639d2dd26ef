//go:build e2e

package calico

import (
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/dns/dnsmessage"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/calico/check"
	"github.com/kubestead/kubestead/pkg/calico/probe"
	"github.com/kubestead/kubestead/test/e2e/cluster"
	"github.com/kubestead/kubestead/test/lab/kubeadm"
)

// applyFor keeps objects in the cluster until the test ends.
func applyFor(t *testing.T, c *cluster.Cluster, manifest string) {
	t.Helper()
	path := c.User(t).WriteFile("applied.yaml", manifest)
	c.Kubectl(t, "apply", "-f", path)
	t.Cleanup(func() { c.Kubectl(t, "delete", "--now", "-f", path) })
}

// dropOn has a node drop the incoming VXLAN packets that match, until the test ends.
func dropOn(t *testing.T, node cluster.Node, match string) {
	t.Helper()
	node.Run(t, "nft", "add table ip fault; add chain ip fault in { type filter hook prerouting priority -400; }; add rule ip fault in udp dport 4789 "+match+" drop")
	t.Cleanup(func() { node.Run(t, "nft", "delete table ip fault") })
}

// serveDNS stands in for CoreDNS, whose image the cluster lacks: it answers for Services under the cluster's DNS address.
func serveDNS(t *testing.T, c *cluster.Cluster) {
	t.Helper()
	socket, err := net.ListenPacket("udp", net.JoinHostPort(kubeadm.BridgeIP, "5353"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	go func() {
		for buffer := make([]byte, 512); ; {
			size, client, err := socket.ReadFrom(buffer)
			if err != nil {
				return
			}
			var message dnsmessage.Message
			if message.Unpack(buffer[:size]) != nil || len(message.Questions) != 1 {
				continue
			}
			question := message.Questions[0]
			message.Response, message.RCode = true, dnsmessage.RCodeNameError
			name, namespace, _ := strings.Cut(strings.TrimSuffix(question.Name.String(), ".svc.cluster.local."), ".")
			if service, err := c.Client.CoreV1().Services(namespace).Get(t.Context(), name, metav1.GetOptions{}); err == nil {
				if message.RCode = dnsmessage.RCodeSuccess; question.Type == dnsmessage.TypeA {
					message.Answers = []dnsmessage.Resource{{
						Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
						Body:   &dnsmessage.AResource{A: netip.MustParseAddr(service.Spec.ClusterIP).As4()},
					}}
				}
			}
			reply, _ := message.Pack()
			_, _ = socket.WriteTo(reply, client)
		}
	}()
	applyFor(t, c, `
apiVersion: v1
kind: Service
metadata: {name: kube-dns, namespace: kube-system, labels: {k8s-app: kube-dns}}
spec: {clusterIP: 10.96.0.10, ports: [{port: 53, protocol: UDP}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: kube-dns, namespace: kube-system, labels: {kubernetes.io/service-name: kube-dns}}
addressType: IPv4
ports: [{name: "", port: 5353, protocol: UDP}]
endpoints: [{addresses: [`+kubeadm.BridgeIP+`]}]`)
}

func TestCheckPassesOnAFreshInstall(t *testing.T) {
	c, user := withChart(t)
	serveDNS(t, c)
	output := user.Run(plugin, "check").OK(
		"pod-to-pod      9 passed", "full-mtu        9 passed", "pod-to-service  3 passed", "dns             3 passed", "deny-policy     3 passed")
	t.Log(output.Output())
	c.Kubectl(t, "wait", "--for=delete", "--timeout=2m", "namespaces", "-l", probe.PurposeLabel)
}

func TestCheckFindsRealFaults(t *testing.T) {
	c, user := withChart(t)
	first, second := c.Workers()[0], c.Workers()[1]
	// Only packets of exactly the link's MTU are lost on one node, and everything from the control plane on the other.
	dropOn(t, first, "ip saddr "+second.IP+" meta length 1500")
	dropOn(t, second, "ip saddr "+c.ControlPlane().IP)
	applyFor(t, c, `{apiVersion: crd.projectcalico.org/v1, kind: GlobalNetworkPolicy, metadata: {name: allow-first},
  spec: {order: 1, selector: all(), types: [Ingress], ingress: [{action: Allow}]}}`)

	var result check.Result
	user.Run(plugin, "check", "-o", "json").Exits(3).JSON(&result)
	found := map[string]string{}
	for _, finding := range result.Findings {
		found[finding.Code] = finding.Object
	}
	assert.Equal(t, "cp1 -> worker2, worker2 -> cp1", found["pod-to-pod"])
	assert.Equal(t, "worker1 -> worker2", found["full-mtu"])
	assert.Equal(t, "cp1 -> worker1, worker1 -> worker2", found["deny-policy"])
}
