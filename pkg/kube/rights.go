package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Concurrency bounds the requests that one step has in flight.
const Concurrency = 32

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

var errLacksRights = errors.New("this account lacks rights that the command needs")

// LacksRights reports whether the server refused a request, or Require did. The caller may know of more that is missing.
func LacksRights(err error) bool { return apierrors.IsForbidden(err) || errors.Is(err, errLacksRights) }

// Require fails with every right that the account lacks, so that a command can stop before its first write.
func (c *Client) Require(ctx context.Context, needs ...[]Right) error {
	// One question settles it for an administrator.
	if allowed, err := c.IsAdministrator(ctx); allowed || err != nil {
		return err
	}
	rights := slices.Concat(needs...)
	slices.SortFunc(rights, func(a, b Right) int { return strings.Compare(a.String(), b.String()) })
	rights = slices.Compact(rights)

	missing := make([]string, len(rights))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Concurrency)
	for i, right := range rights {
		group.Go(func() error {
			allowed, err := c.allowed(ctx, right)
			if !allowed {
				missing[i] = "  " + right.String() + "\n"
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if list := strings.Join(missing, ""); list != "" {
		return fmt.Errorf("%w:\n%sAsk a cluster admin to grant them, or use another context", errLacksRights, list)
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
