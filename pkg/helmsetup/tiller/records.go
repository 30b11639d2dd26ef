package tiller

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/kubestead/kubestead/pkg/kube"
)

// Release is the newest record of a Helm 2 release.
type Release struct {
	Name     string `json:"name"`
	Revision int    `json:"revision"`
	Status   string `json:"status"`
	// TillerNamespace is where the records lie, which says nothing about where the workloads run.
	TillerNamespace string `json:"tillerNamespace"`
	// Storage is ConfigMap or Secret.
	Storage string `json:"storage"`
}

// listReleases reads only the records' labels.
func listReleases(ctx context.Context, client *kube.Client, namespace string) ([]Release, error) {
	releases := []Release{}
	for _, kind := range []string{"ConfigMap", "Secret"} {
		records, err := listMetadata(ctx, client, kind, namespace, "OWNER=TILLER")
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			revision, _ := strconv.Atoi(record.Labels["VERSION"])
			releases = append(releases, Release{
				Name: record.Labels["NAME"], Revision: revision, Status: record.Labels["STATUS"], TillerNamespace: record.Namespace, Storage: kind,
			})
		}
	}
	byRelease := func(a, b Release) int {
		return cmp.Or(cmp.Compare(a.TillerNamespace, b.TillerNamespace), cmp.Compare(a.Name, b.Name))
	}
	slices.SortFunc(releases, func(a, b Release) int { return cmp.Or(byRelease(a, b), cmp.Compare(b.Revision, a.Revision)) })
	return slices.CompactFunc(releases, func(a, b Release) bool { return byRelease(a, b) == 0 }), nil
}
