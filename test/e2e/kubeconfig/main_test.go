//go:build e2e

// Package kubeconfig_test runs kubeconfig-fix over ssh against a real kubeadm cluster. Each test leaves the cluster working.
package kubeconfig_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/e2e/cluster"
	fixtures "github.com/kubestead/kubestead/test/fixtures/kubeconfig"
	"github.com/kubestead/kubestead/test/lab/kubeadm"
)

const (
	plugin   = "kubectl-kubeconfig-fix"
	rotating = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	// deadEndpoint is a closed port of the control plane.
	deadEndpoint = "https://" + kubeadm.APIName + ":1"
)

func TestMain(m *testing.M) { cluster.Main(m, plugin) }

var network sync.Once

func readyCluster(t *testing.T) *cluster.Cluster {
	c := cluster.Get(t)
	network.Do(func() { c.UseRoutedNetwork(t) })
	return c
}

// fix runs the plugin, and requires that no node's credential is printed or reaches the user's disk.
func fix(user blackbox.User, args ...string) blackbox.Result {
	user.T.Helper()
	temp := user.T.TempDir()
	result := user.With("TMPDIR="+temp).Run(plugin, args...)
	user.T.Logf("$ %s\n%s%s", strings.Join(args, " "), result.Stderr, result.Stdout)
	fixtures.RequireNoSecret(user.T, result.Output())
	for _, dir := range []string{user.Home, temp} {
		for _, file := range fixtures.Snapshot(user.T, dir, true) {
			fixtures.RequireNoSecret(user.T, file.Content)
		}
	}
	return result
}

func folder(t *testing.T, node cluster.Node) fixtures.Folder {
	return fixtures.Folder{T: t, Dir: node.Path("/etc/kubernetes")}
}

func files(t *testing.T, node cluster.Node) map[string]fixtures.Stored {
	return fixtures.Snapshot(t, node.Path("/etc/kubernetes"), false)
}

func kubeletPID(t *testing.T, node cluster.Node) string {
	return node.Run(t, "systemctl", "show", "--property=MainPID", "kubelet")
}

func container(t *testing.T, node cluster.Node, name string) string {
	return node.Run(t, "crictl", "--timeout=30s", "ps", "--quiet", "--name=^"+name+"$")
}

// running identifies every kubelet and container of the nodes.
func running(t *testing.T, nodes ...cluster.Node) (all []string) {
	for _, node := range nodes {
		all = append(all, kubeletPID(t, node), node.Shell(t, "crictl --timeout=30s ps --quiet | sort"))
	}
	return all
}

func eventually(t *testing.T, test func(context.Context) error) {
	t.Helper()
	require.NoError(t, kubeadm.Retry(t.Context(), test))
}

// awaitRenewal waits until something renews a Lease from now on.
func awaitRenewal(t *testing.T, c *cluster.Cluster, namespace, name string) {
	t.Helper()
	since := time.Now()
	eventually(t, func(ctx context.Context) error {
		lease, err := c.Client.CoordinationV1().Leases(namespace).Get(ctx, name, metav1.GetOptions{})
		if err == nil && !lease.Spec.RenewTime.After(since) {
			return fmt.Errorf("nothing renews Lease %s", name)
		}
		return err
	})
}
