package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/cephfs/probe"
	"github.com/kubestead/kubestead/pkg/cephfs/workload"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// trialsPerNode bounds the trial mounts that run at once, since each is a pod and a Ceph client.
const trialsPerNode = 4

// Apply moves the planned claims. One that fails is marked in the Result and does not stop the others.
func (p *Plan) Apply(ctx context.Context) error {
	if !p.Changed {
		return nil
	}
	// This comes even before the lock: it is safe whatever another run is doing.
	if err := p.retain(ctx, p.endangered); err != nil {
		return err
	}
	ctx, unlock, err := p.lock(ctx, "cephfs migrate")
	if err != nil {
		return err
	}
	defer unlock()

	secrets := map[string]*corev1.Secret{}
	for _, move := range p.With(Planned) {
		if move.secret != nil && p.secrets[move.secret.Name] == nil {
			secrets[move.secret.Name] = move.secret
		}
	}
	if err := kube.Each(ctx, slices.Collect(maps.Values(secrets)), p.storeSecret); err != nil {
		return err
	}
	if err := p.prove(ctx); err != nil {
		return err
	}
	_ = kube.Each(ctx, sharingOwners(p.With(Planned)), func(ctx context.Context, moves []*Move) error {
		p.moveTogether(ctx, moves)
		return nil
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	maps.Copy(secrets, p.secrets)
	return p.removeUnusedSecrets(ctx, slices.Collect(maps.Keys(secrets)))
}

// onEach runs a step for those of the moves that have not failed. Its limit keeps one stuck claim from holding workloads down.
func (p *Plan) onEach(ctx context.Context, moves []*Move, limit int, step func(context.Context, *Move) error) {
	kube.InParallel(limit, moves, func(_ int, move *Move) error {
		if move.Status == Planned && ctx.Err() == nil {
			ctx, cancel := context.WithTimeoutCause(ctx, p.options.ClaimTimeout, fmt.Errorf("timed out after %s (--claim-timeout)", p.options.ClaimTimeout))
			defer cancel()
			p.failOn(move, step(ctx, move))
		}
		return nil
	})
}

func (p *Plan) failOn(move *Move, err error) {
	if err != nil {
		move.Status, move.Reason = Failed, ceph.Redact(err.Error())
		p.Progress.Failf(move.Claim, "%s", move.Reason)
	}
}

// prove mounts each new volume before any claim is touched. A journal exists only for a volume that has passed.
func (p *Plan) prove(ctx context.Context) error {
	moves := slices.DeleteFunc(p.With(Planned), func(move *Move) bool { return !move.isNew() })
	if p.SkipProof || len(moves) == 0 {
		return nil
	}
	return probe.Run(ctx, p.client, p.Namespace, "trial", func(session *probe.Session) error {
		p.onEach(ctx, moves, min(kube.Concurrency, trialsPerNode*len(p.mounter.Nodes)), func(ctx context.Context, move *Move) error {
			p.Progress.Startf(move.Claim, "trying to mount %s as client.%s", move.Path, move.User)
			if err := p.mounter.Prove(ctx, session, move.static, false); err != nil {
				return err
			}
			p.Progress.Donef(move.Claim, "the new volume mounts")
			return nil
		})
		return context.Cause(ctx)
	})
}

// sharingOwners groups the claims that have a workload in common, so that each workload is down only once.
func sharingOwners(moves []*Move) (groups [][]*Move) {
	users := map[types.UID][]*Move{}
	for _, move := range moves {
		for _, scale := range move.ScaleDown {
			users[scale.UID] = append(users[scale.UID], move)
		}
	}
	grouped := map[*Move]bool{}
	for _, first := range moves {
		var group []*Move
		for queue := []*Move{first}; len(queue) > 0; queue = queue[1:] {
			if move := queue[0]; !grouped[move] {
				grouped[move], group = true, append(group, move)
				for _, scale := range move.ScaleDown {
					queue, users[scale.UID] = append(queue, users[scale.UID]...), nil
				}
			}
		}
		if group != nil {
			groups = append(groups, group)
		}
	}
	return groups
}

// ownersOf returns each workload once, with the most replicas that any journal has seen: a run that finds it half
// scaled down must not take that for its size.
func ownersOf(moves []*Move) []workload.Scale {
	owners := map[types.UID]workload.Scale{}
	for _, move := range moves {
		for _, scale := range move.ScaleDown {
			earlier := owners[scale.UID]
			scale.Replicas, scale.DeletesClaims = max(scale.Replicas, earlier.Replicas), scale.DeletesClaims || earlier.DeletesClaims
			owners[scale.UID] = scale
		}
	}
	return slices.Collect(maps.Values(owners))
}

// moveTogether journals, scales down, swaps, scales back and closes the journals of one group.
func (p *Plan) moveTogether(ctx context.Context, moves []*Move) {
	p.onEach(ctx, moves, kube.Concurrency, p.begin)
	leaving := slices.DeleteFunc(slices.Clone(moves), func(move *Move) bool { return move.Status != Planned || !move.leaves() })
	err := kube.Each(ctx, ownersOf(leaving), func(ctx context.Context, scale workload.Scale) error {
		p.Progress.Startf(scale.String(), "scaling from %d to 0", scale.Replicas)
		return scale.Down(ctx, p.client)
	})
	if err == nil {
		p.onEach(ctx, moves, kube.Concurrency, func(ctx context.Context, move *Move) error {
			return kube.OutlastRefusal(ctx, func() error { return p.swap(ctx, move) })
		})
	}
	err = errors.Join(err, p.scaleBack(ctx, moves))
	p.onEach(ctx, moves, kube.Concurrency, func(ctx context.Context, move *Move) error {
		if err != nil {
			return err
		}
		return kube.OutlastRefusal(ctx, func() error { return p.finish(ctx, move) })
	})
}

// scaleBack also runs after a failure or Ctrl-C, so that no workload stays down beside a claim that it could use.
func (p *Plan) scaleBack(ctx context.Context, moves []*Move) error {
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = kube.CleanupContext(ctx)
		defer cancel()
	}
	return kube.Each(ctx, ownersOf(moves), func(ctx context.Context, scale workload.Scale) error {
		if err := kube.OutlastRefusal(ctx, func() error { return scale.Restore(ctx, p.client) }); err != nil {
			p.Progress.Failf(scale.String(), "it may still be scaled to 0; the same command scales it back")
			return err
		}
		p.Progress.Donef(scale.String(), "scaled back to %d", scale.Replicas)
		return nil
	})
}

// Err says how many claims are not where the user asked for them, or is nil.
func (r *Result) Err() error {
	if left := len(r.With(Skipped, Failed)); left > 0 {
		return fmt.Errorf("%d of %s cannot move yet: see each one's reason, then run the same command again", left, report.Count(len(r.Moves), "claim"))
	}
	return nil
}
