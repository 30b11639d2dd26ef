package kube

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CurrentRevision returns the hash that pods of the DaemonSet's newest recorded template carry, or "" if none is recorded.
// That is the template in hand once the DaemonSet's observedGeneration has caught up.
func (c *Client) CurrentRevision(ctx context.Context, daemonSet *appsv1.DaemonSet) (string, error) {
	revisions, err := List(ctx, c.AppsV1().ControllerRevisions(daemonSet.Namespace),
		Query[*appsv1.ControllerRevision]{Labels: metav1.FormatLabelSelector(daemonSet.Spec.Selector)})
	if err != nil {
		return "", fmt.Errorf("cannot read the revisions of DaemonSet %s: %w", daemonSet.Name, err)
	}
	newest := &appsv1.ControllerRevision{}
	for _, revision := range revisions {
		if metav1.IsControlledBy(revision, daemonSet) && revision.Revision > newest.Revision {
			newest = revision
		}
	}
	return newest.Labels[appsv1.DefaultDaemonSetUniqueLabelKey], nil
}

// AwaitRevision returns the CurrentRevision of a DaemonSet once its controller has seen the present template.
func (c *Client) AwaitRevision(ctx context.Context, namespace, name string) (string, error) {
	set, err := Await(ctx, c.AppsV1().DaemonSets(namespace), name, func(set *appsv1.DaemonSet) (bool, error) {
		if set == nil {
			return false, fmt.Errorf("DaemonSet %s has been deleted", name)
		}
		return set.Status.ObservedGeneration >= set.Generation, nil
	})
	if err != nil {
		return "", err
	}
	return c.CurrentRevision(ctx, set)
}

// PodRevision returns the hash of the template that a DaemonSet's pod was made from.
func PodRevision(pod *corev1.Pod) string { return pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] }
