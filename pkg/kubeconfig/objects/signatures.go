package objects

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/kube"
)

// signatures sums up what vouches for cluster-info to nodes that join with a token, and is "" if nothing does.
func signatures(clusterInfo *corev1.ConfigMap) string {
	var all []string
	for key, signature := range clusterInfo.Data {
		if strings.HasPrefix(key, "jws-kubeconfig-") {
			all = append(all, signature)
		}
	}
	if all == nil {
		return ""
	}
	slices.Sort(all)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(all, " "))))
}

// awaitSignatures waits for the controller-manager, which replaces all signatures in one write.
func (m *Move) awaitSignatures(ctx context.Context, holder holder, outdated string) error {
	if outdated == "" {
		return nil
	}
	m.Progress.Startf(holder.String(), "waiting for new signatures")
	waiting, cancel := context.WithTimeoutCause(ctx, m.Patience,
		errors.New("nothing has signed it again, so joins by token fail: check that the controller-manager runs its bootstrapsigner, then run this again"))
	defer cancel()
	_, err := kube.Await(waiting, m.client.CoreV1().ConfigMaps(holder.namespace), holder.name, func(latest *corev1.ConfigMap) (bool, error) {
		return latest != nil && signatures(latest) != outdated, nil
	})
	if err != nil {
		return cmp.Or(context.Cause(waiting), err)
	}
	return nil
}
