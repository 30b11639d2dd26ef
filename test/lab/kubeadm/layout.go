// Package kubeadm describes and operates a real three-node kubeadm cluster, and a real Ceph beside it.
//
// Package boot starts the cluster in private namespaces. Inside them the nodes' names resolve,
// and plain "ssh NODE" logs in, by name or by IP. Tests use it through test/e2e/cluster.
package kubeadm

import (
	"encoding/json"
	"os"
)

// The running cluster's files. They lie on a tmpfs that only its own namespaces have.
const (
	StateDir = "/run/kubestead-lab"
	// StateFile is a [State] as JSON.
	StateFile = StateDir + "/cluster.json"
	// Kubeconfig is a copy of admin.conf as it was at boot.
	Kubeconfig = StateDir + "/kubeconfig"
)

// The cluster's networks. None is attached to the machine's own.
const (
	NodeCIDR    = "192.0.2.0/24"
	PodCIDR     = "10.244.0.0/16"
	ServiceCIDR = "10.96.0.0/16"
	// BridgeIP is where tests and Ceph live, and the nodes' default gateway.
	BridgeIP = "192.0.2.1"
)

// The ways to the API server, all on [APIPort]. The names resolve on nodes and in tests.
const (
	APIPort = "6443"
	// APIName is the cluster's controlPlaneEndpoint. It resolves to the control plane's IP.
	APIName = "api.lab.test"
	// SpareIP forwards to the API server as a load balancer would. The serving certificate does not list it.
	SpareIP = "192.0.2.100"
	// ListedSpareName resolves to [SpareIP], and the serving certificate lists it.
	ListedSpareName = "listed.lab.test"
	// UnlistedSpareName resolves to [SpareIP], and the serving certificate does not list it.
	UnlistedSpareName = "unlisted.lab.test"
)

// BusyboxImage is on every node. It has a shell, ping, nc, httpd, wget and sha256sum.
const BusyboxImage = "registry.k8s.io/e2e-test-images/busybox:1.36.1-1"

// SSHUser is the account that ssh logs in to. It is not root, and may use sudo without a password.
const SSHUser = "ops"

// NodePath is the PATH of commands on a node.
const NodePath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// State describes a running cluster.
type State struct {
	SSH SSH
	// Nodes holds the control plane, then the workers.
	Nodes []Node
}

// SSH holds the paths of the files that log in to a node as [SSHUser].
type SSH struct {
	// Config is also mounted over /etc/ssh/ssh_config, so ssh needs no -F.
	Config     string
	KnownHosts string
	Key        string
}

// ReadState reads a [StateFile].
func ReadState(file string) (State, error) {
	var state State
	data, err := os.ReadFile(file)
	if err != nil {
		return state, err
	}
	err = json.Unmarshal(data, &state)
	return state, err
}

// ControlPlane returns the only control-plane node.
func (s State) ControlPlane() Node { return s.Nodes[0] }

// Workers returns the other nodes.
func (s State) Workers() []Node { return s.Nodes[1:] }
