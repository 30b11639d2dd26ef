package migrate

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubestead/kubestead/pkg/kube"
)

// policyAnnotation tells the admin what a volume's reclaim policy was before it was set to Retain.
const policyAnnotation = "kubestead.io/previous-reclaim-policy"

// retain is the first write: with any other policy, losing the claim makes the provisioner purge the directory.
func (c *cluster) retain(ctx context.Context, volumes []*corev1.PersistentVolume) error {
	return kube.Each(ctx, volumes, func(ctx context.Context, volume *corev1.PersistentVolume) error {
		stored, err := kube.Patch(ctx, c.client.CoreV1().PersistentVolumes().Patch, volume.Name, kube.Fields{
			"metadata": kube.Fields{"annotations": kube.Fields{policyAnnotation: volume.Spec.PersistentVolumeReclaimPolicy}},
			"spec":     kube.Fields{"persistentVolumeReclaimPolicy": corev1.PersistentVolumeReclaimRetain},
		})
		if apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("cannot set Retain on volume %s, so no claim was touched: %w", volume.Name, err)
		}
		return requireRetained(stored)
	})
}

func requireRetained(volume *corev1.PersistentVolume) error {
	if policy := volume.Spec.PersistentVolumeReclaimPolicy; policy != corev1.PersistentVolumeReclaimRetain {
		return fmt.Errorf("something has set the reclaim policy of volume %s back to %s, perhaps a webhook or GitOps: stop that first", volume.Name, policy)
	}
	return nil
}
