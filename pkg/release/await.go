package release

import (
	"context"
	"slices"
)

// Await waits as Apply does, but only for the plan's workloads with these names. It suits Verify together with NoWait.
func (p *Plan) Await(ctx context.Context, names ...string) error {
	return p.manager.awaitWorkloads(ctx, where(p.wanted, func(s *step) bool {
		return s.object.Wave() == waveWorkloads && slices.Contains(names, s.Name)
	}))
}
