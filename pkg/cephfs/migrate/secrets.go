package migrate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/kube"
)

func (c *cluster) isStored(secret *corev1.Secret) bool {
	stored := c.secrets[secret.Name]
	return stored != nil && maps.EqualFunc(stored.Data, secret.Data, slices.Equal)
}

func (c *cluster) storeSecret(ctx context.Context, secret *corev1.Secret) (err error) {
	secrets := c.client.CoreV1().Secrets(c.Namespace)
	if c.secrets[secret.Name] == nil {
		err = kube.Create(ctx, secrets.Create, secret)
	} else if !c.isStored(secret) {
		_, err = kube.Patch(ctx, secrets.Patch, secret.Name, kube.Fields{"data": secret.Data})
	}
	if err != nil {
		return fmt.Errorf("cannot store Secret %s/%s: %w", secret.Namespace, secret.Name, err)
	}
	return nil
}

// unusedSecrets returns those of the names that no volume refers to, unless it is about to go.
func (c *cluster) unusedSecrets(names []string, volumes []*corev1.PersistentVolume) []string {
	needed := driver.SecretsOf(slices.DeleteFunc(volumes, func(volume *corev1.PersistentVolume) bool {
		return volume.DeletionTimestamp != nil && volume.Status.Phase != corev1.VolumeBound
	}))
	return slices.DeleteFunc(names, func(name string) bool { return needed[corev1.SecretReference{Namespace: c.Namespace, Name: name}] })
}

// removeUnusedSecrets tidies up after a rollback or a failed trial mount. It reads afresh, since a view may lag behind a new volume.
func (c *cluster) removeUnusedSecrets(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	volumes, err := kube.List(ctx, c.client.CoreV1().PersistentVolumes(), kube.Query[*corev1.PersistentVolume]{})
	if err != nil {
		return err
	}
	return kube.Each(ctx, c.unusedSecrets(names, volumes), func(ctx context.Context, name string) error {
		return kube.Delete(ctx, c.client.CoreV1().Secrets(c.Namespace).Delete, &metav1.ObjectMeta{Name: name})
	})
}
