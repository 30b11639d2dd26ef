package roll

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// gates decide whether a node's pod may be deleted now. They are asked before the roll, and again before each node.
type gates struct {
	fleet   *fleet
	options Options
	budget  int
	// fullMesh says whether every node peers with every other, and not just with the route reflectors.
	fullMesh bool
}

func newGates(ctx context.Context, client *kube.Client, fleet *fleet, options Options) (*gates, error) {
	g := &gates{fleet: fleet, options: options, fullMesh: true}
	g.budget = ownBudget(fleet.install.DaemonSet, fleet.covered.Len())
	if options.MaxUnavailable != nil {
		scaled, err := intstr.GetScaledValueFromIntOrPercent(options.MaxUnavailable, fleet.covered.Len(), true)
		if err != nil {
			return nil, err
		}
		g.budget = max(1, scaled)
	}
	if fleet.install.UsesBGP() && fleet.install.Datastore == calico.Kubernetes {
		type configuration struct {
			Mesh *bool `json:"nodeToNodeMeshEnabled"`
		}
		// If this cannot be read, the stricter answer stands.
		_ = calico.Each(ctx, client, "bgpconfigurations", func(object calico.Resource[configuration]) {
			if object.Metadata.Name == "default" {
				g.fullMesh = ptr.Deref(object.Spec.Mesh, true)
			}
		})
	}
	return g, nil
}

// ownBudget rounds a percentage up, as the DaemonSet's controller does.
func ownBudget(daemonSet *appsv1.DaemonSet, nodes int) int {
	budget := ptr.To(intstr.FromInt32(1))
	if rolling := daemonSet.Spec.UpdateStrategy.RollingUpdate; rolling != nil && rolling.MaxUnavailable != nil {
		budget = rolling.MaxUnavailable
	}
	scaled, _ := intstr.GetScaledValueFromIntOrPercent(budget, nodes, true)
	return max(1, scaled)
}

// preflight refuses a plan that could not run to its end, taking it that the broken nodes in it get repaired.
func (g *gates) preflight(plan *Plan) error {
	if plan.Restarts() == 0 {
		return nil
	}
	reason := g.typha()
	down := g.fleet.down.Clone().Delete(slices.Concat(plan.Nodes(Resumed), plan.Nodes(Broken))...)
	healthy := slices.Concat(plan.Nodes(Healthy), plan.Nodes(Reflector))
	for i := 0; reason == "" && i < len(healthy); i++ {
		reason = g.bgp(healthy[i], down)
	}
	// The nodes that the controller is replacing will be back, so then the roll waits for room.
	if reason == "" && len(healthy) > 0 && g.controllerShare() == 0 && down.Len() >= g.budget {
		reason = g.overBudget(down)
	}
	if reason != "" {
		return errors.New("nothing was restarted, because " + reason)
	}
	return nil
}

// closed returns why a node's pod must not be deleted now, or "" if it may. busy holds the nodes that are being restarted.
func (g *gates) closed(node string, busy sets.Set[string]) string {
	if g.fleet.notReady.Has(node) {
		return reasonNotReady
	}
	if reason := g.typha(); reason != "" {
		return reason
	}
	if g.fleet.reflectors.Has(node) && busy.HasAny(g.fleet.reflectors.UnsortedList()...) {
		return "another route reflector is restarting"
	}
	if g.fleet.down.Has(node) {
		return ""
	}
	down := g.fleet.down.Union(busy)
	if down.Len() >= g.budget {
		return g.overBudget(down)
	}
	if share := g.controllerShare(); share > 0 && share+busy.Len() >= g.budget {
		return fmt.Sprintf("the DaemonSet's controller is replacing pods by itself, and has %d to go", g.fleet.outdated.Len())
	}
	return g.bgp(node, down)
}

// controllerShare is the part of the budget that a rolling update, which asks nobody, may take at any moment.
func (g *gates) controllerShare() int {
	live, err := g.fleet.daemonSet()
	if err != nil || live.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType || g.fleet.outdated.Len() == 0 {
		return 0
	}
	return ownBudget(live, g.fleet.covered.Len())
}

func (g *gates) typha() string {
	if g.fleet.typha == nil || calico.AnyReady(g.fleet.typha.List()) {
		return ""
	}
	return fmt.Sprintf("Typha's Service %s has no ready endpoint, and a new calico-node cannot start without one. Repair Typha first", g.fleet.install.Typha)
}

func (g *gates) overBudget(down sets.Set[string]) string {
	const explained = 3
	names := sets.List(down)
	for i, name := range names[:min(explained, len(names))] {
		if agent, found := g.fleet.agent(name); found && agent.Problem() != "" {
			names[i] += " (" + agent.Problem() + ")"
		}
	}
	return fmt.Sprintf("the budget of %s is used up by %s. Repair what is down (a broken pod may always be rolled), or raise --max-unavailable",
		report.Count(g.budget, "unavailable node"), report.Some(names, explained))
}

func (g *gates) bgp(node string, down sets.Set[string]) string {
	reflectors := g.fleet.reflectors
	if reflectors.Has(node) && !g.options.AllowLastReflector && reflectors.Difference(down).Delete(node).Len() == 0 {
		return fmt.Sprintf("%s is the last healthy route reflector, and its clients would lose their routes if it were slow to return. "+
			"Bring up another first, or pass --allow-last-reflector", node)
	}
	if !g.fleet.install.UsesBGP() || g.options.AllowDeadPeers {
		return ""
	}
	deadPeers := g.fleet.notReady
	if !g.fullMesh && !reflectors.Has(node) {
		deadPeers = deadPeers.Intersection(reflectors)
	}
	if deadPeers.Len() == 0 {
		return ""
	}
	return fmt.Sprintf("%s has BGP peers that are not Ready: %s. A restarted BIRD waits for them longer than its other peers keep its routes. "+
		"Repair or delete those nodes, or pass --allow-dead-peers", node, report.Some(sets.List(deadPeers), calico.ShownNames))
}
