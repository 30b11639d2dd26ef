package tiller

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// dedicatedName tells an account that was made for Tiller from one that it borrowed, whose token people may hold.
var dedicatedName = regexp.MustCompile(`tiller|^helm$`)

// suspects returns the accounts that may be Tiller's, each with its object, or with nil if only a binding remembers it.
func suspects(scope Scope, deployments []*appsv1.Deployment, accounts []*metav1.PartialObjectMetadata, bindings []binding) map[types.NamespacedName]*metav1.PartialObjectMetadata {
	found := map[types.NamespacedName]*metav1.PartialObjectMetadata{}
	named := func(account types.NamespacedName) bool {
		return (account.Name == usualAccount || slices.Contains(scope.Accounts, account.Name)) && (scope.Namespace == "" || scope.Namespace == account.Namespace)
	}
	for _, deployment := range deployments {
		found[types.NamespacedName{Namespace: deployment.Namespace, Name: accountOf(&deployment.Spec.Template.Spec)}] = nil
	}
	for _, binding := range bindings {
		for _, subject := range binding.subjects {
			if account := binding.accountOf(subject); named(account) {
				found[account] = nil
			}
		}
	}
	for _, object := range accounts {
		account := types.NamespacedName{Namespace: object.Namespace, Name: object.Name}
		if _, suspected := found[account]; suspected || named(account) {
			found[account] = object
		}
		if object.Labels["app.kubernetes.io/name"] == "helm-deployer" {
			delete(found, account)
		}
	}
	return found
}

// judgeAccounts dooms the accounts that nothing else needs.
func (i *Inventory) judgeAccounts(ctx context.Context, client *kube.Client, scope Scope, suspects map[types.NamespacedName]*metav1.PartialObjectMetadata) ([]Part, error) {
	var parts []Part
	byName := func(a, b types.NamespacedName) int { return strings.Compare(a.String(), b.String()) }
	for _, account := range slices.SortedFunc(maps.Keys(suspects), byName) {
		reason, err := reasonToKeep(ctx, client, scope, account)
		if err != nil {
			return nil, err
		}
		i.doomed[account] = reason == ""
		if object := suspects[account]; object != nil {
			part := partOf("ServiceAccount", object)
			if part.Reason = reason; reason != "" {
				part.Action = Keep
			}
			parts = append(parts, part)
		}
	}
	return parts, nil
}

func reasonToKeep(ctx context.Context, client *kube.Client, scope Scope, account types.NamespacedName) (string, error) {
	if account.Name == "default" {
		return "it is the namespace's default account", nil
	}
	users, err := otherUsers(ctx, client, account)
	switch {
	case err != nil:
		return "", err
	case len(users) > 0:
		return "it is also used by " + report.Few(users), nil
	case !dedicatedName.MatchString(account.Name) && !slices.Contains(scope.Accounts, account.Name):
		return "its name does not mark it as Tiller's; if it is, pass --account " + account.Name, nil
	default:
		return "", nil
	}
}
