package lifecycle

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
)

// InstallOptions describe an install.
type InstallOptions struct {
	Options
	Input Input
	// AllowOtherCNI installs although pods get their network from something else.
	AllowOtherCNI bool
	// NoWait returns once the objects are written.
	NoWait bool
}

// Install puts Calico on a cluster that has none, or finishes doing so. It never changes a working one.
func Install(ctx context.Context, client *kube.Client, options InstallOptions) (*Result, error) {
	const purpose = "calico install"
	var comparison crdComparison
	s, err := observe(ctx, client, options.Options, comparison.read(ctx, client))
	if err != nil {
		return nil, err
	}
	values, err := s.installValues(ctx, options)
	if err != nil {
		return nil, err
	}
	effective, err := chart.Effective(values)
	if err != nil {
		return nil, err
	}
	result := &Result{DryRun: s.DryRun, Version: effective.Version}
	if result.CRDs, err = comparison.planFor(ctx, s, effective); err != nil {
		return nil, err
	}
	spec := chart.Spec(values)
	spec.Rights = result.CRDs.Rights()
	plan, err := s.plan(ctx, spec)
	if err != nil {
		return nil, err
	}
	if plan.Restarts() && s.release.Deployed() != nil {
		return nil, errors.New("release " + ReleaseName + " is installed, and bringing it in line would restart its pods. `kubectl calico upgrade` does that node by node")
	}
	result.Outcome = plan.Outcome
	if result.Changed = plan.Changed || result.CRDs.Changed(); s.DryRun {
		return result, nil
	}

	if result.Changed {
		var unlock func()
		if ctx, unlock, err = s.lock(ctx, purpose); err != nil {
			return nil, err
		}
		defer unlock()
	}
	if err := s.applyCRDs(ctx, result.CRDs); err != nil {
		return nil, err
	}
	apply := release.ApplyOptions{Purpose: purpose, NoWait: options.NoWait}
	if effective.Typha.Enabled && !options.NoWait {
		apply.Verify = func(ctx context.Context) error { return s.typha().AwaitEndpoint(ctx, client, s.Progress) }
	}
	if err := plan.Apply(ctx, apply); err != nil {
		return nil, err
	}
	return result, nil
}

func (s *site) installValues(ctx context.Context, options InstallOptions) (release.Values, error) {
	if err := errors.Join(s.refuseHalfRemoved(), s.refuseUnfinishedAdoption()); err != nil {
		return nil, err
	}
	if err := s.refuseForeign(); err != nil {
		return nil, err
	}
	if deployed := s.release.Deployed(); deployed != nil {
		values, err := options.Input.Over(deployed.Values)
		if err != nil {
			return nil, err
		}
		return deployed.Values, s.requireInstalledAs(values)
	}

	// An attempt that failed or was cut off is carried on.
	var earlier release.Values
	if latest := s.release.Latest(); latest != nil {
		earlier = latest.Values
	}
	values, err := options.Input.Over(earlier)
	if err != nil {
		return nil, err
	}
	survey, err := takeSurvey(ctx, s.client)
	if err != nil {
		return nil, s.explain(ctx, err)
	}
	if values, err = survey.complete(chart.Without(values, chart.PinnedKey), s.Progress); err != nil {
		return nil, err
	}
	effective, err := chart.Effective(values)
	if err != nil {
		return nil, err
	}
	if !options.AllowOtherCNI && s.install == nil && effective.Backend != calico.BackendNone {
		if err := survey.refuseOtherCNI(); err != nil {
			return nil, err
		}
	}
	return values, s.requireEtcdSecret(ctx, effective.Etcd.ExistingSecret)
}

// requireInstalledAs fails unless the deployed release has these values, whether given or by default.
func (s *site) requireInstalledAs(values release.Values) error {
	deployed := s.release.Deployed()
	if slices.ContainsFunc([]*release.Revision{deployed, s.release.Latest()}, func(r *release.Revision) bool { return r.Values[chart.StagedKey] != nil }) {
		return errors.New("an upgrade of Calico is unfinished: `kubectl calico upgrade` carries on with it")
	}
	var both [2]release.Values
	for i, given := range []release.Values{deployed.Values, values} {
		var err error
		if both[i], err = release.ValuesOf(deployed.Chart.Effective(given)); err != nil {
			return err
		}
		if both[i]["version"] == "" {
			both[i]["version"] = deployed.Chart.AppVersion
		}
	}
	if !equality.Semantic.DeepEqual(both[0], both[1]) {
		return errors.New("release " + ReleaseName + " is installed with other values. `kubectl calico upgrade` changes them node by node")
	}
	return nil
}

// refuseUnfinishedAdoption keeps a release that is only half taken over from being treated as our own.
func (s *site) refuseUnfinishedAdoption() error {
	if latest := s.release.Latest(); latest != nil && s.release.Deployed() == nil && latest.Values[chart.PinnedKey] != nil && latest.Status != release.Uninstalling {
		return errors.New("an adoption of Calico was interrupted: finish it with `kubectl calico adopt`")
	}
	return nil
}
