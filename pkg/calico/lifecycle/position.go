package lifecycle

import (
	"errors"

	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/release"
)

// position is where a release stands: at rest, or within an upgrade.
type position struct {
	// templates are those of the revision in force, and origin those from before the upgrade.
	templates, origin chart.Templates
	// staged is nil at rest.
	staged *chart.Staged
	// previous are the values to go back to, and wanted those that the user last asked for.
	previous, wanted release.Values
}

func (s *site) readPosition() (*position, error) {
	if err := errors.Join(s.refuseHalfRemoved(), s.refuseUnfinishedAdoption()); err != nil {
		return nil, err
	}
	if err := s.refuseForeign(); err != nil {
		return nil, err
	}
	revision := s.release.Deployed()
	if revision == nil || s.install == nil {
		return nil, errors.New("there is no finished install of Calico to upgrade: check the context, or run `kubectl calico install`")
	}
	// A stage that failed or was cut off may have been written in part, so it counts. A failed attempt at rest does not.
	if latest := s.release.Latest(); latest.Values[chart.StagedKey] != nil || revision.Values[chart.StagedKey] != nil {
		revision = latest
	}
	objects, err := revision.Objects()
	if err != nil {
		return nil, err
	}
	p := &position{templates: chart.Objects(objects).Templates(), wanted: chart.Without(revision.Values, chart.StagedKey)}
	if p.staged, err = chart.StagedIn(revision.Values); err != nil {
		return nil, err
	}
	if p.staged != nil {
		if p.previous = p.staged.Previous; p.staged.PutBack != nil {
			p.wanted = p.staged.PutBack.Target
		}
		before, err := chart.Render(p.previous, s.release.Target())
		p.origin = before.Templates()
		return p, err
	}
	p.previous, p.origin = p.wanted, p.templates
	// Another version of the chart would not render the running pods from the same values.
	if info, err := chart.Info(); err != nil || info.Version == revision.Chart.Version {
		return p, err
	}
	p.previous = release.Merge(release.Values{"version": revision.Chart.AppVersion}, p.wanted)
	p.previous, err = chart.Pin(p.previous, p.templates, s.release.Target())
	return p, err
}
