package kubeconfig

import (
	"context"
	"slices"

	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/kubeconfig/journal"
	"github.com/kubestead/kubestead/pkg/kubeconfig/node"
	"github.com/kubestead/kubestead/pkg/kubeconfig/objects"
	"github.com/kubestead/kubestead/pkg/report"
)

// Result is what a command did, or in a dry run would do.
type Result struct {
	Changed  bool    `json:"changed"`
	DryRun   bool    `json:"dryRun,omitempty"`
	Machines []*Plan `json:"machines"`
	// Objects are the cluster's own copies of the endpoint.
	Objects []*objects.Change `json:"objects,omitempty"`
	// Recovered names the interrupted changes that were rolled back first.
	Recovered []string        `json:"recovered,omitempty"`
	Findings  report.Findings `json:"findings"`

	// begun is set from the first write on, when even a failure has something to show.
	begun bool
}

// Status says what became of a Plan.
type Status string

// The values of Status.
const (
	Planned    Status = "planned"
	Untouched  Status = "untouched"
	Done       Status = "done"
	RolledBack Status = "rolled back"
	Failed     Status = "failed"
)

// Plan is one all-or-nothing change on one machine.
type Plan struct {
	Machine string `json:"machine"`
	Status  Status `json:"status"`
	Steps   []Step `json:"steps"`
	// Restarts names the components that this run restarts, and NeedsRestart those that it leaves to the user.
	Restarts     []string `json:"restarts,omitempty"`
	NeedsRestart []string `json:"needsRestart,omitempty"`
	// Backup is the record from which undo restores the files.
	Backup string `json:"backup,omitempty"`

	site   *Site
	record journal.Record
	edits  []journal.Edit
	// issuers return further edits. They run only after the plan is approved, since they have certificates signed.
	issuers []func(context.Context) ([]journal.Edit, error)
	// verify, if set, must pass before the change counts.
	verify func(context.Context) error
	// reread lists the files whose users must restart.
	reread     []string
	staleLocks []string
	// unproved holds the restarts of a control plane that was down. See Run.restart.
	unproved []*node.Restarted
	down     bool
}

// Step is what happens to one file.
type Step struct {
	File    string   `json:"file"`
	Actions []string `json:"actions"`
	// Diff hides every value that could be secret.
	Diff string `json:"diff,omitempty"`
}

func newPlan(site *Site, name string) *Plan {
	return &Plan{Machine: site.String(), Status: Planned, site: site, record: journal.Record{Command: name}}
}

// edit adds a change to a kubeconfig that was parsed, or to any file's mode.
func (p *Plan) edit(edit journal.Edit, actions ...string) { p.add(edit, true, actions) }

// replace adds a change to a file that may be a key, or corrupt. No diff of those is known to hide their secrets.
func (p *Plan) replace(edit journal.Edit, action string) {
	p.add(edit, isKubeconfig(edit.Before.Data) && isKubeconfig(edit.After.Data), []string{action})
}

func (p *Plan) add(edit journal.Edit, withDiff bool, actions []string) {
	step := Step{File: edit.Before.Path, Actions: actions}
	if !journal.Same(edit.Before, edit.After) {
		p.reread = append(p.reread, edit.Before.Path)
		if withDiff {
			step.Diff = document.Diff(edit.Before.Path, edit.Before.Data, edit.After.Data)
		}
	}
	p.Steps, p.edits = append(p.Steps, step), append(p.edits, edit)
}

func isKubeconfig(data []byte) bool {
	doc, err := document.Parse(data)
	return err == nil && len(doc.Parts) > 0
}

// issue adds a change whose content has yet to be signed.
func (p *Plan) issue(path, action string, issuer func(context.Context) ([]journal.Edit, error)) {
	p.Steps, p.reread = append(p.Steps, Step{File: path, Actions: []string{action}}), append(p.reread, path)
	p.issuers = append(p.issuers, issuer)
}

// planEach has a plan made for every site, and adds those that change something to the result, control planes first.
func (r *Run) planEach(ctx context.Context, result *Result, name string, fill func(*Plan) (report.Findings, error)) ([]*Plan, error) {
	plans, findings := make([]*Plan, len(r.Sites)), make([]report.Findings, len(r.Sites))
	err := r.each(func(i int, site *Site) (err error) {
		plans[i] = newPlan(site, name)
		if findings[i], err = fill(plans[i]); err != nil {
			return err
		}
		return r.planRestarts(ctx, plans[i])
	})
	plans = slices.DeleteFunc(plans, func(plan *Plan) bool { return len(plan.Steps) == 0 })
	controlPlanes, others := splitByRole(plans)
	plans = slices.Concat(controlPlanes, others)
	result.Machines = append(result.Machines, plans...)
	result.Findings = append(result.Findings, slices.Concat(findings...)...)
	return plans, err
}

func splitByRole(plans []*Plan) (controlPlanes, others []*Plan) {
	for _, plan := range plans {
		if plan.site.isControlPlane() {
			controlPlanes = append(controlPlanes, plan)
		} else {
			others = append(others, plan)
		}
	}
	return controlPlanes, others
}

// settle sets Changed from what really happened.
func (result *Result) settle() {
	result.Changed = result.Changed || slices.ContainsFunc(result.Objects, func(change *objects.Change) bool { return change.Done }) ||
		slices.ContainsFunc(result.Machines, func(plan *Plan) bool { return plan.Status == Done || plan.Status == Failed })
}
