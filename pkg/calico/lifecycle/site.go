package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
)

// site is a cluster's Calico and its release, either of which may be absent.
type site struct {
	Options
	client  *kube.Client
	release *release.Manager
	// install is nil where no calico-node DaemonSet exists.
	install *calico.Install
}

// observe reads the site, and runs the further reads at the same time.
func observe(ctx context.Context, client *kube.Client, options Options, reads ...func() error) (*site, error) {
	s := &site{Options: options, client: client}
	if s.Namespace == "" {
		s.Namespace = "kube-system"
	}
	var group errgroup.Group
	group.Go(func() error { return s.open(ctx) })
	group.Go(func() (err error) {
		if s.install, err = calico.Find(ctx, client, ""); errors.Is(err, calico.ErrNotInstalled) {
			return nil
		}
		return err
	})
	for _, read := range reads {
		group.Go(read)
	}
	if err := group.Wait(); err != nil {
		return nil, s.explain(ctx, err)
	}
	if s.install != nil && s.install.Namespace != s.Namespace && options.Namespace == "" {
		s.Namespace = s.install.Namespace
		if err := s.open(ctx); err != nil {
			return nil, err
		}
	}
	return s, s.refuseOtherChart()
}

func (s *site) open(ctx context.Context) (err error) {
	s.release, err = release.Open(ctx, s.client, s.Namespace, ReleaseName, s.Progress)
	return err
}

// refuseOtherChart keeps away from a release that only shares our name, as those of Calico's own charts do.
func (s *site) refuseOtherChart() error {
	latest := s.release.Latest()
	if latest == nil || latest.Chart.Defaults[chart.StagedKey] != nil {
		return nil
	}
	return fmt.Errorf("release %s/%s comes from another chart (%s %s): manage it with Helm. `kubectl calico roll` and `status` work on it",
		s.Namespace, ReleaseName, latest.Chart.Name, latest.Chart.Version)
}

// refuseForeign fails if a Calico runs that the release does not own, and says what to do with it.
func (s *site) refuseForeign() error {
	if s.install == nil || s.install.Release == ReleaseName && s.install.Namespace == s.Namespace && s.release.Latest() != nil {
		return nil
	}
	if err := s.refuseUnadoptable(); err != nil {
		return err
	}
	return fmt.Errorf("%s already runs, and is not part of a release. `kubectl calico adopt` takes it over without restarting a pod", s.install)
}

func (s *site) refuseUnadoptable() error {
	switch install := s.install; {
	case install.Flavour == calico.Operator:
		return fmt.Errorf("%s belongs to the Tigera operator, which would undo any change: manage it through its Installation. `kubectl calico roll` and `status` work on it", install)
	case install.Flavour == calico.Canal:
		return fmt.Errorf("%s shares its pods with flannel, which the chart does not run. `kubectl calico roll` and `status` work on it", install)
	case install.Release != "" && install.Release != ReleaseName:
		return fmt.Errorf("%s belongs to Helm release %s: manage it through that release. `kubectl calico roll` and `status` work on it", install, install.Release)
	case install.Namespace != s.Namespace:
		return fmt.Errorf("%s runs outside namespace %s, and a cluster has room for one Calico: leave out --namespace", install, s.Namespace)
	default:
		return nil
	}
}

func (s *site) refuseHalfRemoved() error {
	if latest := s.release.Latest(); latest != nil && latest.Status == release.Uninstalling {
		return errors.New("an uninstall of Calico was interrupted: finish it with `kubectl calico uninstall`, then run `kubectl calico install`")
	}
	return nil
}

// plan validates a revision with the server, and checks the rights for it and for the lock.
func (s *site) plan(ctx context.Context, spec release.Spec) (*release.Plan, error) {
	plan, err := s.release.Plan(ctx, spec)
	if unowned := new(release.UnownedError); errors.As(err, &unowned) {
		return nil, fmt.Errorf("%w. It may be left from an earlier Calico: delete it, then run this again", err)
	}
	return plan, s.explain(ctx, err)
}

// typha is the Service that the chart gives Typha.
func (s *site) typha() *calico.Typha {
	return &calico.Typha{Namespace: s.Namespace, Service: chart.Typha.Name()}
}

// lock keeps rolls and other runs of these commands away.
func (s *site) lock(ctx context.Context, purpose string) (context.Context, func(), error) {
	return calico.Lock(ctx, s.client, s.Namespace, purpose, s.Progress)
}
