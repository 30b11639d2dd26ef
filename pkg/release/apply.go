package release

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// ApplyOptions say how a plan is carried out.
type ApplyOptions struct {
	// Purpose, such as "calico upgrade", is what other runs and `helm history` are told.
	Purpose string
	// NoWait skips the wait for DaemonSets and Deployments.
	NoWait bool
	// Verify, if set, runs after the wait, also when nothing differs. Its error fails the revision.
	Verify func(context.Context) error
}

// Apply carries the plan out, waits until every pod is updated and ready, and only then removes obsolete objects.
// The pods of an OnDelete DaemonSet or a paused Deployment need only be ready.
// If nothing differs it writes nothing. On failure it marks the revision as failed and leaves every object in place.
func (p *Plan) Apply(ctx context.Context, options ApplyOptions) error {
	m := p.manager
	if !p.Changed {
		return p.prove(ctx, options)
	}
	if err := p.createNamespaces(ctx); err != nil {
		return err
	}
	ctx, unlock, err := m.Lock(ctx, options.Purpose)
	if err != nil {
		return err
	}
	defer unlock()
	if err := p.begin(ctx); err != nil {
		return err
	}
	if err := p.converge(ctx, options); err != nil {
		return m.fail(ctx, err)
	}
	return m.finish(ctx, options.Purpose)
}

// createNamespaces comes first, since the Lease and the record live in one. Its own admission rules then get their say.
func (p *Plan) createNamespaces(ctx context.Context) error {
	namespaces := where(p.wanted, func(s *step) bool { return s.outside && s.Kind == "Namespace" && s.Action == Create })
	if err := kube.Each(ctx, namespaces, func(ctx context.Context, s *step) error {
		// Of two runs at once, the Lease decides.
		return unlessItExists(p.manager.perform(ctx, s))
	}); err != nil {
		return err
	}
	inside := where(p.wanted, func(s *step) bool { return p.creates("Namespace", s.Namespace) })
	for _, s := range namespaces {
		s.Action = ""
		delete(p.missing, [2]string{s.Kind, s.Name})
	}
	return kube.Each(ctx, inside, func(ctx context.Context, s *step) error {
		if err := unlessItExists(p.tryCreate(ctx, s)); err != nil {
			return fmt.Errorf("namespace %s was created, but refuses the release: %w", s.Namespace, err)
		}
		return nil
	})
}

func unlessItExists(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (p *Plan) converge(ctx context.Context, options ApplyOptions) error {
	m := p.manager
	subject := "release " + p.Release
	m.progress.Startf(subject, "writing %s", report.Count(len(p.Changes), "object"))
	for wave := range waveCount {
		if err := kube.Each(ctx, where(p.wanted, func(s *step) bool { return m.waveOf(s) == wave }), m.perform); err != nil {
			return err
		}
	}
	m.progress.Donef(subject, "revision %d is written", p.Revision)
	if err := p.prove(ctx, options); err != nil {
		return err
	}
	return m.removeAll(ctx, p.obsolete)
}

// waveOf saves a round trip for an administrator, whom the server lets bind a role that does not exist yet.
func (m *Manager) waveOf(s *step) int {
	if m.administrator && s.object.Wave() == waveBindings {
		return waveSettings
	}
	return s.object.Wave()
}

// Await waits as Apply does, but only for the plan's workloads with these names. It suits Verify together with NoWait.
func (p *Plan) Await(ctx context.Context, names ...string) error {
	return p.manager.awaitWorkloads(ctx, where(p.wanted, func(s *step) bool {
		return s.object.Wave() == waveWorkloads && slices.Contains(names, s.Name)
	}))
}

func (p *Plan) prove(ctx context.Context, options ApplyOptions) error {
	if !options.NoWait {
		if err := p.manager.awaitWorkloads(ctx, where(p.wanted, func(s *step) bool { return s.object.Wave() == waveWorkloads })); err != nil {
			return err
		}
	}
	if options.Verify == nil {
		return nil
	}
	return options.Verify(ctx)
}

// fail leaves the release in a state that Helm, too, can upgrade or roll back.
func (m *Manager) fail(ctx context.Context, cause error) error {
	newest := m.newest()
	if !newest.status().Pending() {
		return cause
	}
	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	// Later lines quote pods' logs, which do not belong in a record.
	reason, _, _ := strings.Cut(cause.Error(), "\n")
	if err := m.setStatus(ctx, newest, Failed, reason); err != nil {
		m.progress.Warnf("%v", err)
	}
	return fmt.Errorf("%w\nRevision %d of release %s did not finish, and nothing was rolled back. The same command carries on from here", cause, newest.number(), m.owner.name)
}
