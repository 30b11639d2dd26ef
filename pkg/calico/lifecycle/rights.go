package lifecycle

import (
	"context"
	"slices"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
)

// readRights are what the commands need in order to plan.
func readRights(namespace string) []kube.Right {
	rights := slices.Concat(
		release.Rights(namespace),
		kube.Rights("", "nodes", "list"),
		kube.Rights("", "pods", "list"),
		kube.Rights("", "daemonsets.apps", "list"),
		kube.Rights("", "customresourcedefinitions.apiextensions.k8s.io", "get", "list"),
		kube.Rights("", "ippools.crd.projectcalico.org", "list"),
		kube.Rights("", "clusterroles.rbac.authorization.k8s.io", "get"),
		kube.Rights("", "clusterrolebindings.rbac.authorization.k8s.io", "get"),
	)
	for _, resource := range []string{"configmaps", "serviceaccounts", "services", "daemonsets.apps", "deployments.apps", "poddisruptionbudgets.policy"} {
		rights = append(rights, kube.Rights(namespace, resource, "get")...)
	}
	return rights
}

func (s *site) explain(ctx context.Context, err error) error {
	return s.client.ExplainRefusal(ctx, err, readRights(s.Namespace))
}
