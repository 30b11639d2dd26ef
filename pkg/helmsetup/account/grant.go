package account

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubestead/kubestead/charts"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

// Approve is shown the changes before anything is removed, and may refuse.
type Approve func(ctx context.Context, changes []release.Change) error

// GrantOptions are the whole of a grant: nothing is carried over from an earlier one.
type GrantOptions struct {
	Name, Namespace string
	// Namespaces and Role, if set, override the values.
	Namespaces   []string
	Role         string
	ClusterAdmin bool
	Values       release.Values
	// Kubeconfig, if set, is the file that gets a token of that Lifetime.
	Kubeconfig string
	Lifetime   time.Duration

	DryRun   bool
	Approve  Approve
	Progress report.Progress
}

// Granted is what Grant did, or in a dry run would do.
type Granted struct {
	// Changed covers the kubeconfig as well as the release.
	Changed bool `json:"changed"`
	release.Outcome
	Account    Account         `json:"account"`
	Kubeconfig *Kubeconfig     `json:"kubeconfig,omitempty"`
	Findings   report.Findings `json:"findings"`
}

// Grant gives an account exactly the rights asked for, and returns once the API server enforces them.
func Grant(ctx context.Context, client *kube.Client, options GrantOptions) (*Granted, error) {
	spec, account, err := options.spec()
	if err != nil {
		return nil, err
	}
	proofs, err := proofsOf(account, spec.Values)
	if err != nil {
		return nil, err
	}
	spec.Rights = reviewRights(account)
	var file *credentialFile
	if options.Kubeconfig != "" {
		if file, err = openCredentialFile(client, account, options.Kubeconfig, options.Lifetime); err != nil {
			return nil, err
		}
		spec.Rights = append(spec.Rights, kube.Rights(account.Namespace, "serviceaccounts/token", "create")...)
	}
	if spec.Outside, err = missingNamespaces(ctx, client, account); err != nil {
		return nil, err
	}
	manager, err := release.Open(ctx, client, account.Namespace, account.release(), options.Progress)
	if err != nil {
		return nil, err
	}
	plan, err := manager.Plan(ctx, spec)
	if errors.As(err, new(*release.UnownedError)) {
		return nil, fmt.Errorf("%w: choose another name, or delete that object first", err)
	} else if err != nil {
		return nil, err
	}

	if !options.DryRun {
		if slices.ContainsFunc(plan.Changes, mayTakeRights) {
			if err := options.Approve(ctx, plan.Changes); err != nil {
				return nil, err
			}
		}
		verify := func(ctx context.Context) error { return awaitRights(ctx, client, account, proofs, options.Progress) }
		if err := plan.Apply(ctx, release.ApplyOptions{Purpose: "helm-setup grant", Verify: verify}); err != nil {
			return nil, err
		}
	}
	granted := &Granted{Changed: plan.Changed, Outcome: plan.Outcome, Account: account, Findings: Review([]Account{account}).Sorted()}
	if file != nil {
		if granted.Kubeconfig, err = file.refresh(ctx, options.DryRun); err != nil {
			return nil, fmt.Errorf("account %s has its rights, but %s was not written: %w", account, options.Kubeconfig, err)
		}
		granted.Changed = granted.Changed || granted.Kubeconfig.Changed
	}
	return granted, nil
}

func mayTakeRights(change release.Change) bool {
	return change.Action == release.Delete || change.Action == release.Update && change.Kind == "Role"
}

// spec returns the release, and the account as the rendered chart defines it.
func (o GrantOptions) spec() (release.Spec, Account, error) {
	account := Account{Name: o.Name, Namespace: o.Namespace}
	flags, err := release.ValuesOf(struct {
		Name         string   `json:"name"`
		Namespaces   []string `json:"namespaces,omitempty"`
		Role         string   `json:"role,omitempty"`
		ClusterAdmin bool     `json:"clusterAdmin,omitempty"`
	}{o.Name, o.Namespaces, o.Role, o.ClusterAdmin})
	if err != nil {
		return release.Spec{}, account, err
	}
	spec := release.Spec{Chart: charts.HelmDeployer(), Values: release.Merge(o.Values, flags)}
	objects, err := release.Render(spec, release.Target{Name: account.release(), Namespace: account.Namespace})
	if err != nil {
		return spec, account, err
	}
	for _, object := range objects {
		var binding rbacv1.RoleBinding
		if err := object.Decode(&binding); err != nil {
			return spec, account, err
		}
		account.note(binding.Namespace, binding.RoleRef, binding.Subjects)
	}
	if account.ClusterAdmin && !o.ClusterAdmin {
		return spec, account, errors.New("the values set clusterAdmin, which is granted only with --cluster-admin")
	}
	return spec, account, nil
}
