package derive

import (
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/kubestead/kubestead/pkg/calico/chart"
)

// carryRights keeps the rules and subjects that the chart's roles and bindings lack: an older Calico still uses them.
func (d *deriver) carryRights(own chart.Objects) error {
	d.values.RBAC = map[string]chart.Role{}
	for key, name := range chart.Roles {
		if own.Find("ClusterRole", name) == nil {
			continue
		}
		var liveRole, ownRole rbacv1.ClusterRole
		if err := decodeBoth(d.Objects, own, "ClusterRole", name, &liveRole, &ownRole); err != nil {
			return err
		}
		var liveBinding, ownBinding rbacv1.ClusterRoleBinding
		if err := decodeBoth(d.Objects, own, "ClusterRoleBinding", name, &liveBinding, &ownBinding); err != nil {
			return err
		}
		role := chart.Role{ExtraSubjects: notAmong(liveBinding.Subjects, ownBinding.Subjects)}
		for _, rule := range liveRole.Rules {
			_, lacking := validation.Covers(slices.Concat(ownRole.Rules, role.ExtraRules), []rbacv1.PolicyRule{rule})
			role.ExtraRules = append(role.ExtraRules, joinVerbs(lacking)...)
		}
		if len(role.ExtraRules)+len(role.ExtraSubjects) > 0 {
			d.values.RBAC[key] = role
		}
	}
	return nil
}

// joinVerbs makes one rule of those that differ only in their verb.
func joinVerbs(rules []rbacv1.PolicyRule) (joined []rbacv1.PolicyRule) {
	position := map[string]int{}
	for _, rule := range rules {
		key := fmt.Sprint(rule.APIGroups, rule.Resources, rule.ResourceNames, rule.NonResourceURLs)
		if i, found := position[key]; found {
			joined[i].Verbs = append(joined[i].Verbs, rule.Verbs...)
		} else {
			position[key], joined = len(joined), append(joined, rule)
		}
	}
	return joined
}
