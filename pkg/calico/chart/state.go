package chart

import (
	"fmt"
	"maps"

	"github.com/kubestead/kubestead/pkg/release"
)

// The top-level values that commands write, and users do not.
const (
	PinnedKey = "pinned"
	StagedKey = "staged"
)

const stagedFormat = 1

// Staged is the state of an unfinished upgrade. It lives in the release's values, so that any later run can resume.
type Staged struct {
	Format int `json:"format"`
	// Previous are the values from before the upgrade.
	Previous release.Values `json:"previous"`
	// Hold has the pod templates of the workloads whose turn has not come.
	Hold Templates `json:"hold,omitempty"`
	// PutBack is set while the release has the previous values only so that failed nodes can return to them.
	PutBack *PutBack `json:"putBack,omitempty"`
}

// PutBack is the return of failed nodes to their previous version.
type PutBack struct {
	Nodes []string `json:"nodes"`
	// Target are the values of the upgrade that failed.
	Target release.Values `json:"target"`
}

// On returns values with this state.
func (s Staged) On(values release.Values) (release.Values, error) {
	s.Format = stagedFormat
	state, err := release.ValuesOf(s)
	return release.Merge(Without(values, StagedKey), release.Values{StagedKey: state}), err
}

// StagedIn returns the state that values hold, or nil if no upgrade is unfinished.
func StagedIn(values release.Values) (*Staged, error) {
	var stored struct {
		Staged Staged `json:"staged"`
	}
	err := values.Decode(&stored)
	switch format := stored.Staged.Format; {
	case format > stagedFormat:
		return nil, fmt.Errorf("a newer kubectl-calico began an upgrade of this release (format %d): finish it with that one", format)
	case err != nil:
		return nil, fmt.Errorf("the release's value %q is damaged: %w", StagedKey, err)
	case format == 0:
		return nil, nil
	default:
		return &stored.Staged, nil
	}
}

// Without returns a copy of values that lacks some top-level keys.
func Without(values release.Values, keys ...string) release.Values {
	values = release.Merge(values)
	for _, key := range keys {
		delete(values, key)
	}
	return values
}

type pin struct {
	Checksum string         `json:"checksum"`
	Template release.Values `json:"template"`
}

// Pin returns values under which the workloads have exactly these pod templates, until a value changes their pods.
func Pin(values release.Values, templates Templates, target release.Target) (release.Values, error) {
	// Held templates let the chart work out its checksums for a Calico release that it cannot run itself.
	held, err := Staged{Hold: templates}.On(values)
	if err != nil {
		return nil, err
	}
	objects, err := Render(held, target)
	if err != nil {
		return nil, err
	}
	pins := map[Workload]pin{}
	for workload, template := range templates {
		pins[workload] = pin{Checksum: objects.Checksum(workload), Template: template}
	}
	return withPins(values, pins)
}

// DropLapsedPins removes the pins that no longer apply to the objects that the values render.
func DropLapsedPins(values release.Values, rendered Objects) (release.Values, error) {
	var stored struct {
		Pinned map[Workload]pin `json:"pinned"`
	}
	if err := values.Decode(&stored); err != nil {
		return nil, fmt.Errorf("the value %q is damaged: %w", PinnedKey, err)
	}
	maps.DeleteFunc(stored.Pinned, func(workload Workload, pin pin) bool { return pin.Checksum != rendered.Checksum(workload) })
	return withPins(values, stored.Pinned)
}

func withPins(values release.Values, pins map[Workload]pin) (_ release.Values, err error) {
	values = Without(values, PinnedKey)
	if len(pins) > 0 {
		values[PinnedKey], err = release.ValuesOf(pins)
	}
	return release.Merge(values), err
}
