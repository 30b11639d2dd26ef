package account

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubestead/kubestead/pkg/kube"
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

// awaitRights asks the API server until the account can store releases wherever it should.
func awaitRights(ctx context.Context, client *kube.Client, account Account, progress report.Progress) error {
	var needs []kube.Right
	if account.ClusterAdmin {
		needs = append(needs, kube.Right{Verb: "*", Group: "*", Resource: "*"})
	}
	for _, namespace := range account.Namespaces {
		needs = append(needs, kube.Rights(namespace, "secrets", "list", "create")...)
	}
	asking, ctx := errgroup.WithContext(ctx)
	asking.SetLimit(kube.Concurrency)
	for _, right := range needs {
		asking.Go(func() error {
			err := askAgain.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
				return allowed(ctx, client, account, right)
			})
			if err != nil {
				return fmt.Errorf("the API server has not confirmed that account %s may %s: %w", account, right, err)
			}
			return nil
		})
	}
	if err := asking.Wait(); err != nil {
		return err
	}
	progress.Donef("account "+account.String(), "the API server confirms its rights")
	return nil
}

func allowed(ctx context.Context, client *kube.Client, account Account, right kube.Right) (allowed bool, err error) {
	question := authorizationv1.SubjectAccessReviewSpec{
		User:               account.user(),
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: right.Verb, Group: right.Group, Resource: right.Resource, Namespace: right.Namespace},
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
