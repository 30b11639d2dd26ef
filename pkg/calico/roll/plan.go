package roll

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubestead/kubestead/pkg/calico"
)

const (
	reasonNotReady = "the node is not Ready"
	reasonDeleted  = "the node was deleted"
)

// Stage is a part of a roll. Each starts when the one before it has ended.
type Stage string

// The stages, in their order.
const (
	// Resumed nodes have had their pod deleted by an earlier run, and only have to pass the gates.
	Resumed Stage = "resumed"
	// Broken nodes go first, because a repaired one frees budget.
	Broken    Stage = "broken"
	Healthy   Stage = "healthy"
	Reflector Stage = "reflector"
)

var stages = []Stage{Resumed, Broken, Healthy, Reflector}

// Step is the work on one node.
type Step struct {
	Node  string `json:"node"`
	Stage Stage  `json:"stage"`
	// Pod is the pod to delete, or "" if there is none.
	Pod string `json:"pod,omitempty"`

	// old is the pod that the replacement must differ from.
	old types.UID
}

// Plan is what a roll is about to do.
type Plan struct {
	Calico *calico.Install `json:"calico"`
	// MaxUnavailable is how many nodes may be down at once, those that already are included.
	MaxUnavailable int `json:"maxUnavailable"`
	// ResumedFrom is when the unfinished roll began that this run carries on.
	ResumedFrom *time.Time `json:"resumedFrom,omitempty"`
	// Steps are in order. The first after the resumed ones is the canary.
	Steps []Step `json:"steps"`
	// Current counts the nodes that Options.Outdated leaves alone.
	Current int    `json:"current"`
	Skipped []Skip `json:"-"`
}

// Nodes returns the nodes of a stage.
func (p *Plan) Nodes(stage Stage) []string {
	var nodes []string
	for _, step := range p.Steps {
		if step.Stage == stage {
			nodes = append(nodes, step.Node)
		}
	}
	return nodes
}

// Restarts counts the nodes that are yet to be restarted.
func (p *Plan) Restarts() int { return len(p.Steps) - len(p.Nodes(Resumed)) }

func newPlan(fleet *fleet, nodes []*corev1.Node, journal *journal, budget int, options Options) (*Plan, error) {
	plan := &Plan{Calico: fleet.install, MaxUnavailable: budget, Steps: []Step{}}
	if journal.resumed {
		plan.ResumedFrom = &journal.record.Started
	}
	rank := map[string]int{}
	for _, node := range nodes {
		agent := fleet.install.Agent(node, fleet.pods.Group(node.Name))
		_, journalled := journal.record.Pods[node.Name]
		switch excluded := fleet.install.Excludes(node); {
		case excluded != "":
			plan.Skipped = append(plan.Skipped, Skip{node.Name, excluded})
		case options.Outdated && !journalled && (agent.Pod == nil || fleet.current(agent.Pod)):
			plan.Current++
		case !calico.KubeletWorks(node) && len(options.Selection.Nodes) > 0:
			return nil, fmt.Errorf("node %s is not Ready, so its kubelet could not start a new pod. Nothing was restarted; `kubectl describe node %[1]s` shows the cause", node.Name)
		case !calico.KubeletWorks(node):
			plan.Skipped = append(plan.Skipped, Skip{node.Name, reasonNotReady})
		default:
			step := newStep(agent, journal.record)
			plan.Steps = append(plan.Steps, step)
			rank[node.Name] = 2 * slices.Index(stages, step.Stage)
			// A worker makes a safer canary.
			if _, controlPlane := node.Labels["node-role.kubernetes.io/control-plane"]; controlPlane {
				rank[node.Name]++
			}
		}
	}
	slices.SortStableFunc(plan.Steps, func(a, b Step) int { return cmp.Compare(rank[a.Node], rank[b.Node]) })
	return plan, nil
}

func newStep(agent calico.Agent, earlier record) Step {
	step := Step{Node: agent.Node.Name, Stage: Healthy}
	broken := agent.Problem() != ""
	if old, journalled := earlier.Pods[step.Node]; journalled {
		replaced := agent.Pod == nil || agent.Pod.UID != old || agent.Pod.DeletionTimestamp != nil
		// Running the command again after a reported failure is the user's wish to try that node again.
		retry := broken && agent.Pod != nil && slices.Contains(earlier.Failed, agent.Pod.UID)
		if replaced && !retry {
			return Step{Node: step.Node, Stage: Resumed, old: old}
		}
	}
	if agent.Pod != nil {
		step.Pod, step.old = agent.Pod.Name, agent.Pod.UID
	}
	if broken {
		step.Stage = Broken
	} else if calico.IsRouteReflector(agent.Node) {
		step.Stage = Reflector
	}
	return step
}
