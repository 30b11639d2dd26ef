package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/dynamic"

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

// request is a CalicoNodeStatus: its spec asks, and the node's calico-node answers in its status.
type request struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Node    string   `json:"node"`
		Classes []string `json:"classes"`
		Period  int64    `json:"updatePeriodSeconds"`
	} `json:"spec"`
	Status *struct {
		LastUpdated *metav1.Time `json:"lastUpdated"`
		BGP         struct {
			PeersV4 []Peer `json:"peersV4"`
			PeersV6 []Peer `json:"peersV6"`
		} `json:"bgp"`
	} `json:"status,omitempty"`
}

// AddBGP asks the named nodes, or else a sample, for their BGP peers. That takes a short-lived object for each node.
func (s *Status) AddBGP(ctx context.Context, client *kube.Client, names []string) error {
	if !s.UsesBGP() {
		s.Add(report.Finding{Severity: report.Info, Code: "no-bgp", Message: "there are no BGP peers, because the backend is " + s.Backend})
		return nil
	} else if s.Datastore == calico.Etcd {
		return errors.New("with the etcd datastore, BGP peers cannot be read through the Kubernetes API. Run `calicoctl node status` on a node")
	}
	nodes, err := calico.Nodes(ctx, client)
	if err == nil {
		nodes, err = calico.Selection{Nodes: names}.Pick(nodes)
	}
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
	requests := client.Dynamic.Resource(group.WithResource(resource))
	if err := sweepRequests(ctx, requests); err != nil {
		return fmt.Errorf("cannot ask for BGP peers, which takes Calico 3.21 or later: %w", err)
	}

	s.BGP = make([]NodeBGP, len(asked))
	asking, ctx := errgroup.WithContext(ctx)
	asking.SetLimit(bgpSample)
	for i, node := range asked {
		asking.Go(func() (err error) {
			s.BGP[i], err = askPeers(ctx, requests, group.String(), node)
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return fmt.Errorf("cannot ask for BGP peers: %w", err)
	}
	s.Add(bgpFindings(s.BGP)...)
	return nil
}

// sweepRequests removes what a killed run left, and spares what a live one may still be waiting on.
func sweepRequests(ctx context.Context, requests dynamic.ResourceInterface) error {
	left, err := kube.List(ctx, requests, kube.Query[*unstructured.Unstructured]{Labels: requestLabel})
	for _, old := range left {
		if time.Since(old.GetCreationTimestamp().Time) > 4*bgpPatience {
			err = errors.Join(err, withdraw(ctx, requests, old.GetName()))
		}
	}
	return err
}

func withdraw(ctx context.Context, requests dynamic.ResourceInterface, name string) error {
	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	if err := kube.Retry(ctx, func() error { return requests.Delete(ctx, name, metav1.DeleteOptions{}) }); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

func askPeers(ctx context.Context, requests dynamic.ResourceInterface, apiVersion, node string) (answer NodeBGP, err error) {
	answer = NodeBGP{Node: node, Peers: []Peer{}}
	var ask request
	ask.APIVersion, ask.Kind = apiVersion, "CalicoNodeStatus"
	ask.Name, ask.Labels = "kubestead-"+rand.String(10), map[string]string{requestLabel: "peers"}
	// With a period of 0, calico-node reports once.
	ask.Spec.Node, ask.Spec.Classes = node, []string{"BGP"}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&ask)
	if err != nil {
		return answer, err
	}
	defer func() { err = errors.Join(err, withdraw(ctx, requests, ask.Name)) }()
	if err := kube.Retry(ctx, func() error {
		_, err := requests.Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{})
		return err
	}); err != nil && !apierrors.IsAlreadyExists(err) {
		return answer, err
	}

	waiting, cancel := context.WithTimeout(ctx, bgpPatience)
	defer cancel()
	var reply request
	_, err = kube.Await(waiting, requests, ask.Name, func(object *unstructured.Unstructured) (bool, error) {
		if object == nil {
			return false, nil
		}
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &reply)
		return reply.Status != nil && !reply.Status.LastUpdated.IsZero(), err
	})
	if err == nil {
		answer.Answered, answer.Peers = true, append(answer.Peers, slices.Concat(reply.Status.BGP.PeersV4, reply.Status.BGP.PeersV6)...)
	} else if waiting.Err() != nil && ctx.Err() == nil {
		return answer, nil
	}
	return answer, err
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
