package release

import (
	"context"
	"slices"
	"time"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// podExitPatience bounds the wait for deleted pods, since one on a dead node never goes.
const podExitPatience = time.Minute

// Removal is the plan to uninstall a release. Changed is false if there is none.
type Removal struct {
	Outcome

	manager *Manager
	steps   []*step
}

// PlanRemoval lists what uninstalling deletes: the release's own objects, apart from those marked with
// helm.sh/resource-policy: keep. It checks for the given rights along with its own, and changes nothing.
func (m *Manager) PlanRemoval(ctx context.Context, rights ...kube.Right) (*Removal, error) {
	removal := &Removal{manager: m, Outcome: Outcome{Release: m.owner.name, Namespace: m.owner.namespace, Changed: len(m.history) > 0, Changes: []Change{}}}
	if !removal.Changed {
		return removal, nil
	}
	if err := m.refuseLiveHelm(); err != nil {
		return nil, err
	}
	if latest := m.Latest(); latest != nil {
		removal.Chart = latest.Chart
	}
	earlier, err := m.earlierObjects()
	if err != nil {
		return nil, err
	}
	for _, entry := range slices.Backward(earlier) {
		entry.step.Action = Delete
		removal.steps = append(removal.steps, entry.step)
	}
	if err := m.client.Require(ctx, m.rightsFor(removal.steps, rights)); err != nil {
		return nil, err
	}
	if err := kube.Each(ctx, removal.steps, m.observe); err != nil {
		return nil, err
	}
	for _, s := range removal.steps {
		if !m.mayDelete(s) {
			s.Action = ""
		}
	}
	removal.list(removal.steps)
	return removal, nil
}

// Apply deletes the objects, and then the history.
func (r *Removal) Apply(ctx context.Context, purpose string) error {
	m := r.manager
	if !r.Changed {
		return nil
	}
	ctx, unlock, err := m.Lock(ctx, purpose)
	if err != nil {
		return err
	}
	defer unlock()
	subject := "release " + r.Release
	m.progress.Startf(subject, "deleting %s", report.Count(len(r.Changes), "object"))
	// The mark keeps a half-removed release from passing as deployed. The deployed record stays as the list of objects.
	if newest := m.newest(); newest.status() != Uninstalling && newest.status() != Uninstalled {
		if err := m.setStatus(ctx, newest, Uninstalling, purpose); err != nil {
			return err
		}
	}
	if err := m.removeAll(ctx, r.steps); err != nil {
		return err
	}
	// The newest goes last, so that an older revision never passes as the current one.
	last := len(m.history) - 1
	if err := kube.Each(ctx, m.history[:last], m.deleteRecord); err != nil {
		return err
	}
	if err := m.deleteRecord(ctx, m.history[last]); err != nil {
		return err
	}
	m.history = nil
	m.progress.Donef(subject, "uninstalled")
	return nil
}

// removeAll lets pods exit while they still have their accounts, and a Deployment's while the nodes still have their agents.
func (m *Manager) removeAll(ctx context.Context, steps []*step) error {
	for _, kind := range []string{"Deployment", "DaemonSet"} {
		workloads := where(steps, func(s *step) bool { return s.Kind == kind && (s.Action == Delete || s.live == nil) })
		if err := kube.Each(ctx, workloads, m.removeWorkload); err != nil {
			return err
		}
	}
	return kube.Each(ctx, where(steps, func(s *step) bool { return s.object.Wave() != waveWorkloads }), m.perform)
}

func (m *Manager) removeWorkload(ctx context.Context, s *step) error {
	if err := m.perform(ctx, s); err != nil {
		return err
	}
	patience, cancel := context.WithTimeout(ctx, podExitPatience)
	defer cancel()
	watcher := kube.NewWatcher(patience)
	defer watcher.Stop()
	pods, err := m.watchPods(watcher, s)
	if err != nil {
		return err
	}
	err = watcher.Until(patience, func() (bool, error) { return pods.Len() == 0, nil })
	if err != nil && ctx.Err() == nil && patience.Err() != nil {
		m.progress.Warnf("%s is deleted, but still has %s, perhaps on nodes that are down", s.Title(), report.Count(pods.Len(), "pod"))
		return nil
	}
	return err
}
