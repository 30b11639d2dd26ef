package roll

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/kube"
)

// roller is one run of a roll. Its own goroutine decides which node starts when; each busy node has another.
type roller struct {
	client   *kube.Client
	options  Options
	watcher  *kube.Watcher
	fleet    *fleet
	journal  *journal
	gates    *gates
	plan     *Plan
	verifier *verifier

	outcomes map[string]outcome
	passed   int
	// failure is the first one, after which no further node starts.
	failure *Failure
}

func (r *roller) execute(ctx context.Context) error {
	if r.plan.Restarts() > 0 {
		if err := r.journal.begin(ctx, r.plan); err != nil {
			return err
		}
	}
	r.outcomes = make(map[string]outcome, len(r.plan.Steps))
	err := r.runStages(ctx)
	if err == nil {
		err = r.settle(ctx)
	}
	if err == nil {
		return r.journal.finish(ctx)
	}
	return errors.Join(err, r.recordFailures(ctx))
}

func (r *roller) runStages(ctx context.Context) error {
	canaryPassed := false
	for _, stage := range stages {
		steps := slices.DeleteFunc(slices.Clone(r.plan.Steps), func(step Step) bool { return step.Stage != stage })
		// A canary that is skipped, as when its node is deleted, proves nothing.
		for ; stage != Resumed && !canaryPassed && len(steps) > 0; steps = steps[1:] {
			if err := r.slide(ctx, steps[:1], 1); err != nil {
				return err
			}
			canaryPassed = r.outcomes[steps[0].Node].done != nil
		}
		width := r.gates.budget
		if stage == Resumed {
			width = max(width, kube.Concurrency)
		}
		if err := r.slide(ctx, steps, width); err != nil {
			return err
		}
	}
	return nil
}

// slide works through steps with at most width of them under way. After a failure it lets those under way end.
func (r *roller) slide(ctx context.Context, steps []Step, width int) error {
	busy := sets.New[string]()
	ended := make(chan outcome, len(steps))
	stall := &stall{watcher: r.watcher, options: r.options}
	defer stall.end()

	err := r.watcher.Until(ctx, func() (bool, error) {
		for len(ended) > 0 {
			r.note(<-ended, busy)
		}
		if err := r.look(ctx); err != nil {
			return false, err
		}
		for ; len(steps) > 0 && busy.Len() < width; steps = steps[1:] {
			step := steps[0]
			if reason := r.leftOut(step); reason != "" {
				r.note(outcome{node: step.Node, skip: &Skip{step.Node, reason}}, busy)
				continue
			}
			if reason := r.closed(step, busy); reason != "" {
				if busy.Len() > 0 {
					return false, nil
				}
				return false, stall.wait(step.Node, reason, r.fleet.outdated.Len())
			}
			stall.end()
			busy.Insert(step.Node)
			go func() {
				ended <- r.restart(ctx, step)
				r.watcher.Wake()
			}()
		}
		return len(steps) == 0 && busy.Len() == 0, nil
	})
	for busy.Len() > 0 {
		r.note(<-ended, busy)
	}
	return err
}

// leftOut returns why a node whose turn has come is no longer part of the roll, or "" if it is.
func (r *roller) leftOut(step Step) string {
	switch agent, found := r.fleet.agent(step.Node); {
	case !found:
		return reasonDeleted
	case step.Stage != Resumed && !calico.KubeletWorks(agent.Node) && len(r.options.Selection.Nodes) == 0:
		return reasonNotReady
	default:
		return r.fleet.install.Excludes(agent.Node)
	}
}

// closed asks the gates only about a pod that is still there to be deleted.
func (r *roller) closed(step Step, busy sets.Set[string]) string {
	if agent, _ := r.fleet.agent(step.Node); !step.awaitsDeletion(agent) {
		return ""
	}
	return r.gates.closed(step.Node, busy)
}

// look returns why the roll must stop, if it must.
func (r *roller) look(ctx context.Context) error {
	r.fleet.recount()
	// A pod can pass its probes and crash afterwards.
	for name := range r.fleet.down {
		earlier := r.outcomes[name]
		if earlier.done == nil || r.failure != nil {
			continue
		}
		if agent, found := r.fleet.agent(name); found && agent.Pod != nil && kube.PodTrouble(agent.Pod).Hopeless {
			earlier.done, earlier.failure = nil, r.fail(ctx, name, agent.Pod, "it was ready, but now "+agent.Problem())
			r.note(earlier, nil)
		}
	}
	if r.failure != nil {
		return r.failure
	}
	return r.mustStop(ctx)
}

// mustStop returns why no node can go on, through no fault of its own.
func (r *roller) mustStop(ctx context.Context) error {
	_, changed := r.fleet.daemonSet()
	return cmp.Or(context.Cause(ctx), r.watcher.Err(), changed)
}

// settle waits for the finished nodes that have gone down again, so that success means that all of them work.
func (r *roller) settle(ctx context.Context) error {
	stall := &stall{watcher: r.watcher, options: r.options}
	defer stall.end()
	return r.watcher.Until(ctx, func() (bool, error) {
		if err := r.look(ctx); err != nil {
			return false, err
		}
		for _, name := range sets.List(r.fleet.down) {
			if agent, found := r.fleet.agent(name); found && r.outcomes[name].done != nil {
				if stall.wait(name, "it was ready, but now "+agent.Problem(), 0) == nil {
					return false, nil
				}
				r.note(outcome{node: name, deleted: r.outcomes[name].deleted, failure: r.fail(ctx, name, agent.Pod, stall.reason)}, nil)
				return false, r.failure
			}
		}
		return true, nil
	})
}

func (r *roller) note(ended outcome, busy sets.Set[string]) {
	busy.Delete(ended.node)
	r.outcomes[ended.node] = ended
	switch progress := r.options.Progress; {
	case ended.failure != nil:
		progress.Failf(ended.node, "%s", ended.failure.Reason)
		if r.failure == nil {
			r.failure = ended.failure
		}
	case ended.skip != nil:
		progress.Donef(ended.node, "skipped: %s", ended.skip.Reason)
	case ended.done != nil:
		r.passed++
		if ended.deleted {
			progress.Donef(ended.node, "pod %s is ready after %.1fs (%d of %d)", ended.done.Pod, ended.done.Seconds, r.passed, len(r.plan.Steps))
		}
	}
}

// recordFailures lets the next run restart the replacements that failed in this one.
func (r *roller) recordFailures(ctx context.Context) error {
	if r.failure == nil {
		return nil
	}
	for name, ended := range r.outcomes {
		if agent, found := r.fleet.agent(name); found && ended.failure != nil && agent.Pod != nil {
			r.journal.record.Failed = append(r.journal.record.Failed, agent.Pod.UID)
		}
	}
	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	return r.journal.save(ctx)
}
