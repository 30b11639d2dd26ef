package ipam

import (
	"context"
	"iter"
	"net/netip"
	"strings"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/kube"
)

// block is the spec of an IPAMBlock.
type block struct {
	CIDR     netip.Prefix `json:"cidr"`
	Affinity string       `json:"affinity"`
	// Allocations has a slot for each address: null, or an index into Attributes.
	Allocations []*int       `json:"allocations"`
	Attributes  []allocation `json:"attributes"`
	Deleted     bool         `json:"deleted"`
}

type allocation struct {
	Handle string `json:"handle_id"`
	Owner  struct {
		Node      string `json:"node"`
		Namespace string `json:"namespace"`
		Pod       string `json:"pod"`
		Service   string `json:"service"`
		VM        string `json:"vmi-name"`
		Timestamp string `json:"timestamp"`
	} `json:"secondary"`
}

// owner returns the node that has claimed the block, or "".
func (b *block) owner() string {
	if node, ofHost := strings.CutPrefix(b.Affinity, "host:"); ofHost {
		return node
	}
	return ""
}

// held yields each address that is in use.
func (b *block) held() iter.Seq2[netip.Addr, allocation] {
	return func(yield func(netip.Addr, allocation) bool) {
		address := b.CIDR.Masked().Addr()
		for _, index := range b.Allocations {
			if index != nil {
				var holder allocation
				if *index >= 0 && *index < len(b.Attributes) {
					holder = b.Attributes[*index]
				}
				if !yield(address, holder) {
					return
				}
			}
			address = address.Next()
		}
	}
}

// Measure reads the use of the pools. Its memory grows with the nodes, not with the pods.
func Measure(ctx context.Context, client *kube.Client, pools []calico.Pool) (*Usage, error) {
	usage := newUsage(pools)
	return usage, eachBlock(ctx, client, usage.add)
}

func eachBlock(ctx context.Context, client *kube.Client, visit func(*block)) error {
	return calico.Each(ctx, client, "ipamblocks", func(object calico.Resource[block]) {
		if !object.Spec.Deleted {
			visit(&object.Spec)
		}
	})
}
