package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/legacy"
	"github.com/kubestead/kubestead/pkg/cephfs/workload"
	"github.com/kubestead/kubestead/pkg/kube"
)

const claimProtection = "kubernetes.io/pvc-protection"

// leaves reports whether the claim is still on the volume that it is to leave, and not yet being deleted.
func (m *Move) leaves() bool {
	return m.claim != nil && m.claim.Spec.VolumeName == m.From && m.claim.DeletionTimestamp == nil
}

// vet refuses what could not be swapped safely. Past the claim's deletion, only finishing is safe.
func (p *Plan) vet(m *Move) error {
	interrupted := m.journal != nil && m.journal.Phase != Migrated
	if m.claim != nil && m.claim.DeletionTimestamp != nil && !interrupted {
		return errors.New("it is being deleted; to keep its data, set the reclaim policy of its volume to Retain now")
	} else if !m.leaves() {
		return nil
	}
	source, found := p.Volumes.Get("", m.From)
	switch {
	case !found || source.Spec.ClaimRef == nil || !interrupted && (source.Spec.ClaimRef.UID != m.claim.UID || m.claim.Status.Phase != corev1.ClaimBound):
		return fmt.Errorf("it is not Bound to volume %s", m.From)
	case source.Spec.ClaimRef.UID != "" && source.Spec.ClaimRef.UID != m.claim.UID:
		return errors.New(takenBy(m.From, m.To))
	case source.DeletionTimestamp != nil:
		return fmt.Errorf("its volume %s is being deleted", m.From)
	}
	for _, finalizer := range m.claim.Finalizers {
		if finalizer != claimProtection {
			return fmt.Errorf("it has the finalizer %s, which could hold up its deletion for good", finalizer)
		}
	}
	if slices.ContainsFunc(m.claim.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "Pod" }) {
		return errors.New("it belongs to a pod, and goes when that pod does")
	}
	var ownership error
	if !p.Rollback {
		ownership = p.guardOwnership(m.name, m.old.Spec.CephFS.ReadOnly || slices.Contains(m.old.Spec.MountOptions, "ro"))
	}
	if use := p.planScaling(m); use != nil && ownership != nil {
		return fmt.Errorf("%w. Also, %w", use, ownership)
	} else if use != nil {
		return use
	}
	return ownership
}

// planScaling adds the workloads that use the claim to those that an interrupted run has scaled down.
func (p *Plan) planScaling(m *Move) error {
	pods := p.Users(m.name)
	for _, pod := range pods {
		m.Pods = append(m.Pods, pod.Name)
	}
	m.ScaleDown = slices.Clone(m.ScaleDown)
	for _, pod := range pods {
		scale, err := p.workloads.OwnerOf(pod).Scale()
		switch {
		case driver.Finished(pod):
			return errors.New(inUse(pods))
		case err != nil:
			return fmt.Errorf("%s, and %w: stop it by hand", inUse(pods), err)
		case !m.addScale(scale, p.options.ScaleDown):
			return fmt.Errorf("%s: stop them, or pass --scale-down to have %s scaled to 0 and back", inUse(pods), scale)
		}
	}
	// A workload that has just been scaled up would start its pods in the middle of the move.
	for _, source := range p.sourcesIn[m.name.Namespace] {
		if !source.Wants(m.name.Name) {
			continue
		}
		if scale, err := source.Scale(); err == nil {
			m.addScale(scale, p.options.ScaleDown)
		}
	}
	return nil
}

// addScale reports whether the workload is among those to scale down. Only a new one needs consent.
func (m *Move) addScale(scale workload.Scale, consent bool) bool {
	known := slices.IndexFunc(m.ScaleDown, func(earlier workload.Scale) bool { return earlier.UID == scale.UID })
	if known < 0 && consent {
		m.ScaleDown = append(m.ScaleDown, scale)
	} else if known >= 0 && scale.Replicas > 0 {
		m.ScaleDown[known].Replicas = scale.Replicas
	}
	return known >= 0 || consent
}

// rightsFor returns what a move needs in the namespaces of its claim and of its old Secret.
func (p *Plan) rightsFor(m *Move) []kube.Right {
	rights := slices.Concat(
		kube.Rights(m.name.Namespace, "persistentvolumeclaims", "get", "create", "patch", "delete"),
		kube.Rights(m.name.Namespace, "resourcequotas", "list", "watch"),
	)
	for _, scale := range m.ScaleDown {
		rights = append(rights, scale.Rights()...)
	}
	if m.isNew() && p.options.Keyring == nil {
		if secret, found := m.old.Secret(m.name.Namespace); found {
			rights = append(rights, kube.Rights(secret.Namespace, "secrets", "get")...)
		}
	}
	return rights
}

// prepare works out a new static volume, and has the server try the claim that will replace this one.
func (p *Plan) prepare(ctx context.Context, m *Move) error {
	if m.isNew() {
		if err := p.design(ctx, m); err != nil {
			return err
		}
	}
	if !m.leaves() {
		return nil
	}
	return p.tryClaim(ctx, blueprint(m.claim), m.To, true)
}

func (p *Plan) design(ctx context.Context, m *Move) error {
	_, filesystem := m.old.MountOptions()
	class, err := p.classFor(m.old, filesystem)
	if err != nil {
		return err
	}
	user, err := p.userOf(ctx, m)
	if err != nil {
		return err
	}
	// Volumes with the same user share a Secret. Its name follows from the key, so a wrong key never replaces one that works.
	m.secret = driver.NewSecret(p.Namespace, "cephfs-volume-"+digest(user.ID, user.Key.Reveal()), driver.ForVolume, user)
	m.static = directory{
		class: class, filesystem: cmp.Or(filesystem, class.FSName()), path: m.Path, readOnly: m.old.Spec.CephFS.ReadOnly,
		secret: corev1.SecretReference{Namespace: m.secret.Namespace, Name: m.secret.Name},
	}.successor(m.old, m.name)
	m.To, m.User = m.static.Name, user.ID
	if _, taken := p.Volumes.Get("", m.To); taken {
		return fmt.Errorf("a volume named %s already exists", m.To)
	}
	return nil
}

// userOf returns the volume's own user: the driver's may be able to read the directory, but not to write to it.
func (p *Plan) userOf(ctx context.Context, m *Move) (ceph.User, error) {
	secret, hasSecret := m.old.Secret(m.name.Namespace)
	if keyring := p.options.Keyring; keyring != nil && (keyring.Has(m.old.UserID()) || !hasSecret) {
		return keyring.User(m.old.UserID())
	} else if !hasSecret {
		return ceph.User{}, fmt.Errorf("the key of client.%s is in a file on the nodes: supply it with --keyring", m.old.UserID())
	}
	return legacy.ReadUser(ctx, p.client, secret, m.old.UserID())
}

// classFor returns a class on the volume's Ceph cluster. An in-tree volume rarely says which filesystem it is on.
func (p *Plan) classFor(old legacy.Volume, filesystem string) (driver.Class, error) {
	classes := p.driver.Classes
	if p.Class != "" || len(classes) == 0 {
		class, err := p.driver.Class(p.Class)
		if err != nil {
			return class, err
		}
		classes = []driver.Class{class}
	}
	monitors, err := old.Monitors()
	if !p.options.IgnoreMonitors {
		classes = slices.DeleteFunc(slices.Clone(classes), func(class driver.Class) bool {
			return err != nil || !ceph.ShareMonitor(monitors, p.driver.Monitors[class.ClusterID()])
		})
	}
	if len(classes) == 0 {
		return driver.Class{}, fmt.Errorf("its monitors (%s) are not the driver's, so it may be on another Ceph cluster: add that one with `kubectl cephfs upgrade --storage-class NAME`, or pass --ignore-monitors if it is the same",
			strings.Join(old.Spec.CephFS.Monitors, ", "))
	}
	for _, other := range classes[1:] {
		if first := classes[0]; other.ClusterID() != first.ClusterID() || other.FSName() != first.FSName() && filesystem == "" {
			return driver.Class{}, fmt.Errorf("it may be on the filesystem of StorageClass %s or of %s: name the one with Ceph's default filesystem with --storage-class", first.Name, other.Name)
		}
	}
	return classes[0], nil
}
