package account

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

// RevokeOptions name the account to remove.
type RevokeOptions struct {
	Name, Namespace string

	DryRun   bool
	Approve  Approve
	Progress report.Progress
}

// Revoke deletes an account and its bindings, which ends its tokens. What it has deployed stays.
func Revoke(ctx context.Context, client *kube.Client, options RevokeOptions) (*release.Outcome, error) {
	account := Account{Name: options.Name, Namespace: options.Namespace}
	manager, err := release.Open(ctx, client, account.Namespace, account.release(), options.Progress)
	if err != nil {
		return nil, err
	}
	removal, err := manager.PlanRemoval(ctx, kube.Rights(account.Namespace, "serviceaccounts", "list")...)
	if err != nil {
		return nil, err
	}
	if removal.Changed {
		if options.DryRun {
			return &removal.Outcome, nil
		}
		if err := options.Approve(ctx, removal.Changes); err != nil {
			return nil, err
		}
		if err := removal.Apply(ctx, "helm-setup revoke"); err != nil {
			return nil, err
		}
	} else {
		warnOfNamesakes(ctx, client, account, options.Progress)
	}
	return &removal.Outcome, checkGone(ctx, client, account)
}

// checkGone keeps "revoked" and "nothing to do" from being said of an account that still works.
func checkGone(ctx context.Context, client *kube.Client, account Account) error {
	remaining, err := kube.List(ctx, client.CoreV1().ServiceAccounts(account.Namespace), account.query())
	if err != nil {
		return fmt.Errorf("cannot check that account %s is gone: %w", account, err)
	}
	if len(remaining) > 0 {
		remove := "kubectl delete serviceaccount " + account.Name
		if owner := remaining[0].Labels["app.kubernetes.io/instance"]; owner != "" && owner != account.release() {
			remove = "helm uninstall " + owner
		}
		return fmt.Errorf("account %s still exists, outside release %s. Remove it with: %s -n %s", account, account.release(), remove, account.Namespace)
	}
	return nil
}

// warnOfNamesakes catches a forgotten -n. Only a hint is lost if other namespaces cannot be read.
func warnOfNamesakes(ctx context.Context, client *kube.Client, account Account, progress report.Progress) {
	namesakes, _ := kube.List(ctx, client.CoreV1().ServiceAccounts(metav1.NamespaceAll), account.query())
	for _, namesake := range namesakes {
		if namesake.Namespace != account.Namespace {
			progress.Warnf("account %s/%s is not affected: to revoke that one, pass -n %[1]s", namesake.Namespace, namesake.Name)
		}
	}
}

func (a Account) query() kube.Query[*corev1.ServiceAccount] {
	query := kube.Named[*corev1.ServiceAccount](a.Name)
	query.Labels = Selector
	return query
}
