package tiller

import (
	"cmp"
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// binding is a RoleBinding or a ClusterRoleBinding.
type binding struct {
	kind     string
	meta     *metav1.ObjectMeta
	role     string
	subjects []rbacv1.Subject
}

func listBindings(ctx context.Context, client *kube.Client) ([]binding, error) {
	clusterWide, clusterErr := kube.List(ctx, client.RbacV1().ClusterRoleBindings(), kube.Query[*rbacv1.ClusterRoleBinding]{})
	namespaced, err := kube.List(ctx, client.RbacV1().RoleBindings(metav1.NamespaceAll), kube.Query[*rbacv1.RoleBinding]{})
	var bindings []binding
	for _, object := range clusterWide {
		bindings = append(bindings, binding{"ClusterRoleBinding", &object.ObjectMeta, object.RoleRef.Name, object.Subjects})
	}
	for _, object := range namespaced {
		bindings = append(bindings, binding{"RoleBinding", &object.ObjectMeta, object.RoleRef.Name, object.Subjects})
	}
	return bindings, cmp.Or(clusterErr, err)
}

// accountOf returns the service account that a subject stands for, in either of its spellings, or the zero value.
func (b binding) accountOf(subject rbacv1.Subject) types.NamespacedName {
	switch subject.Kind {
	case rbacv1.ServiceAccountKind:
		return types.NamespacedName{Namespace: cmp.Or(subject.Namespace, b.meta.Namespace), Name: subject.Name}
	case rbacv1.UserKind:
		return accountOfUser(subject.Name)
	default:
		return types.NamespacedName{}
	}
}

func accountOfUser(user string) (account types.NamespacedName) {
	if rest, isAccount := strings.CutPrefix(user, "system:serviceaccount:"); isAccount {
		account.Namespace, account.Name, _ = strings.Cut(rest, ":")
	}
	return account
}

func (b binding) others(doomed map[types.NamespacedName]bool) []rbacv1.Subject {
	return slices.DeleteFunc(slices.Clone(b.subjects), func(subject rbacv1.Subject) bool { return doomed[b.accountOf(subject)] })
}

// without says what must happen to the binding for those accounts to lose it.
func (b binding) without(doomed map[types.NamespacedName]bool) (part Part, affected bool) {
	others := b.others(doomed)
	part = partOf(b.kind, b.meta)
	if part.Role = b.role; len(others) > 0 {
		part.Action, part.Reason = Unbind, "it stays for "+report.Count(len(others), "other subject")
	}
	return part, len(others) < len(b.subjects)
}
