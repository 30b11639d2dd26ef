//go:build e2e

package kubeconfig_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
	fixtures "github.com/kubestead/kubestead/test/fixtures/kubeconfig"
)

func TestWorkersWithABrokenKubeletConfBecomeReadyAgain(t *testing.T) {
	c := readyCluster(t)
	user, cut, lost := c.User(t), c.Workers()[0], c.Workers()[1]
	endpoint := folder(t, cut).Server("kubelet.conf")
	cut.Shell(t, `truncate --size=300 /etc/kubernetes/kubelet.conf; systemctl restart kubelet`)
	lost.Shell(t, `rm /etc/kubernetes/kubelet.conf /var/lib/kubelet/pki/kubelet-client-*; systemctl restart kubelet`)
	fix(user, "check", "--all-nodes").Exits(3, "worker1:/etc/kubernetes/kubelet.conf", "worker2:/etc/kubernetes/kubelet.conf: the file does not exist")
	fix(user, "renew", "--ssh=worker2", "--yes").Exits(1, "--from HOST")
	for _, worker := range c.Workers() {
		eventually(t, func(ctx context.Context) error {
			node, err := c.Client.CoreV1().Nodes().Get(ctx, worker.Name, metav1.GetOptions{})
			if err == nil && kube.NodeReady(node) {
				return fmt.Errorf("%s is still Ready", worker.Name)
			}
			return err
		})
	}

	fix(user, "renew", "--ssh=worker1,worker2", "--from=cp1", "--yes").OK("worker1 kubelet: back", "worker2 kubelet: back")
	c.WaitForReadyNodes(t)
	for _, worker := range c.Workers() {
		assert.Equal(t, endpoint, folder(t, worker).Server("kubelet.conf"))
		assert.Equal(t, 2, strings.Count(folder(t, worker).Read("kubelet.conf"), rotating))
		worker.Run(t, "test", "-L", rotating)
	}
	require.False(t, fix(user, "renew", "--all-nodes", "--yes", "-o", "json").OK().Changed())
}

func TestAControlPlaneWhoseCertificatesHaveAllExpiredIsRecoveredByOneCommand(t *testing.T) {
	c := readyCluster(t)
	controlPlane := c.ControlPlane()
	dir := folder(t, controlPlane)
	endpoint, names := dir.Server("admin.conf"), dir.Certificate("pki/apiserver.crt").DNSNames
	kubeletPEM := "../.." + strings.TrimSpace(controlPlane.Run(t, "readlink", "-f", rotating))
	everything := slices.Concat(fixtures.Leaves, fixtures.Confs[:4], []string{kubeletPEM})
	dir.Age(-fixtures.Day, everything...)
	laptop := c.User(t)
	laptop = laptop.With("KUBECONFIG=" + laptop.WriteFile("config", dir.Read("admin.conf")))
	// As after a reboot, nothing has a connection from before the expiry.
	controlPlane.Shell(t, `systemctl stop kubelet
		crictl --timeout=30s stop --timeout=0 $(crictl --timeout=30s ps --quiet --name='etcd|kube-(apiserver|scheduler|controller-manager)')
		systemctl start kubelet`)
	laptop.Run("kubectl", "get", "nodes", "--request-timeout=2s").Exits(1)

	user := c.User(t).With("KUBECONFIG=" + os.DevNull)
	fix(user, "check", "--ssh=cp1").Exits(3, "pki/etcd/server.crt: it expired", "kubelet.conf")
	fix(user, "renew", "--ssh=cp1", "--yes").OK("etcd: back", "kube-apiserver: back", "kube-scheduler: back", "kube-controller-manager: back", "kubelet: back")

	for _, name := range everything {
		assert.Greater(t, time.Until(dir.Certificate(name).NotAfter), 360*fixtures.Day, name)
	}
	assert.Equal(t, endpoint, dir.Server("admin.conf"))
	assert.ElementsMatch(t, names, dir.Certificate("pki/apiserver.crt").DNSNames)
	assert.Empty(t, controlPlane.Shell(t, `find /tmp -name 'tmp.*'`))
	c.WaitForReadyNodes(t)
	fix(user, "check", "--ssh=cp1,worker1,worker2").OK("No problems found")
	require.False(t, fix(user, "renew", "--ssh=cp1", "--yes", "-o", "json").OK().Changed())

	laptop.Run(plugin, "renew").Exits(1, "--from HOST")
	laptop.Run(plugin, "renew", "--from=cp1").OK("The server accepts the new certificate")
	laptop.Run("kubectl", "get", "nodes").OK("worker1")
}
