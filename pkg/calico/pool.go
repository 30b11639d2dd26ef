package calico

import (
	"context"
	"net/netip"

	"github.com/kubestead/kubestead/pkg/kube"
)

// Pool is an IPPool.
type Pool struct {
	Name string       `json:"name"`
	CIDR netip.Prefix `json:"cidr"`
	// BlockSize is the prefix length of the blocks that nodes claim.
	BlockSize int `json:"blockSize"`
	// IPIPMode and VXLANMode are Always, CrossSubnet or Never.
	IPIPMode     string `json:"ipipMode"`
	VXLANMode    string `json:"vxlanMode"`
	NATOutgoing  bool   `json:"natOutgoing"`
	Disabled     bool   `json:"disabled,omitempty"`
	NodeSelector string `json:"nodeSelector,omitempty"`
}

// Never is the mode of an encapsulation that is off.
const Never = "Never"

// Encapsulation returns IPIP, IPIPCrossSubnet, VXLAN, VXLANCrossSubnet or None.
func (p Pool) Encapsulation() string {
	name, mode := "VXLAN", p.VXLANMode
	if mode == Never {
		name, mode = "IPIP", p.IPIPMode
	}
	switch mode {
	case Never:
		return "None"
	case "Always":
		return name
	default:
		return name + mode
	}
}

// Pools returns the IPPools by name, with Calico's defaults filled in. It finds none with the etcd datastore.
func Pools(ctx context.Context, client *kube.Client) ([]Pool, error) {
	var pools []Pool
	err := Each(ctx, client, "ippools", func(object Resource[Pool]) {
		pool := object.Spec
		pool.Name, pool.CIDR = object.Metadata.Name, pool.CIDR.Masked()
		if pool.BlockSize == 0 {
			pool.BlockSize = pool.CIDR.Addr().BitLen() - 6
		}
		for _, mode := range []*string{&pool.IPIPMode, &pool.VXLANMode} {
			if *mode == "" {
				*mode = Never
			}
		}
		pools = append(pools, pool)
	})
	return pools, err
}
