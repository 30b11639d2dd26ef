package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Right is one thing that an account may be allowed to do. An empty Namespace means the whole cluster.
type Right struct{ Verb, Group, Resource, Subresource, Namespace string }

// Rights lists verbs on a resource written as kubectl does: "pods", "pods/log" or "daemonsets.apps".
func Rights(namespace, resource string, verbs ...string) []Right {
	resource, subresource, _ := strings.Cut(resource, "/")
	resource, group, _ := strings.Cut(resource, ".")
	rights := make([]Right, len(verbs))
	for i, verb := range verbs {
		rights[i] = Right{Verb: verb, Group: group, Resource: resource, Subresource: subresource, Namespace: namespace}
	}
	return rights
}

func (r Right) String() string {
	text := r.Verb + " " + strings.TrimSuffix(r.Resource+"."+r.Group, ".")
	if r.Subresource != "" {
		text += "/" + r.Subresource
	}
	if r.Namespace != "" {
		text += " in namespace " + r.Namespace
	}
	return text
}

// missingRights is the error of Require.
type missingRights []Right

func (m missingRights) Error() string {
	var list strings.Builder
	for _, right := range m {
		fmt.Fprintf(&list, "  %s\n", right)
	}
	return "this account lacks rights that the command needs:\n" + list.String() + "Ask a cluster admin to grant them, or use another context"
}

// ExplainRefusal turns the server's refusal of one request into the list of all that is missing of the needs.
// It adds to the list that Require gave, and returns any other error as it is.
func (c *Client) ExplainRefusal(ctx context.Context, err error, needs ...[]Right) error {
	var known missingRights
	if !errors.As(err, &known) && !apierrors.IsForbidden(err) {
		return err
	}
	return cmp.Or(c.Require(ctx, known, slices.Concat(needs...)), err)
}

// Require fails with every right that the account lacks, so that a command can stop before its first write.
func (c *Client) Require(ctx context.Context, needs ...[]Right) error {
	// One question settles it for an administrator.
	if allowed, err := c.IsAdministrator(ctx); allowed || err != nil {
		return err
	}
	rights := slices.Concat(needs...)
	slices.SortFunc(rights, func(a, b Right) int { return strings.Compare(a.String(), b.String()) })
	rights = slices.Compact(rights)

	allowed, err := Map(ctx, rights, c.allowed)
	if err != nil {
		return err
	}
	var missing missingRights
	for i, right := range rights {
		if !allowed[i] {
			missing = append(missing, right)
		}
	}
	if len(missing) > 0 {
		return missing
	}
	return nil
}

// IsAdministrator reports whether the account may do everything. A yes is remembered.
func (c *Client) IsAdministrator(ctx context.Context) (bool, error) {
	if c.administrator.Load() {
		return true, nil
	}
	allowed, err := c.allowed(ctx, Right{Verb: "*", Group: "*", Resource: "*"})
	c.administrator.Store(allowed)
	return allowed, err
}

func (c *Client) allowed(ctx context.Context, right Right) (allowed bool, err error) {
	question := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: right.Verb, Group: right.Group, Resource: right.Resource, Subresource: right.Subresource, Namespace: right.Namespace,
		},
	}}
	err = Retry(ctx, func() error {
		answer, err := c.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
		allowed = err == nil && answer.Status.Allowed
		return err
	})
	if err != nil {
		return false, fmt.Errorf("cannot check this account's rights: %w", err)
	}
	return allowed, nil
}
