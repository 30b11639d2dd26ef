package migrate

import (
	"fmt"
	"slices"

	"k8s.io/client-go/tools/cache"

	"github.com/kubestead/kubestead/pkg/report"
)

// guardOwnership fails if the kubelet would change the group and mode of a claim's files, which the in-tree type never did.
func (c *cluster) guardOwnership(claim cache.ObjectName, readOnly bool) error {
	if c.AllowOwnershipChange || readOnly || !c.driver.AppliesFSGroup {
		return nil
	}
	candidates := slices.Clone(c.sourcesIn[claim.Namespace])
	// Admission can give a pod an fsGroup that its template lacks.
	for _, pod := range c.Users(claim) {
		owner := *c.workloads.OwnerOf(pod)
		owner.Pod = pod.Spec
		candidates = append(candidates, &owner)
	}
	var setters []string
	for _, candidate := range candidates {
		if group := candidate.Pod.SecurityContext.FSGroup; group != nil && candidate.Writes(claim.Name) {
			setters = append(setters, fmt.Sprintf("%s sets fsGroup %d", candidate, *group))
		}
	}
	if slices.Sort(setters); len(setters) == 0 {
		return nil
	}
	return fmt.Errorf("%s, so the next mount would change the group and mode of every file. Remove the fsGroup, run `kubectl cephfs upgrade --set fsGroupPolicy=None`, or consent with --allow-ownership-change",
		report.Few(slices.Compact(setters)))
}
