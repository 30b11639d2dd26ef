package release

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubestead/kubestead/pkg/kube"
)

// Spec is a release as it should be.
type Spec struct {
	// Chart has Chart.yaml at its root.
	Chart fs.FS
	// Values are all that the user has set. Nothing is carried over from an earlier revision unless it is in here.
	Values Values
	// Outside holds typed or unstructured objects that the release needs but must not own, such as its Namespace and
	// Secrets (set Data, not StringData). They are created or patched, and never recorded or removed.
	Outside []runtime.Object
	// Adopt takes over objects that exist and belong to no release. Their pod templates become exactly the chart's.
	Adopt bool
	// Recreatable lists the kinds that may be deleted and created again when an immutable field differs.
	Recreatable []string
	// Rights are what the command needs besides the release, so that the user hears of all that is missing at once.
	Rights []kube.Right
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
	if err := kube.Each(ctx, steps, m.observe); err != nil {
		// What cannot be read is most likely to be created.
		for _, s := range where(plan.wanted, func(s *step) bool { return s.live == nil }) {
			s.Action = Create
		}
		return nil, m.client.ExplainRefusal(ctx, err, m.rightsFor(steps, spec.Rights))
	}
	if err := plan.decide(earlier); err != nil {
		return nil, err
	}
	if err := plan.prepareRecord(); err != nil {
		return nil, err
	}

	invalid := kube.Each(ctx, steps, plan.validate)
	plan.list(steps)
	plan.Changed = len(plan.Changes) > 0 || plan.fresh != nil || m.untidy()
	if invalid != nil {
		return nil, m.client.ExplainRefusal(ctx, invalid, m.rightsFor(steps, spec.Rights))
	}
	if plan.Changed {
		if err := m.client.Require(ctx, m.rightsFor(steps, spec.Rights)); err != nil {
			return nil, err
		}
	}
	return plan, nil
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
