// Package ipam reads how Calico's address pools are used. It changes nothing.
package ipam

import (
	"cmp"
	"fmt"
	"math/big"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/report"
)

// nearlyFull is the share of a pool's addresses or blocks from which it is worth a warning.
const nearlyFull = 0.9

// PoolUse is how much of a pool is taken. Nodes claim whole blocks, so blocks can run out long before addresses do.
type PoolUse struct {
	calico.Pool
	Addresses  *big.Int `json:"addresses"`
	Used       int      `json:"used"`
	Blocks     *big.Int `json:"blocks"`
	UsedBlocks int      `json:"usedBlocks"`
	FreeBlocks *big.Int `json:"freeBlocks"`
}

// Share returns the part of the pool's addresses that is in use, from 0 to 1.
func (p *PoolUse) Share() float64 { return share(p.Used, p.Addresses) }

func share(part int, whole *big.Int) float64 {
	size, _ := whole.Float64()
	return float64(part) / size
}

// NodeUse is what one node holds.
type NodeUse struct {
	Node   string `json:"node"`
	Blocks int    `json:"blocks"`
	Used   int    `json:"used"`
	// Borrowed counts the used addresses that lie in other nodes' blocks.
	Borrowed int `json:"borrowed"`
	// Gone is set for a node that holds blocks or addresses, but is not in the cluster.
	Gone bool `json:"gone,omitempty"`
}

// Usage is the use of every pool, and by every node.
type Usage struct {
	Pools []*PoolUse `json:"pools"`
	Nodes []*NodeUse `json:"nodes"`

	byNode map[string]*NodeUse
	// poolless holds the blocks in use whose pool has been deleted.
	poolless []string
}

func newUsage(pools []calico.Pool) *Usage {
	usage := &Usage{Pools: []*PoolUse{}, Nodes: []*NodeUse{}, byNode: map[string]*NodeUse{}}
	powerOfTwo := func(bits int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(max(0, bits))) }
	for _, pool := range pools {
		blocks := powerOfTwo(pool.BlockSize - pool.CIDR.Bits())
		usage.Pools = append(usage.Pools, &PoolUse{
			Pool: pool, Addresses: powerOfTwo(pool.CIDR.Addr().BitLen() - pool.CIDR.Bits()), Blocks: blocks, FreeBlocks: new(big.Int).Set(blocks),
		})
	}
	return usage
}

func (u *Usage) add(b *block) {
	owner := b.owner()
	if owner != "" {
		u.node(owner).Blocks++
	}
	used := 0
	for _, held := range b.held() {
		used++
		if name := cmp.Or(held.Owner.Node, owner); name != "" {
			node := u.node(name)
			node.Used++
			if name != owner {
				node.Borrowed++
			}
		}
	}
	if pool := u.poolOf(b.CIDR.Addr()); pool != nil {
		pool.Used += used
		pool.UsedBlocks++
		pool.FreeBlocks.Sub(pool.FreeBlocks, big.NewInt(1))
	} else if used > 0 {
		u.poolless = append(u.poolless, b.CIDR.String())
	}
}

func (u *Usage) poolOf(address netip.Addr) *PoolUse {
	if i := slices.IndexFunc(u.Pools, func(pool *PoolUse) bool { return pool.CIDR.Contains(address) }); i >= 0 {
		return u.Pools[i]
	}
	return nil
}

func (u *Usage) node(name string) *NodeUse {
	if u.byNode[name] == nil {
		u.byNode[name] = &NodeUse{Node: name}
		u.Nodes = append(u.Nodes, u.byNode[name])
	}
	return u.byNode[name]
}

// MarkGone marks the nodes that are not among those in the cluster, and orders all by use.
func (u *Usage) MarkGone(nodes []*corev1.Node) {
	existing := calico.NodeNames(nodes)
	for _, node := range u.Nodes {
		node.Gone = !existing.Has(node.Node)
	}
	slices.SortFunc(u.Nodes, func(a, b *NodeUse) int { return cmp.Or(b.Used-a.Used, cmp.Compare(a.Node, b.Node)) })
}

// Findings names the pools that are running out, and the blocks that are held in vain.
func (u *Usage) Findings() report.Findings {
	var findings report.Findings
	enabled := slices.DeleteFunc(slices.Clone(u.Pools), func(pool *PoolUse) bool { return pool.Disabled })
	if len(enabled) == 0 {
		findings = append(findings, report.Finding{
			Severity: report.Error, Code: "no-pool", Message: "no IPPool is enabled, so new pods get no address",
			Fix: "create an IPPool within the cluster's pod range, or set spec.disabled to false on one",
		})
	}
	for _, pool := range enabled {
		if max(pool.Share(), share(pool.UsedBlocks, pool.Blocks)) < nearlyFull {
			continue
		}
		finding := report.Finding{
			Severity: report.Warning, Code: "pool-near-exhaustion", Object: "IPPool " + pool.Name,
			Message: fmt.Sprintf("%d of %s addresses are in use, and %s of %s blocks are free", pool.Used, pool.Addresses, pool.FreeBlocks, pool.Blocks),
			Fix:     "add an IPPool, or free the leaked addresses and stale blocks that `kubectl calico ipam` lists",
		}
		if !slices.ContainsFunc(enabled, func(other *PoolUse) bool {
			return other.CIDR.Addr().Is4() == pool.CIDR.Addr().Is4() && other.Share() < 1
		}) {
			finding.Severity, finding.Code = report.Error, "pool-exhausted"
		}
		findings = append(findings, finding)
	}
	var gone []string
	for _, node := range u.Nodes {
		if node.Gone && node.Blocks > 0 {
			gone = append(gone, node.Node)
		}
	}
	if len(gone) > 0 {
		findings = append(findings, report.Finding{
			Severity: report.Warning, Code: "stale-blocks", Message: "deleted nodes still hold blocks: " + report.Some(gone, calico.ShownInFinding),
			Fix: "calico-kube-controllers frees them within minutes; if it does not, read its log",
		})
	}
	if len(u.poolless) > 0 {
		findings = append(findings, report.Finding{
			Severity: report.Warning, Code: "blocks-outside-pools", Message: "addresses are in use outside every pool: " + report.Some(u.poolless, calico.ShownInFinding),
			Fix: "restart the pods that hold them, so that they get addresses from a pool",
		})
	}
	return findings
}
