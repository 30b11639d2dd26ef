package account

import (
	"context"
	"fmt"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

// askAgain paces the questions to the authorizer, whose cache cannot be watched.
var askAgain = wait.Backoff{Duration: 10 * time.Millisecond, Factor: 2, Cap: time.Second, Steps: 10}

// reviewRights are what asking about the account's rights needs.
func reviewRights(account Account) (rights []kube.Right) {
	if account.ClusterAdmin {
		return kube.Rights("", "subjectaccessreviews.authorization.k8s.io", "create")
	}
	for _, namespace := range account.Namespaces {
		rights = append(rights, kube.Rights(namespace, "localsubjectaccessreviews.authorization.k8s.io", "create")...)
	}
	return rights
}

// proof is something that an account may do once a grant is in force.
type proof struct {
	kube.Right
	// name is set for a rule that covers only some objects.
	name string
}

// proofsOf samples each binding and each extra rule: the authorizer learns of every binding and Role by itself.
func proofsOf(account Account, values release.Values) (proofs []proof, err error) {
	if account.ClusterAdmin {
		return []proof{{Right: kube.Right{Verb: "*", Group: "*", Resource: "*"}}}, nil
	}
	var extra struct {
		Rules []rbacv1.PolicyRule `json:"extraRules"`
	}
	if err := values.Decode(&extra); err != nil {
		return nil, err
	}
	for i, namespace := range account.Namespaces {
		proofs = append(proofs, proof{Right: kube.Right{Verb: "create", Resource: "secrets", Namespace: namespace}})
		if i == 0 { // The role is the same everywhere.
			proofs = append(proofs, proof{Right: kube.Right{Verb: "list", Resource: "secrets", Namespace: namespace}})
		}
		for _, rule := range extra.Rules {
			resource, subresource, _ := strings.Cut(last(rule.Resources), "/")
			right := kube.Right{Verb: last(rule.Verbs), Group: last(rule.APIGroups), Resource: resource, Subresource: subresource, Namespace: namespace}
			proofs = append(proofs, proof{Right: right, name: last(rule.ResourceNames)})
		}
	}
	return proofs, nil
}

// last picks the word that an edit has most likely added.
func last(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}

// awaitRights asks the API server until it allows the account each of the proofs.
func awaitRights(ctx context.Context, client *kube.Client, account Account, proofs []proof, progress report.Progress) error {
	if err := kube.Each(ctx, proofs, func(ctx context.Context, right proof) error {
		err := askAgain.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
			return allowed(ctx, client, account, right)
		})
		if err != nil {
			return fmt.Errorf("the API server has not confirmed that account %s may %s: %w", account, right, err)
		}
		return nil
	}); err != nil {
		return err
	}
	progress.Donef("account "+account.String(), "the API server confirms its rights")
	return nil
}

func allowed(ctx context.Context, client *kube.Client, account Account, right proof) (allowed bool, err error) {
	question := authorizationv1.SubjectAccessReviewSpec{
		User: account.user(),
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: right.Verb, Group: right.Group, Resource: right.Resource, Subresource: right.Subresource, Name: right.name, Namespace: right.Namespace,
		},
	}
	reviews := client.AuthorizationV1()
	err = kube.Retry(ctx, func() error {
		if right.Namespace == "" {
			answer, err := reviews.SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: question}, metav1.CreateOptions{})
			allowed = err == nil && answer.Status.Allowed
			return err
		}
		// A namespace's own admin may ask this form of the question.
		local := &authorizationv1.LocalSubjectAccessReview{ObjectMeta: metav1.ObjectMeta{Namespace: right.Namespace}, Spec: question}
		answer, err := reviews.LocalSubjectAccessReviews(right.Namespace).Create(ctx, local, metav1.CreateOptions{})
		allowed = err == nil && answer.Status.Allowed
		return err
	})
	return allowed, err
}
