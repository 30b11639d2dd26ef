package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubestead/kubestead/pkg/kube"
)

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

// Plan is the way from a release's present state to a Spec, validated by the server.
type Plan struct {
	Outcome

	manager  *Manager
	spec     Spec
	rendered *rendering
	// wanted are the objects of the Spec, and obsolete those that only earlier revisions have.
	wanted, obsolete []*step
	// missing holds the kind and name of each object that does not exist yet.
	missing map[[2]string]bool
	// fresh is the record of a new revision, if one is needed.
	fresh *record
}

// UnownedError says that an object of the chart exists and belongs to no release.
type UnownedError struct{ Object, Release string }

func (e *UnownedError) Error() string {
	return fmt.Sprintf("%s already exists and is not part of release %s, so nothing was written", e.Object, e.Release)
}

// Plan compares a Spec with the cluster, checks the account's rights and has the server validate each write.
// It changes nothing.
func (m *Manager) Plan(ctx context.Context, spec Spec) (*Plan, error) {
	if err := m.refuseLiveHelm(); err != nil {
		return nil, err
	}
	rendered, err := render(spec, m.Target())
	if err != nil {
		return nil, err
	}
	plan := &Plan{manager: m, spec: spec, rendered: rendered, missing: map[[2]string]bool{}}
	plan.Outcome = Outcome{Release: m.owner.name, Namespace: m.owner.namespace, Chart: infoOf(rendered.chart)}
	earlier, err := m.earlierObjects()
	if err != nil {
		return nil, err
	}
	if err := plan.collect(earlier); err != nil {
		return nil, err
	}
	steps := slices.Concat(plan.wanted, plan.obsolete)
	if err := each(ctx, steps, m.observe); err != nil {
		// What cannot be read is most likely to be created.
		for _, s := range where(plan.wanted, func(s *step) bool { return s.live == nil }) {
			s.Action = Create
		}
		return nil, m.explainForbidden(ctx, err, rightsOf(steps, spec.Rights))
	}
	if err := plan.decide(earlier); err != nil {
		return nil, err
	}
	if err := plan.prepareRecord(); err != nil {
		return nil, err
	}

	invalid := each(ctx, steps, plan.validate)
	plan.list(steps)
	plan.Changed = len(plan.Changes) > 0 || plan.fresh != nil || m.untidy()
	if plan.Changed && invalid == nil || apierrors.IsForbidden(invalid) {
		invalid = cmp.Or(m.client.Require(ctx, Rights(m.owner.namespace), rightsOf(steps, spec.Rights)), invalid)
	}
	if invalid != nil {
		return nil, invalid
	}
	return plan, nil
}

func rightsOf(steps []*step, more []kube.Right) []kube.Right {
	rights := slices.Clone(more)
	for _, s := range steps {
		rights = append(rights, s.rights()...)
	}
	return rights
}

// earlierObject is an object of the revisions in force.
type earlierObject struct {
	// step is for the newest version.
	step     *step
	versions []*unstructured.Unstructured
	deployed bool
}

func (m *Manager) earlierObjects() ([]*earlierObject, error) {
	var all []*earlierObject
	known := map[identity]*earlierObject{}
	for _, stored := range inForce(m.history) {
		objects, err := parseManifest(stored.content.Manifest)
		if err != nil {
			return nil, fmt.Errorf("revision %d of release %s is damaged: %w", stored.number(), m.owner.name, err)
		}
		for _, object := range objects {
			s, err := m.newStep(object)
			if meta.IsNoMatchError(err) {
				continue // The object has gone with its kind.
			} else if err != nil {
				return nil, err
			}
			entry := known[object.identity()]
			if entry == nil {
				entry = &earlierObject{deployed: stored.status() == Deployed}
				known[object.identity()], all = entry, append(all, entry)
			}
			entry.step, entry.versions = s, append(entry.versions, object.Unstructured)
		}
	}
	return all, nil
}

func (p *Plan) collect(earlier []*earlierObject) error {
	outside, err := objectsOf(p.spec.Outside)
	if err != nil {
		return err
	}
	wanted := map[identity]bool{}
	for i, object := range slices.Concat(outside, p.rendered.objects) {
		s, err := p.manager.newStep(object)
		if err != nil {
			return err
		}
		if wanted[object.identity()] {
			return fmt.Errorf("these values define %s twice", s.Title())
		}
		if s.outside = i < len(outside); !s.outside {
			p.manager.owner.mark(object.Unstructured)
		}
		wanted[object.identity()], p.wanted = true, append(p.wanted, s)
	}
	for _, entry := range earlier {
		if !wanted[entry.step.object.identity()] {
			p.obsolete = append(p.obsolete, entry.step)
		}
	}
	return nil
}

func (p *Plan) decide(earlier []*earlierObject) error {
	for _, s := range p.obsolete {
		if p.manager.mayDelete(s) {
			s.Action = Delete
		}
	}
	before := map[identity]earlierObject{}
	for _, entry := range earlier {
		before[entry.step.object.identity()] = *entry
	}
	for _, s := range p.wanted {
		if s.live == nil {
			s.Action, p.missing[[2]string{s.Kind, s.Name}] = Create, true
		} else if err := p.compare(s, before[s.object.identity()]); err != nil {
			return err
		}
	}
	return nil
}

// mayDelete spares what a failed adoption never took over, what another release has taken, and what is marked to stay.
func (m *Manager) mayDelete(s *step) bool {
	return s.live != nil && ownerOf(s.live) == m.owner && !isKept(s.live) && !isKept(s.object.Unstructured)
}

func (p *Plan) compare(s *step, before earlierObject) error {
	if s.live.GetDeletionTimestamp() != nil {
		return fmt.Errorf("%s is being deleted: run this again once it is gone", s.Title())
	}
	action, versions := Update, before.versions
	switch current := ownerOf(s.live); {
	case s.outside, current == p.manager.owner:
	case current != owner{}:
		return fmt.Errorf("%s belongs to Helm release %s/%s, so nothing was written: change it through that release", s.Title(), current.namespace, current.name)
	case before.deployed: // Someone has removed Helm's marks.
	case p.spec.Adopt:
		action, versions = Adopt, []*unstructured.Unstructured{podTemplateOf(s.live)}
	default:
		return &UnownedError{Object: s.Title(), Release: p.Release}
	}
	if err := s.computePatch(versions); err != nil {
		return fmt.Errorf("cannot compare %s with the chart's: %w", s.Title(), err)
	}
	if s.patch != nil {
		s.Action = action
	}
	return nil
}
