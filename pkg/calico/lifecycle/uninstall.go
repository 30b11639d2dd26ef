package lifecycle

import (
	"context"
	"slices"

	"github.com/kubestead/kubestead/pkg/calico/crds"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

// UninstallOptions describe an uninstall.
type UninstallOptions struct {
	Options
	// Purge also deletes Calico's CRDs, and with them every pool, policy and address record.
	Purge bool
	// Approve sees a removal that has work to do, and may stop it.
	Approve func(context.Context, *Removal) error
}

// Removal is the result of Uninstall.
type Removal struct {
	release.Outcome
	DryRun bool `json:"dryRun,omitempty"`
	// Pods counts the running pods that depend on Calico for their network.
	Pods int `json:"podsLosingNetwork"`
	// CRDs are those that a purge deletes.
	CRDs []string `json:"deletedCRDs,omitempty"`
}

// Uninstall removes the release.
func Uninstall(ctx context.Context, client *kube.Client, options UninstallOptions) (*Removal, error) {
	const purpose = "calico uninstall"
	removal := &Removal{DryRun: options.DryRun}
	s, err := observe(ctx, client, options.Options, func() error {
		pods, err := networkedPods(ctx, client)
		removal.Pods = len(pods)
		return err
	}, func() (err error) {
		if options.Purge {
			removal.CRDs, err = crds.Removable(ctx, client)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := s.refuseUnfinishedAdoption(); err != nil {
		return nil, err
	}
	if err := s.refuseForeign(); err != nil {
		return nil, err
	}
	var rights []kube.Right
	if len(removal.CRDs) > 0 {
		rights = slices.Concat(crds.RemoveRights(), kube.LockRights(s.Namespace))
	}
	plan, err := s.release.PlanRemoval(ctx, rights...)
	if err == nil && !plan.Changed && len(rights) > 0 {
		err = client.Require(ctx, rights)
	}
	if err != nil {
		return nil, err
	}
	if removal.Outcome = plan.Outcome; !plan.Changed {
		removal.Pods = 0
	}
	if removal.Changed = plan.Changed || len(removal.CRDs) > 0; s.DryRun || !removal.Changed {
		return removal, nil
	}

	if err := options.Approve(ctx, removal); err != nil {
		return nil, err
	}
	ctx, unlock, err := s.lock(ctx, purpose)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := plan.Apply(ctx, purpose); err != nil {
		return nil, err
	}
	if len(removal.CRDs) == 0 {
		return removal, nil
	}
	s.Progress.Startf("CRDs", "deleting %s", report.Count(len(removal.CRDs), "definition"))
	if err := crds.Remove(ctx, client, removal.CRDs); err != nil {
		return nil, err
	}
	s.Progress.Donef("CRDs", "deleted")
	return removal, nil
}
