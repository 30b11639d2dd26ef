package status

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/kubestead/kubestead/pkg/kube"
)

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

// peerRequests are the cluster's CalicoNodeStatus objects.
type peerRequests struct {
	client   *kube.Client
	resource schema.GroupVersionResource
}

// sweep removes what a killed run left, and spares what a live one may still be waiting on.
func (p peerRequests) sweep(ctx context.Context) error {
	left, err := kube.List(ctx, p.client.Dynamic.Resource(p.resource), kube.Query[*unstructured.Unstructured]{Labels: requestLabel})
	for _, old := range left {
		if time.Since(old.GetCreationTimestamp().Time) > 4*bgpPatience {
			err = errors.Join(err, p.withdraw(ctx, old))
		}
	}
	return err
}

func (p peerRequests) withdraw(ctx context.Context, ask metav1.Object) error {
	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	return p.client.Remove(ctx, p.resource, ask)
}

func (p peerRequests) ask(ctx context.Context, node string) (answer NodeBGP, err error) {
	requests := p.client.Dynamic.Resource(p.resource)
	answer = NodeBGP{Node: node, Peers: []Peer{}}
	var ask request
	ask.APIVersion, ask.Kind = p.resource.GroupVersion().String(), "CalicoNodeStatus"
	ask.Name, ask.Labels = "kubestead-"+rand.String(10), map[string]string{requestLabel: "peers"}
	// With a period of 0, calico-node reports once.
	ask.Spec.Node, ask.Spec.Classes = node, []string{"BGP"}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&ask)
	if err != nil {
		return answer, err
	}
	defer func() { err = errors.Join(err, p.withdraw(ctx, &ask)) }()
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
