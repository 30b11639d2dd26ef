package cluster

import (
	"context"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab/kubeadm"
	"github.com/kubestead/kubestead/test/lab/kubeadm/boot"
)

// Cluster is a test's handle on its package's cluster, with an admin's rights.
type Cluster struct {
	// Kubeconfig is the path of a copy of admin.conf as it was at boot.
	Kubeconfig string
	Config     *rest.Config
	Client     kubernetes.Interface
	SSH        kubeadm.SSH
	// Nodes holds the control plane, then the workers.
	Nodes []Node

	state  kubeadm.State
	images map[string]Image
}

var shared struct {
	once  sync.Once
	state kubeadm.State
	err   error
}

// Get returns the package's cluster, which the first call boots, with the images of the repositories on every node.
// It skips the test if an image is missing. If the test fails, it logs what is wrong in the cluster.
//
// There is no CNI at first, so nodes are NotReady until a test installs one or calls [Cluster.UseRoutedNetwork].
func Get(t testing.TB, repositories ...string) *Cluster {
	t.Helper()
	images, archives := requireImages(t, repositories)
	shared.once.Do(func() {
		if shared.state, shared.err = kubeadm.ReadState(kubeadm.StateFile); shared.err != nil {
			shared.state, shared.err = boot.Cluster(context.Background(), blackbox.Tool(""), archives...)
		}
	})
	require.NoError(t, shared.err)
	require.NoError(t, shared.state.Import(step(t), archives...))

	config, client, err := kubeadm.Connect()
	require.NoError(t, err)
	c := &Cluster{Kubeconfig: kubeadm.Kubeconfig, Config: config, Client: client, SSH: shared.state.SSH, state: shared.state, images: images}
	for _, node := range c.state.Nodes {
		c.Nodes = append(c.Nodes, Node{node})
	}
	t.Cleanup(func() {
		if t.Failed() {
			c.logTrouble(t)
		}
	})
	return c
}

// ControlPlane returns the only control-plane node. It has kubeadm's NoSchedule taint.
func (c *Cluster) ControlPlane() Node { return c.Nodes[0] }

// Workers returns the other nodes.
func (c *Cluster) Workers() []Node { return c.Nodes[1:] }

// User returns an admin with an empty home folder, who runs the plugins.
func (c *Cluster) User(t testing.TB) blackbox.User { return blackbox.NewUser(t, c.Kubeconfig) }

// Kubectl runs kubectl and returns its standard output. It fails the test if kubectl fails.
func (c *Cluster) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return output(t, c.kubectl(step(t), args...))
}

func (c *Cluster) kubectl(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, blackbox.Tool("kubectl"), append([]string{"--kubeconfig", c.Kubeconfig}, args...)...)
}

// UseRoutedNetwork gives pods a network that needs no image, and returns when every node accepts pods.
func (c *Cluster) UseRoutedNetwork(t testing.TB) {
	t.Helper()
	require.NoError(t, c.state.UseRoutedNetwork(step(t), c.Client))
}

// WaitForReadyNodes waits until every node is Ready and has lost the taint that says otherwise.
func (c *Cluster) WaitForReadyNodes(t testing.TB) {
	t.Helper()
	require.NoError(t, kubeadm.WaitForReadyNodes(step(t), c.Client))
}

// step limits one command or wait. It does not derive from t.Context, which is already cancelled when cleanups run.
func step(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), kubeadm.StepTimeout)
	t.Cleanup(cancel)
	return ctx
}

func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	out, err := kubeadm.Output(cmd)
	require.NoError(t, err)
	return out
}
