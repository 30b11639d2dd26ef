package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/calico/crds"
	"github.com/kubestead/kubestead/pkg/release"
)

// goal is where an upgrade leads.
type goal struct {
	from, to *chart.Values
	// values are those of the stages, and final those of the last revision.
	values, final release.Values
	templates     chart.Templates
}

func (g *goal) crosses(release minor) bool {
	return minorOf(g.from.Version) < release && minorOf(g.to.Version) >= release
}

// setGoal lays the user's input over the release's values, adds what the new version needs, and checks the change.
func (u *upgrade) setGoal(ctx context.Context) (err error) {
	g := &u.goal
	if g.from, err = chart.Effective(u.previous); err != nil {
		return err
	}
	if u.options.Rollback {
		return u.setGoalBack()
	}
	if g.values, err = u.applyInput(); err != nil {
		return err
	}
	if g.to, err = chart.Effective(g.values); err != nil {
		return err
	}
	if err := u.adjust(ctx); err != nil {
		return err
	}
	if err := u.render(); err != nil {
		return err
	}
	if err := refuseBreakingChange(g.from, g.to, u.pools); err != nil {
		return err
	}
	if secret := g.to.Etcd.ExistingSecret; secret != g.from.Etcd.ExistingSecret {
		if err := u.requireEtcdSecret(ctx, secret); err != nil {
			return err
		}
	}
	if g.crosses(newUIDs) {
		u.Progress.Warnf("v3.28 changed the UIDs of projectcalico.org/v3 objects: an object that names one as its owner will be garbage-collected")
	}
	if !g.crosses(clusterPolicies) {
		return nil
	}
	if g.final, err = withoutAdminPolicyRights(g.values, g.to); err != nil {
		return err
	}
	return refuseAdminPolicies(ctx, u.client)
}

func (u *upgrade) setGoalBack() (err error) {
	g := &u.goal
	if g.to, err = chart.Effective(u.wanted); err != nil {
		return err
	}
	// The controllers are released only after every node, and then rename the stored policies.
	if u.staged != nil && u.staged.PutBack == nil && g.crosses(clusterPolicies) && g.to.Controllers.Enabled && u.staged.Hold[chart.Controllers] == nil {
		return fmt.Errorf("the controllers of %s may have renamed stored policies, which %s would no longer find. Fix the cause and finish the upgrade", g.to.Version, g.from.Version)
	}
	g.from, g.to, g.values = g.to, g.from, u.previous
	return u.render()
}

func (u *upgrade) render() error {
	g := &u.goal
	objects, err := chart.Render(g.values, u.release.Target())
	if err != nil {
		return err
	}
	g.templates = objects.Templates()
	g.values, err = chart.DropLapsedPins(g.values, objects)
	g.final = g.values
	return err
}

// applyInput keeps the version unless the user names one. A release before the chart's own moves on to that, but not
// for the sake of values that it can take as it is.
func (u *upgrade) applyInput() (release.Values, error) {
	values, err := u.options.Input.Over(chart.Without(u.wanted, "version"))
	running, _ := u.wanted["version"].(string)
	if err != nil || values["version"] != nil || running == "" {
		return values, err
	}
	values["version"] = running
	if minorOf(running) >= minorOf(crds.Version) {
		return values, nil
	}
	if _, err := chart.Render(values, u.release.Target()); err != nil || u.options.Input.isEmpty() {
		values["version"] = crds.Version
	}
	return values, nil
}

// adjust adds the values that keep the cluster as it is across the change.
func (u *upgrade) adjust(ctx context.Context) error {
	g := &u.goal
	if wantsTyphaSized(g.values) && !g.from.Typha.Enabled {
		nodes, err := calico.Nodes(ctx, u.client)
		if err != nil {
			return err
		}
		g.values = withTyphaSized(g.values, len(nodes))
	}
	// Felix needs the BPF filesystem to remove its programs.
	if g.from.Dataplane == "ebpf" && g.to.Dataplane != "ebpf" {
		g.values = release.Merge(g.values, release.Values{"node": release.Values{"bpfBootstrap": true}})
	}
	if !g.crosses(clusterPolicies) || g.to.Dataplane != "auto" {
		return nil
	}
	type felix struct {
		Mode string `json:"nftablesMode"`
	}
	var mode string
	if err := calico.Each(ctx, u.client, "felixconfigurations", func(object calico.Resource[felix]) { mode = cmp.Or(mode, object.Spec.Mode) }); err != nil || mode != "" {
		return err
	}
	u.Progress.Infof("Setting dataplane=iptables, which is what runs now; %s would follow kube-proxy by default", g.to.Version)
	g.values = release.Merge(g.values, release.Values{"dataplane": "iptables"})
	return nil
}

// withoutAdminPolicyRights drops the rules that only pods from before v3.32 need.
func withoutAdminPolicyRights(values release.Values, effective *chart.Values) (release.Values, error) {
	rules := effective.RBAC["node"].ExtraRules
	kept := slices.DeleteFunc(slices.Clone(rules), func(rule rbacv1.PolicyRule) bool { return slices.Equal(rule.APIGroups, []string{adminPolicyGroup}) })
	if len(kept) == len(rules) {
		return values, nil
	}
	return release.ValuesOf(release.Merge(values, release.Values{"rbac": release.Values{"node": release.Values{"extraRules": kept}}}))
}
