package status

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

const (
	// bgpSample keeps to Calico's advice of fewer than ten CalicoNodeStatus objects at once.
	bgpSample    = 8
	bgpPatience  = 15 * time.Second
	requestLabel = "kubestead.io/bgp-request"
	established  = "Established"
)

// Peer is one BGP session of a node.
type Peer struct {
	Address string `json:"peerIP"`
	Type    string `json:"type"`
	State   string `json:"state"`
	Since   string `json:"since,omitempty"`
}

// NodeBGP is a node's BGP sessions.
type NodeBGP struct {
	Node string `json:"node"`
	// Answered is false if the node's calico-node did not report in time.
	Answered bool   `json:"answered"`
	Peers    []Peer `json:"peers"`
}

// Down returns the peers whose session is not established, each with its state.
func (n NodeBGP) Down() []string {
	var down []string
	for _, peer := range n.Peers {
		if peer.State != established {
			down = append(down, peer.Address+" ("+peer.State+")")
		}
	}
	return down
}

// AddBGP asks the named nodes, or else a sample, for their BGP peers. That takes a short-lived object for each node.
func (s *Status) AddBGP(ctx context.Context, client *kube.Client, names []string) error {
	if !s.UsesBGP() {
		s.Add(report.Finding{Severity: report.Info, Code: "no-bgp", Message: "there are no BGP peers, because the backend is " + s.Backend})
		return nil
	} else if s.Datastore == calico.Etcd {
		return errors.New("with the etcd datastore, BGP peers cannot be read through the Kubernetes API. Run `calicoctl node status` on a node")
	}
	nodes, err := calico.Selection{Nodes: names}.List(ctx, client)
	if err != nil {
		return err
	}
	asked := calico.Sample(s.Covered(nodes), max(bgpSample, len(names)))

	const resource = "caliconodestatuses"
	group := calico.CRDGroup
	if _, err := client.Dynamic.Resource(group.WithResource(resource)).List(ctx, metav1.ListOptions{Limit: 1}); apierrors.IsNotFound(err) {
		group = calico.NativeGroup
	}
	if err := client.Require(ctx, kube.Rights("", resource+"."+group.Group, "list", "watch", "create", "delete")); err != nil {
		return err
	}
	requests := peerRequests{client, group.WithResource(resource)}
	if err := requests.sweep(ctx); err != nil {
		return fmt.Errorf("cannot ask for BGP peers, which takes Calico 3.21 or later: %w", err)
	}

	s.BGP = make([]NodeBGP, len(asked))
	asking, ctx := errgroup.WithContext(ctx)
	asking.SetLimit(bgpSample)
	for i, node := range asked {
		asking.Go(func() (err error) {
			s.BGP[i], err = requests.ask(ctx, node)
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return fmt.Errorf("cannot ask for BGP peers: %w", err)
	}
	s.Add(bgpFindings(s.BGP)...)
	return nil
}

func bgpFindings(nodes []NodeBGP) report.Findings {
	var silent, degraded, example []string
	for _, node := range nodes {
		if !node.Answered {
			silent = append(silent, node.Node)
		} else if down := node.Down(); len(down) > 0 {
			if degraded = append(degraded, node.Node); example == nil {
				example = down
			}
		}
	}
	var findings report.Findings
	if len(degraded) > 0 {
		findings = append(findings, aboutNodes(report.Error, "bgp-peer-down", degraded,
			"no BGP session with "+report.Some(example, calico.ShownInFinding), "check that the peer runs, and that TCP port 179 is open both ways"))
	}
	if len(silent) > 0 {
		findings = append(findings, aboutNodes(report.Warning, "bgp-no-answer", silent,
			fmt.Sprintf("calico-node did not report its peers within %s", bgpPatience), "read its log, or run `calicoctl node status` on the node"))
	}
	return findings
}
