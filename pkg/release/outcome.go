package release

import (
	"slices"

	"github.com/kubestead/kubestead/pkg/report"
)

// Action is what happens to an object.
type Action string

// Recreate is a Delete and a Create, for an object whose immutable fields differ.
const (
	Create   Action = "create"
	Update   Action = "update"
	Adopt    Action = "adopt"
	Recreate Action = "recreate"
	Delete   Action = "delete"
)

// Change is what a plan does to one object.
type Change struct {
	Action    Action `json:"action"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Restarts is set when the change makes a controller replace running pods.
	Restarts bool `json:"restartsPods,omitempty"`
	// Diff never shows a Secret's data.
	Diff string `json:"diff,omitempty"`
}

// Title names the object, as "Kind namespace/name".
func (c Change) Title() string { return report.Title(c.Kind, c.Namespace, c.Name) }

// Outcome is what a plan does, or did, to a release. Commands print it or embed it in their result.
type Outcome struct {
	// Changed is false when the cluster already is as it should be.
	Changed   bool      `json:"changed"`
	Release   string    `json:"release"`
	Namespace string    `json:"namespace"`
	Chart     ChartInfo `json:"chart"`
	// Revision is the release's revision afterwards. Repairing drift makes no new one.
	Revision int      `json:"revision"`
	Changes  []Change `json:"changes"`
}

// Has reports whether the action is taken on any object.
func (o Outcome) Has(action Action) bool {
	return slices.ContainsFunc(o.Changes, func(change Change) bool { return change.Action == action })
}

// Restarts reports whether running pods are replaced.
func (o Outcome) Restarts() bool {
	return slices.ContainsFunc(o.Changes, func(change Change) bool { return change.Restarts })
}

func (o *Outcome) list(steps []*step) {
	o.Changes = []Change{}
	for _, s := range where(steps, func(s *step) bool { return s.Action != "" }) {
		o.Changes = append(o.Changes, s.Change)
	}
}
