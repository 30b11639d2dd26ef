package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
)

const (
	pollPeriod   = 500 * time.Millisecond
	requestLimit = 10 * time.Second
)

// Poll repeats a test of what cannot be watched. If time runs out, it returns the last complaint.
func Poll(ctx context.Context, limit time.Duration, test func(context.Context) error) error {
	var complaint error
	err := wait.PollUntilContextTimeout(ctx, pollPeriod, limit, true, func(ctx context.Context) (bool, error) {
		err := test(ctx)
		if errors.Is(err, host.ErrLost) {
			return false, err
		}
		if ctx.Err() == nil || complaint == nil {
			complaint = err
		}
		return err == nil, nil
	})
	if wait.Interrupted(err) {
		return cmp.Or(context.Cause(ctx), complaint, err)
	}
	return err
}

// Restarted is a component whose return has yet to be proved.
type Restarted struct {
	Component string

	node *Node
	// before is the time at which the old kubelet was gone, or the IDs of a pod's old containers.
	before string
	// firstRenewal is the Lease's time when it was first read. The old process is dead, so any later one is proof.
	firstRenewal time.Time
}

// Prove waits until the component works, and says how that is known. /healthz is no proof: it passes without an API server.
func (r *Restarted) Prove(ctx context.Context, limit time.Duration) (evidence string, err error) {
	err = Poll(ctx, limit, func(ctx context.Context) error {
		evidence, err = r.test(ctx)
		return err
	})
	if err != nil && ctx.Err() == nil && !errors.Is(err, host.ErrLost) {
		log := "crictl logs"
		if r.Component == Kubelet {
			log = "journalctl -u kubelet"
		}
		// The log is not quoted: a component that cannot load its kubeconfig may print the key.
		return "", fmt.Errorf("%s did not come back within %s: %w (see `%s` on the node)", r.Component, limit, err, log)
	}
	return evidence, err
}

func (r *Restarted) test(ctx context.Context) (string, error) {
	n := r.node
	if r.Component == Kubelet {
		if _, err := n.Host.Run(ctx, host.Command{Script: `systemctl is-active kubelet >&2`}); err != nil {
			return "", fmt.Errorf("its service is not known to be active: %w", err)
		}
		return "its Lease is renewed", r.leaseRenewed(ctx, "kube-node-lease", n.Name)
	}
	container, err := r.newContainer(ctx)
	if err != nil {
		return "", err
	}
	evidence := fmt.Sprintf("new container %.13s", container)
	switch r.Component {
	case APIServer, Etcd:
		evidence, err = evidence+", the API server's /readyz passes", n.APIServerReady(ctx, "kubernetes")
	case Scheduler:
		evidence, err = evidence+", /readyz passes", n.answers(ctx, Scheduler, "10259", "/readyz")
	case ControllerManager:
		// It has no /readyz, but it opens its port only after it has reached the API server.
		err = n.answers(ctx, ControllerManager, "10257", "/healthz")
	}
	if err == nil && confOf[r.Component] != "" && n.flag(r.Component, "leader-elect") != "false" {
		namespace, name := n.flag(r.Component, "leader-elect-resource-namespace"), n.flag(r.Component, "leader-elect-resource-name")
		evidence, err = evidence+", the leader's Lease is renewed", r.leaseRenewed(ctx, cmp.Or(namespace, "kube-system"), cmp.Or(name, r.Component))
	}
	if err != nil {
		return "", err
	}
	if still, err := r.newContainer(ctx); err != nil || still != container {
		return "", cmp.Or(err, errors.New("its container keeps ending"))
	}
	return evidence, nil
}

func (r *Restarted) newContainer(ctx context.Context) (string, error) {
	output, err := r.node.Host.Run(ctx, r.node.podCommand(listContainers, r.Component))
	running := strings.Fields(output)
	switch {
	case err != nil:
		return "", err
	case len(running) == 0:
		return "", errors.New("it has no running container")
	case slices.ContainsFunc(running, func(id string) bool { return strings.Contains(r.before, id) }):
		return "", errors.New("its old container still runs")
	default:
		return running[0], nil
	}
}

// leaseRenewed reads the Lease with the component's own kubeconfig, which also tests that for a standby, who holds none.
func (r *Restarted) leaseRenewed(ctx context.Context, namespace, name string) error {
	conf := r.node.Conf(confOf[r.Component])
	if conf == nil {
		return errors.New("it has no kubeconfig")
	}
	client, err := conf.Context.Connect(r.node.Route())
	if err = cmp.Or(conf.Err, err); err != nil {
		return fmt.Errorf("%s: %w", conf.Path, err)
	}
	defer client.Close()
	if outcome := client.Probe(ctx, requestLimit); !outcome.Good() {
		return fmt.Errorf("its server %s", outcome.Cause)
	}
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	var lease coordinationv1.Lease
	status, err := client.Get(ctx, "/apis/coordination.k8s.io/v1/namespaces/"+namespace+"/leases/"+name, &lease)
	if err != nil || lease.Spec.RenewTime == nil {
		return fmt.Errorf("cannot read Lease %s/%s: %w", namespace, name, cmp.Or(err, fmt.Errorf("status %d", status)))
	}
	renewed := lease.Spec.RenewTime.Time
	r.firstRenewal = cmp.Or(r.firstRenewal, renewed)
	// A kubelet writes its own node's time, so its first renewal counts, and there is no need to wait for the second.
	restarted, err := time.Parse(time.RFC3339Nano, r.before)
	if !renewed.Equal(r.firstRenewal) || err == nil && renewed.After(restarted) && renewed.Before(restarted.Add(time.Hour)) {
		return nil
	}
	return fmt.Errorf("nothing has renewed Lease %s/%s", namespace, name)
}

// answers asks a component's own port, whose certificate is self-signed. No credential is sent.
func (n *Node) answers(ctx context.Context, component, usualPort, path string) error {
	address, port := n.flag(component, "bind-address"), cmp.Or(n.flag(component, "secure-port"), usualPort)
	if port == "0" {
		return nil
	}
	if address == "" || net.ParseIP(address).IsUnspecified() {
		address = "127.0.0.1"
	}
	config := &rest.Config{Host: "https://" + net.JoinHostPort(address, port), Dial: n.Host.Dial, Proxy: access.NoProxy}
	config.Insecure = true
	client, err := access.NewClient(config, false)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	// Before 1.31 the scheduler has no /readyz, and answers 404.
	if status, err := client.Get(ctx, path, nil); err != nil || status >= http.StatusInternalServerError {
		return fmt.Errorf("its %s fails: %w", path, cmp.Or(err, fmt.Errorf("status %d", status)))
	}
	return nil
}

// APIServerReady asks the node's own API server, whose certificate must have the name.
func (n *Node) APIServerReady(ctx context.Context, name string) error {
	usable := slices.IndexFunc(n.Confs, func(conf *Conf) bool { return conf.Err == nil })
	if usable < 0 {
		return errors.New("the node has no kubeconfig to ask with")
	}
	route := n.Route()
	route.Server, route.ServerName = n.OwnServer(), name
	client, err := n.Confs[usable].Context.Connect(route)
	if err != nil {
		return err
	}
	defer client.Close()
	if outcome := client.ProbeReady(ctx, requestLimit); !outcome.Good() {
		return fmt.Errorf("%s %s", route.Server, outcome.Cause)
	}
	return nil
}
