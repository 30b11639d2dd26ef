// Package account grants, lists and revokes service accounts that run Helm.
package account

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubestead/kubestead/pkg/kube"
)

const (
	// Selector matches every object of the helm-deployer chart.
	Selector = "app.kubernetes.io/name=helm-deployer"

	releasePrefix = "helm-deployer-"
	// maxName is what Helm's limit on a release's name leaves.
	maxName = 53 - len(releasePrefix)
)

// Account is a deploy account and its reach.
type Account struct {
	Name         string `json:"name"`
	Namespace    string `json:"namespace"`
	ClusterAdmin bool   `json:"clusterAdmin"`
	// Role is what the account holds in each of Namespaces.
	Role       string   `json:"role,omitempty"`
	Namespaces []string `json:"namespaces,omitempty"`
}

// CheckName refuses a name that cannot be a deploy account's.
func CheckName(name string) error {
	if len(name) > maxName || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("%q cannot name an account: use at most %d lower-case letters, digits, dashes and dots", name, maxName)
	}
	return nil
}

func (a Account) String() string { return a.Namespace + "/" + a.Name }

// Reach says what the account may do, such as "admin in shop, blog".
func (a Account) Reach() string {
	switch {
	case a.ClusterAdmin:
		return "cluster-admin"
	case len(a.Namespaces) == 0:
		return "nothing"
	default:
		return a.Role + " in " + strings.Join(a.Namespaces, ", ")
	}
}

func (a Account) release() string { return releasePrefix + a.Name }
func (a Account) user() string    { return "system:serviceaccount:" + a.Namespace + ":" + a.Name }

// note adds a binding to the reach, if it is for this account. A ClusterRoleBinding has no namespace.
func (a *Account) note(namespace string, role rbacv1.RoleRef, subjects []rbacv1.Subject) {
	bound := slices.Contains(subjects, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: a.Namespace, Name: a.Name})
	switch {
	case !bound || role.Kind != "ClusterRole":
	case namespace == "":
		a.ClusterAdmin = true
	case !slices.Contains(a.Namespaces, namespace):
		a.Role, a.Namespaces = role.Name, append(a.Namespaces, namespace)
	}
}

// List returns the deploy accounts that live in a namespace, or for "" in any, as their live bindings define them.
func List(ctx context.Context, client *kube.Client, namespace string) ([]Account, error) {
	var (
		serviceAccounts []*corev1.ServiceAccount
		bindings        []*rbacv1.RoleBinding
		clusterBindings []*rbacv1.ClusterRoleBinding
		reading         errgroup.Group
	)
	reading.Go(func() (err error) {
		serviceAccounts, err = kube.List(ctx, client.CoreV1().ServiceAccounts(namespace), kube.Query[*corev1.ServiceAccount]{Labels: Selector})
		return err
	})
	reading.Go(func() (err error) {
		bindings, err = kube.List(ctx, client.RbacV1().RoleBindings(""), kube.Query[*rbacv1.RoleBinding]{Labels: Selector})
		return err
	})
	reading.Go(func() (err error) {
		clusterBindings, err = kube.List(ctx, client.RbacV1().ClusterRoleBindings(), kube.Query[*rbacv1.ClusterRoleBinding]{Labels: Selector})
		return err
	})
	if err := reading.Wait(); err != nil {
		return nil, err
	}

	accounts := make([]Account, len(serviceAccounts))
	byName := map[string]*Account{}
	for i, serviceAccount := range serviceAccounts {
		accounts[i] = Account{Name: serviceAccount.Name, Namespace: serviceAccount.Namespace}
		byName[accounts[i].String()] = &accounts[i]
	}
	note := func(namespace string, role rbacv1.RoleRef, subjects []rbacv1.Subject) {
		for _, subject := range subjects {
			if account := byName[subject.Namespace+"/"+subject.Name]; account != nil {
				account.note(namespace, role, subjects)
			}
		}
	}
	for _, binding := range bindings {
		note(binding.Namespace, binding.RoleRef, binding.Subjects)
	}
	for _, binding := range clusterBindings {
		note("", binding.RoleRef, binding.Subjects)
	}
	slices.SortFunc(accounts, func(a, b Account) int { return cmp.Compare(a.String(), b.String()) })
	return accounts, nil
}
