package kubeconfig

import (
	"context"
	"errors"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/kubeconfig/node"
)

// planRestarts finds what reads the changed files, and checks that it can be restarted.
func (r *Run) planRestarts(ctx context.Context, plan *Plan) error {
	n := plan.site.node
	if n == nil {
		return nil
	}
	for _, component := range n.Users(plan.reread...) {
		if r.NoRestart || !n.CanRestart(component) {
			plan.NeedsRestart = append(plan.NeedsRestart, component)
		} else {
			plan.Restarts = append(plan.Restarts, component)
		}
	}
	err := n.CheckRestart(ctx, plan.Restarts)
	if errors.Is(err, node.ErrKubeletStopped) && plan.down {
		plan.Restarts = append([]string{node.Kubelet}, plan.Restarts...)
		return nil
	}
	return err
}

// restart goes stage by stage, and returns the components that it has touched.
func (r *Run) restart(ctx context.Context, plan *Plan) (touched []string, err error) {
	if len(plan.Restarts) == 0 {
		return nil, nil
	}
	if err := plan.site.observe(ctx); err != nil {
		return nil, err
	}
	for _, stage := range node.Stages(plan.Restarts) {
		touched = append(touched, stage...)
		if err := plan.arm(ctx, touched); err != nil {
			return touched, err
		}
		restarted, err := r.restartAll(ctx, plan.site, stage)
		if err == nil && plan.down {
			plan.unproved = append(plan.unproved, restarted...)
		} else if err == nil {
			err = r.prove(ctx, plan.site, restarted)
		}
		if err != nil {
			return touched, err
		}
	}
	return touched, nil
}

func (r *Run) restartAll(ctx context.Context, site *Site, components []string) (all []*node.Restarted, err error) {
	for _, component := range components {
		subject := site.String() + " " + component
		r.Progress.Startf(subject, "restarting")
		restarted, err := site.node.Restart(ctx, component)
		if err != nil {
			return nil, err
		}
		r.Progress.Startf(subject, "waiting for it to come back")
		all = append(all, restarted)
	}
	return all, nil
}

func (r *Run) prove(ctx context.Context, site *Site, restarted []*node.Restarted) error {
	return errors.Join(kube.InParallel(len(restarted), restarted, func(_ int, one *node.Restarted) error {
		subject := site.String() + " " + one.Component
		evidence, err := one.Prove(ctx, r.RestartTimeout)
		if err != nil {
			r.Progress.Failf(subject, "not back")
			return err
		}
		r.Progress.Donef(subject, "back: %s", evidence)
		return nil
	})...)
}
