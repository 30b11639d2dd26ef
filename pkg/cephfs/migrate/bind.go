package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"github.com/kubestead/kubestead/pkg/kube"
)

func isQuotaFull(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}

// tryClaim has the server admit a claim without storing it. With replacing set, a claim of that name and size is about to go.
func (c *cluster) tryClaim(ctx context.Context, claim corev1.PersistentVolumeClaim, volume string, replacing bool) error {
	claim.Spec.VolumeName = volume
	err := kube.Retry(ctx, func() error {
		_, err := c.client.CoreV1().PersistentVolumeClaims(claim.Namespace).Create(ctx, &claim, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
	if err == nil || replacing && (apierrors.IsAlreadyExists(err) || isQuotaFull(err) && c.withinQuota(ctx, claim.Namespace)) {
		return nil
	}
	return fmt.Errorf("the cluster would refuse the new claim: %w", err)
}

// withinQuota tells a full quota, which the old claim makes room in, from an overdrawn one.
func (c *cluster) withinQuota(ctx context.Context, namespace string) bool {
	quotas, err := kube.List(ctx, c.client.CoreV1().ResourceQuotas(namespace), kube.Query[*corev1.ResourceQuota]{})
	for _, quota := range quotas {
		for name, hard := range quota.Status.Hard {
			ofClaims := strings.HasSuffix(string(name), "persistentvolumeclaims") || strings.HasSuffix(string(name), "requests.storage")
			if used := quota.Status.Used[name]; ofClaims && used.Cmp(hard) > 0 {
				return false
			}
		}
	}
	return err == nil
}

// reserve makes a volume wait for the next claim of that name, and returns once the binder has seen it.
// That also proves that the binder runs, before any claim is deleted.
func (c *cluster) reserve(ctx context.Context, name string, claim cache.ObjectName) error {
	var volume *corev1.PersistentVolume
	if err := c.watcher.Until(ctx, func() (found bool, _ error) {
		volume, found = c.Volumes.Get("", name)
		return found, nil
	}); err != nil {
		return fmt.Errorf("volume %s does not appear: %w", name, err)
	}
	holder := volume.Spec.ClaimRef
	if holder != nil && (holder.Namespace != claim.Namespace || holder.Name != claim.Name) {
		return fmt.Errorf("volume %s now belongs to claim %s/%s", name, holder.Namespace, holder.Name)
	}
	if live, found := c.Claims.Get(claim.Namespace, claim.Name); found && holder != nil && holder.UID == live.UID {
		return nil
	}
	if holder == nil || holder.UID != "" {
		if _, err := kube.Patch(ctx, c.client.CoreV1().PersistentVolumes().Patch, name, kube.Fields{"spec": kube.Fields{"claimRef": kube.Fields{
			"apiVersion": "v1", "kind": "PersistentVolumeClaim", "namespace": claim.Namespace, "name": claim.Name, "uid": nil, "resourceVersion": nil,
		}}}); err != nil {
			return fmt.Errorf("cannot reserve volume %s: %w", name, err)
		}
	}
	if err := c.watcher.Until(ctx, func() (bool, error) {
		volume, found := c.Volumes.Get("", name)
		return found && (volume.Status.Phase == corev1.VolumeAvailable || volume.Status.Phase == corev1.VolumeBound), nil
	}); err != nil {
		return fmt.Errorf("volume %s does not become Available; is kube-controller-manager running? %w", name, err)
	}
	return nil
}

// bind creates a claim on its reserved volume, and waits until both are Bound. If a controller has been quicker to make
// a claim of that name, that one binds instead, and gets the labels and annotations that it lacks.
func (c *cluster) bind(ctx context.Context, wanted corev1.PersistentVolumeClaim, volume string) error {
	wanted.Spec.VolumeName = volume
	wanted.OwnerReferences = slices.DeleteFunc(slices.Clone(wanted.OwnerReferences), func(owner metav1.OwnerReference) bool { return c.isGone(ctx, wanted.Namespace, owner) })
	if _, exists := c.Claims.Get(wanted.Namespace, wanted.Name); !exists {
		if err := c.createClaim(ctx, &wanted); err != nil {
			return fmt.Errorf("cannot create the claim: %w", err)
		}
	}
	live, err := c.awaitBound(ctx, cache.MetaObjectToName(&wanted), volume)
	if err != nil {
		return err
	}
	labels, annotations := lacking(live.Labels, wanted.Labels), lacking(live.Annotations, wanted.Annotations)
	if len(labels)+len(annotations) > 0 {
		patch := kube.Fields{"metadata": kube.Fields{"labels": labels, "annotations": annotations}}
		_, err = kube.Patch(ctx, c.client.CoreV1().PersistentVolumeClaims(wanted.Namespace).Patch, wanted.Name, patch)
	}
	return err
}

func lacking(present, wanted map[string]string) map[string]string {
	missing := map[string]string{}
	for key, value := range wanted {
		if _, found := present[key]; !found {
			missing[key] = value
		}
	}
	return missing
}

// isGone reports whether an owner has ceased to exist, in which case the garbage collector would delete its new claim.
func (c *cluster) isGone(ctx context.Context, namespace string, owner metav1.OwnerReference) bool {
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind))
	live, err := c.client.Metadata.Resource(resource).Namespace(namespace).Get(ctx, owner.Name, metav1.GetOptions{})
	// A wrong guess at the resource also gives a 404, but one that names no object.
	var status *apierrors.StatusError
	missing := apierrors.IsNotFound(err) && errors.As(err, &status) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == owner.Name && !apierrors.IsUnexpectedServerError(err)
	return missing || err == nil && live.UID != owner.UID
}

// createClaim waits out a quota that still counts the deleted claim.
func (c *cluster) createClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	create := func() error {
		return kube.Create(ctx, c.client.CoreV1().PersistentVolumeClaims(claim.Namespace).Create, claim)
	}
	err := create()
	if !isQuotaFull(err) {
		return err
	}
	watcher := kube.NewWatcher(ctx)
	defer watcher.Stop()
	kube.Watch(watcher, c.client.CoreV1().ResourceQuotas(claim.Namespace), kube.Query[*corev1.ResourceQuota]{})
	waitErr := watcher.Until(ctx, func() (bool, error) {
		err = create()
		return !isQuotaFull(err), nil
	})
	return errors.Join(err, waitErr)
}

// binderPatience is how long a claim may lag behind its volume before the binder is helped along.
const binderPatience = 200 * time.Millisecond

func (c *cluster) awaitBound(ctx context.Context, name cache.ObjectName, volume string) (claim *corev1.PersistentVolumeClaim, err error) {
	var lagging time.Time
	var helped bool
	err = c.watcher.Until(ctx, func() (found bool, err error) {
		if claim, found = c.Claims.Get(name.Namespace, name.Name); !found {
			return false, nil
		} else if other := claim.Spec.VolumeName; other != "" && other != volume {
			return false, errors.New(takenBy(other, volume))
		}
		bound, found := c.Volumes.Get("", volume)
		if !found || bound.Status.Phase != corev1.VolumeBound || bound.Spec.ClaimRef == nil || bound.Spec.ClaimRef.UID != claim.UID {
			return false, nil
		} else if claim.Status.Phase == corev1.ClaimBound {
			return true, nil
		}
		if lagging.IsZero() {
			lagging = time.Now()
			time.AfterFunc(binderPatience, c.watcher.Wake)
		}
		if !helped && time.Since(lagging) >= binderPatience && claim.Spec.VolumeName == volume && claim.Annotations[bindCompleted] == "" {
			helped, err = true, c.completeBinding(ctx, claim)
		}
		return false, err
	})
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the claim is not yet Bound to volume %s: %w", volume, err)
	}
	return claim, err
}

const bindCompleted = "pv.kubernetes.io/bind-completed"

// completeBinding makes the binder's own next write, for a claim and a volume that already name each other.
// The binder's two workers often collide on the volume, and it would come back to the claim only after 15 s.
func (c *cluster) completeBinding(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	patch := kube.Fields{"metadata": kube.Fields{"uid": claim.UID, "annotations": kube.Fields{bindCompleted: "yes"}}}
	_, err := kube.Patch(ctx, c.client.CoreV1().PersistentVolumeClaims(claim.Namespace).Patch, claim.Name, patch)
	return err
}

func takenBy(other, reserved string) string {
	return fmt.Sprintf("something else has made the claim again, on volume %s. The data is safe on volume %s: pause what makes the claim, delete that claim and run this again", other, reserved)
}
