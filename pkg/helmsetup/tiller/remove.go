package tiller

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

const leaseName = "kubestead-remove-tiller"

// Options say which Tiller to remove.
type Options struct {
	Scope
	DryRun bool
	// Approve is shown the plan before the first write, and may refuse.
	Approve  func(context.Context, *Inventory) error
	Progress report.Progress
}

// Result is what Remove did, or in a dry run would do.
type Result struct {
	Changed bool `json:"changed"`
	*Inventory
}

// Remove takes Tiller's rights away and deletes it. Release records, workloads and other subjects of its bindings stay.
func Remove(ctx context.Context, client *kube.Client, options Options) (*Result, error) {
	leaseNamespace := cmp.Or(options.Namespace, metav1.NamespaceSystem)
	inventory, err := Find(ctx, client, options.Scope)
	if err != nil {
		return nil, client.ExplainRefusal(ctx, err, findRights(options.Namespace), kube.LockRights(leaseNamespace))
	}
	parts := inventory.Removable()
	result := &Result{Changed: len(parts) > 0, Inventory: inventory}
	if !result.Changed {
		return result, nil
	}
	if err := client.Require(ctx, removeRights(parts), kube.LockRights(leaseNamespace)); err != nil {
		return nil, err
	}
	if err := inventory.refuseLockout(ctx, client); err != nil {
		return nil, err
	}
	if options.DryRun {
		return result, nil
	}
	if err := options.Approve(ctx, inventory); err != nil {
		return nil, err
	}

	ctx, unlock, err := lock(ctx, client, leaseNamespace, options.Progress)
	if err != nil {
		return nil, err
	}
	defer unlock()
	for _, part := range parts {
		if err := inventory.remove(ctx, client, part); err != nil {
			return nil, fmt.Errorf("cannot %s %s: %w", part.Action, part.Title(), err)
		}
		options.Progress.Donef(part.Title(), "%s", map[Action]string{Delete: "deleted", Unbind: "no longer names Tiller's account"}[part.Action])
	}
	return result, verifyGone(ctx, client, options.Scope)
}

// lock moves to kube-system if Tiller's namespace is deleted: its bindings outlive it.
func lock(ctx context.Context, client *kube.Client, namespace string, progress report.Progress) (locked context.Context, unlock func(), err error) {
	const purpose = "helm-setup remove-tiller"
	locked, unlock, err = client.Lock(ctx, namespace, leaseName, purpose, progress)
	if apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return client.Lock(ctx, metav1.NamespaceSystem, leaseName, purpose, progress)
	}
	return locked, unlock, err
}

func findRights(namespace string) []kube.Right {
	rights := slices.Concat(kube.Rights("", "clusterrolebindings."+rbacv1.GroupName, "list"), kube.Rights("", "rolebindings."+rbacv1.GroupName, "list"))
	for _, resource := range []string{
		"deployments.apps", "statefulsets.apps", "daemonsets.apps", "cronjobs.batch", "pods", "services", "secrets", "configmaps", "serviceaccounts",
	} {
		rights = append(rights, kube.Rights(namespace, resource, "list")...)
	}
	return rights
}

func removeRights(parts []Part) (rights []kube.Right) {
	for _, part := range parts {
		verbs := []string{map[Action]string{Delete: "delete", Unbind: "patch"}[part.Action]}
		if part.Role != "" {
			verbs = append(verbs, "get")
		}
		rights = append(rights, kube.Rights(part.Namespace, resources[part.Kind].GroupResource().String(), verbs...)...)
	}
	return rights
}

// refuseLockout stops someone who works with Tiller's token from losing their rights halfway.
func (i *Inventory) refuseLockout(ctx context.Context, client *kube.Client) error {
	return kube.Retry(ctx, func() error {
		self, err := client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			return nil // Servers before 1.28 cannot say.
		} else if err != nil {
			return err
		}
		if account := accountOfUser(self.Status.UserInfo.Username); i.doomed[account] {
			return fmt.Errorf("this context signs in as Tiller's account %s, and would lock itself out: use another context", account)
		}
		return nil
	})
}

func (i *Inventory) remove(ctx context.Context, client *kube.Client, part Part) error {
	if part.Role == "" {
		return client.Remove(ctx, resources[part.Kind], part.object)
	}
	return kube.Retry(ctx, func() error {
		if err := i.unbind(ctx, client, part); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
}

// unbind works on the binding as it is now, so that a subject that was added since the plan keeps it.
func (i *Inventory) unbind(ctx context.Context, client *kube.Client, part Part) error {
	bindings := client.Dynamic.Resource(resources[part.Kind]).Namespace(part.Namespace)
	live, err := bindings.Get(ctx, part.Name, metav1.GetOptions{})
	if err != nil || live.GetUID() != part.object.GetUID() {
		return err
	}
	var current rbacv1.RoleBinding
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &current); err != nil {
		return err
	}
	others := binding{meta: &current.ObjectMeta, subjects: current.Subjects}.others(i.doomed)
	if len(others) == 0 {
		unchanged := &metav1.Preconditions{UID: &current.UID, ResourceVersion: &current.ResourceVersion}
		return bindings.Delete(ctx, part.Name, metav1.DeleteOptions{Preconditions: unchanged})
	}
	patch, err := json.Marshal(kube.Fields{"metadata": kube.Fields{"resourceVersion": current.ResourceVersion}, "subjects": others})
	if err == nil {
		_, err = bindings.Patch(ctx, part.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

func verifyGone(ctx context.Context, client *kube.Client, scope Scope) error {
	after, err := Find(ctx, client, scope)
	if err != nil {
		return err
	}
	if left := after.Removable(); len(left) > 0 {
		return fmt.Errorf("%s is still there: a finalizer holds it, or something such as a GitOps controller has put it back. Deal with that, then run this again", left[0].Title())
	}
	return nil
}
