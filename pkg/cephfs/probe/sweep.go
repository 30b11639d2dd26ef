package probe

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubestead/kubestead/pkg/kube"
)

// sweep removes every object of the Session's purpose, and waits until they are gone.
func (s *Session) sweep(ctx context.Context) error {
	core := s.client.CoreV1()
	watcher := kube.NewWatcher(ctx)
	defer watcher.Stop()
	// Fresh views, because the Session's may lag behind its last write, or have ended with its context.
	pods := kube.Watch(watcher, core.Pods(s.namespace), kube.Query[*corev1.Pod]{Labels: s.selector()})
	claims := kube.Watch(watcher, core.PersistentVolumeClaims(s.namespace), kube.Query[*corev1.PersistentVolumeClaim]{Labels: s.selector()})
	volumes := kube.Watch(watcher, core.PersistentVolumes(), kube.Query[*corev1.PersistentVolume]{GroupBy: func(volume *corev1.PersistentVolume) []string {
		if claim := volume.Spec.ClaimRef; claim != nil && claim.Namespace == s.namespace {
			return []string{volume.Labels[Label]}
		}
		return nil
	}})
	secrets, err := kube.List(ctx, core.Secrets(s.namespace), kube.Query[*corev1.Secret]{Labels: s.selector()})
	if err = errors.Join(err, watcher.Sync(ctx)); err != nil {
		return err
	}

	var made []string
	var errs []error
	for _, pod := range pods.List() {
		errs = append(errs, kube.Delete(ctx, core.Pods(s.namespace).Delete, pod))
	}
	for _, claim := range claims.List() {
		// Only the provisioner names a volume after the claim's UID, so this one holds nothing but the probe's file.
		volume, found := volumes.Get("", "pvc-"+string(claim.UID))
		if found {
			made = append(made, volume.Name)
		}
		if found && volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
			patch := kube.Fields{"spec": kube.Fields{"persistentVolumeReclaimPolicy": corev1.PersistentVolumeReclaimDelete}}
			if _, err := kube.Patch(ctx, core.PersistentVolumes().Patch, volume.Name, patch); err != nil && !apierrors.IsNotFound(err) {
				return err
			}
		}
		errs = append(errs, kube.Delete(ctx, core.PersistentVolumeClaims(s.namespace).Delete, claim))
	}
	for _, volume := range volumes.Group(s.purpose) {
		errs = append(errs, kube.Delete(ctx, core.PersistentVolumes().Delete, volume))
	}
	for _, secret := range secrets {
		errs = append(errs, kube.Delete(ctx, core.Secrets(s.namespace).Delete, secret))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return watcher.Until(ctx, func() (bool, error) {
		made = slices.DeleteFunc(made, func(name string) bool {
			_, found := volumes.Get("", name)
			return !found
		})
		return pods.Len()+claims.Len()+len(volumes.Group(s.purpose))+len(made) == 0, nil
	})
}
