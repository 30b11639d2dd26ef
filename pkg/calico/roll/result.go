package roll

import (
	"fmt"

	"github.com/kubestead/kubestead/pkg/kube"
)

// Result says what became of each selected node.
type Result struct {
	// Changed says whether a pod was deleted, or in a dry run whether one would be.
	Changed bool  `json:"changed"`
	DryRun  bool  `json:"dryRun,omitempty"`
	Plan    *Plan `json:"plan"`
	// Done holds the nodes that passed every gate, those of an earlier run of this roll included.
	Done   []Restart `json:"done"`
	Failed []Failure `json:"failed"`
	// Unfinished holds the nodes whose pod has been deleted, but whose replacement was not seen to pass.
	Unfinished []string `json:"unfinished"`
	Untouched  []string `json:"untouched"`
	Skipped    []Skip   `json:"skipped"`
}

// Restart is a node that has a working replacement pod.
type Restart struct {
	Node string `json:"node"`
	Pod  string `json:"pod"`
	// Restarted is false if this run found the pod already replaced.
	Restarted bool    `json:"restarted"`
	Seconds   float64 `json:"seconds"`
}

// Skip is a selected node that the roll leaves out.
type Skip struct {
	Node   string `json:"node"`
	Reason string `json:"reason"`
}

// Failure is a node at which the roll stopped.
type Failure struct {
	Node string `json:"node"`
	// Pod is "" if no replacement appeared.
	Pod      string        `json:"pod,omitempty"`
	Reason   string        `json:"reason"`
	Evidence kube.Evidence `json:"evidence"`
}

func (f *Failure) Error() string {
	return fmt.Sprintf("the roll stopped at node %s: %s%s\nFix the cause, then run the same command again: finished nodes are not restarted", f.Node, f.Reason, f.Evidence)
}

// outcome is how work on one node ended. With none of its pointers set, the run was cut short.
type outcome struct {
	node    string
	deleted bool
	done    *Restart
	skip    *Skip
	failure *Failure
}

func (r *roller) result() *Result {
	result := &Result{
		DryRun: r.options.DryRun, Plan: r.plan, Changed: r.options.DryRun && r.plan.Restarts() > 0,
		Done: []Restart{}, Failed: []Failure{}, Unfinished: []string{}, Untouched: []string{}, Skipped: append([]Skip{}, r.plan.Skipped...),
	}
	for _, step := range r.plan.Steps {
		outcome := r.outcomes[step.Node]
		result.Changed = result.Changed || outcome.deleted
		switch {
		case outcome.failure != nil:
			result.Failed = append(result.Failed, *outcome.failure)
		case outcome.skip != nil:
			result.Skipped = append(result.Skipped, *outcome.skip)
		case outcome.done != nil:
			result.Done = append(result.Done, *outcome.done)
		case outcome.deleted || step.Stage == Resumed:
			result.Unfinished = append(result.Unfinished, step.Node)
		default:
			result.Untouched = append(result.Untouched, step.Node)
		}
	}
	return result
}
