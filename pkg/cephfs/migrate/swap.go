package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/kube"
)

// begin journals the move and reserves the volume that the claim goes to. Until then the claim is untouched.
func (p *Plan) begin(ctx context.Context, m *Move) error {
	var now string
	if live, found := p.Volumes.Get("", m.static.Name); found {
		now = live.Annotations[journalAnnotation]
	}
	if now != m.static.Annotations[journalAnnotation] {
		return errors.New("another run has worked on it since this one made its plan")
	}
	p.Progress.Startf(m.Claim, "moving to volume %s", m.To)
	if err := p.record(ctx, m); err != nil {
		return err
	}
	// A deletion that an earlier run began cannot be called off.
	if m.claim != nil && m.claim.DeletionTimestamp != nil {
		if err := p.awaitDeletion(ctx, m.name, m.claim.UID); err != nil {
			return err
		}
	}
	return p.reserve(ctx, m.To, m.name)
}

// record journals the claim as it is in the Move.
func (p *Plan) record(ctx context.Context, m *Move) error {
	journal := Journal{Version: journalVersion, Phase: Migrating, OldVolume: m.From, Scaled: m.ScaleDown}
	if p.Rollback {
		journal.Phase, journal.OldVolume = RollingBack, m.To
	}
	if m.leaves() {
		journal.Claim = blueprint(m.claim)
	} else {
		journal.Claim = m.journal.Claim
	}
	return p.store(ctx, m, &journal)
}

func (p *Plan) store(ctx context.Context, m *Move, journal *Journal) (err error) {
	volumes, text := p.client.CoreV1().PersistentVolumes(), journal.String()
	if m.isNew() {
		volume := m.static.DeepCopy()
		volume.Annotations[journalAnnotation] = text
		err = kube.Create(ctx, volumes.Create, volume)
	} else if text != m.journal.String() {
		_, err = kube.Patch(ctx, volumes.Patch, m.static.Name, kube.Fields{"metadata": kube.Fields{"annotations": kube.Fields{journalAnnotation: text}}})
	}
	if err != nil {
		return fmt.Errorf("cannot write the journal on volume %s: %w", m.static.Name, err)
	}
	m.journal = journal
	return nil
}

// swap deletes the claim, and creates it again on the reserved volume.
func (p *Plan) swap(ctx context.Context, m *Move) error {
	if m.claim != nil && m.claim.Spec.VolumeName == m.From {
		if err := p.deleteClaim(ctx, m); err != nil {
			return err
		}
	}
	return p.bind(ctx, m.journal.Claim, m.To)
}

func (p *Plan) deleteClaim(ctx context.Context, m *Move) error {
	claims, uid := p.client.CoreV1().PersistentVolumeClaims(m.name.Namespace), m.claim.UID
	for m.leaves() {
		if err := p.awaitUnused(ctx, m); err != nil {
			return err
		}
		source, err := p.client.CoreV1().PersistentVolumes().Get(ctx, m.From, metav1.GetOptions{})
		if err != nil {
			return fmt.Errorf("cannot read the reclaim policy of volume %s: %w", m.From, err)
		} else if err := requireRetained(source); err != nil {
			return err
		}
		// Only the very claim that the journal holds may go.
		journaled := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid, ResourceVersion: &m.claim.ResourceVersion}}
		err = kube.RetryTransient(ctx, func() error { return claims.Delete(ctx, m.name.Name, journaled) })
		if err == nil || apierrors.IsNotFound(err) {
			break
		} else if !apierrors.IsConflict(err) {
			return fmt.Errorf("cannot delete the claim: %w", err)
		}
		changed, err := claims.Get(ctx, m.name.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && changed.UID != uid {
			break
		} else if err != nil {
			return err
		}
		m.claim = changed
		if err := p.record(ctx, m); err != nil {
			return err
		}
	}
	return p.awaitDeletion(ctx, m.name, uid)
}

func (p *Plan) awaitDeletion(ctx context.Context, claim cache.ObjectName, uid types.UID) error {
	err := p.watcher.Until(ctx, func() (bool, error) {
		live, found := p.Claims.Get(claim.Namespace, claim.Name)
		return !found || live.UID != uid, nil
	})
	if pods := p.Users(claim); err != nil && len(pods) > 0 {
		return fmt.Errorf("the old claim cannot go while it is %s: %w", inUse(pods), err)
	} else if err != nil {
		return fmt.Errorf("the old claim is still being deleted: %w", err)
	}
	return nil
}

// awaitUnused waits for the pods of the workloads that were scaled down, and fails for any other.
func (p *Plan) awaitUnused(ctx context.Context, m *Move) error {
	var pods []*corev1.Pod
	err := p.watcher.Until(ctx, func() (bool, error) {
		pods = p.Users(m.name)
		if len(pods) > 0 && len(m.ScaleDown) == 0 || slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
			return pod.DeletionTimestamp == nil && (driver.Finished(pod) || metav1.GetControllerOf(pod) == nil)
		}) {
			return false, errors.New("it has come into use")
		}
		return len(pods) == 0, nil
	})
	if err != nil {
		return fmt.Errorf("the claim is untouched, since it is %s: %w", inUse(pods), err)
	}
	return nil
}

// finish closes the journal. A rollback deletes the static volume with it, which leaves the directory alone.
func (p *Plan) finish(ctx context.Context, m *Move) error {
	if p.Rollback {
		if err := kube.Delete(ctx, p.client.CoreV1().PersistentVolumes().Delete, m.static); err != nil {
			return fmt.Errorf("cannot delete volume %s: %w", m.static.Name, err)
		}
		if err := p.watcher.Until(ctx, func() (bool, error) {
			_, found := p.Volumes.Get("", m.static.Name)
			return !found, nil
		}); err != nil {
			return fmt.Errorf("volume %s is still being deleted: %w", m.static.Name, err)
		}
	} else {
		named := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: m.name.Namespace, Name: m.name.Name}}
		if err := p.store(ctx, m, &Journal{Version: journalVersion, Phase: Migrated, OldVolume: m.From, Claim: named}); err != nil {
			return err
		}
	}
	m.Status = Moved
	p.Progress.Donef(m.Claim, "Bound to volume %s", m.To)
	return nil
}
