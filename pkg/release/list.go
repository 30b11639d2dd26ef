package release

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
)

// Summary is what the labels of a release's newest record say.
type Summary struct {
	Name      string    `json:"name"`
	Namespace string    `json:"namespace"`
	Revision  int       `json:"revision"`
	Status    Status    `json:"status"`
	Since     time.Time `json:"since"`
	// Record names the Secret.
	Record string `json:"record"`
	// LastGood is the newest revision that was ever deployed, or 0.
	LastGood int `json:"lastGood,omitempty"`
}

// List returns every release of a namespace, or for "" of the cluster, without reading the records' content.
func List(ctx context.Context, client *kube.Client, namespace string) ([]Summary, error) {
	secrets := client.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(namespace)
	records, err := kube.List(ctx, secrets, kube.Query[*metav1.PartialObjectMetadata]{Labels: "owner=helm"})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(records, func(a, b *metav1.PartialObjectMetadata) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Labels["name"], b.Labels["name"]), cmp.Compare(revisionNumber(a), revisionNumber(b)))
	})
	var summaries []Summary
	for _, stored := range records {
		summary := Summary{
			Name: stored.Labels["name"], Namespace: stored.Namespace, Revision: revisionNumber(stored),
			Status: Status(stored.Labels["status"]), Since: stored.CreationTimestamp.Time, Record: stored.Name,
		}
		// An uninstall marks a record that may be old.
		if marked, err := strconv.ParseInt(stored.Labels["modifiedAt"], 10, 64); err == nil && summary.Status == Uninstalling {
			summary.Since = time.Unix(marked, 0)
		}
		if last := len(summaries) - 1; last >= 0 && summaries[last].Name == summary.Name && summaries[last].Namespace == summary.Namespace {
			summary.LastGood, summaries = summaries[last].LastGood, summaries[:last]
		}
		if summary.Status == Deployed || summary.Status == Superseded {
			summary.LastGood = summary.Revision
		}
		summaries = append(summaries, summary)
	}
	return summaries, nil
}
