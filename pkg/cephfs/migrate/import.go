package migrate

import (
	"context"
	"errors"
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/probe"
	"github.com/kubestead/kubestead/pkg/kube"
)

// ImportOptions describe a claim for an existing directory.
type ImportOptions struct {
	Common
	Claim cache.ObjectName
	// Path is absolute within the filesystem.
	Path string
	// Size is only what the claim shows: nothing enforces it.
	Size     resource.Quantity
	ReadOnly bool
	// User is nil for the class's own.
	User *ceph.User
}

// ImportResult is what an Import does, or did.
type ImportResult struct {
	Changed bool   `json:"changed"`
	Claim   string `json:"claim"`
	Volume  string `json:"volume"`
	Path    string `json:"path"`
	// Retained are the volumes on or above the directory whose reclaim policy is set to Retain.
	Retained []string `json:"retainedVolumes"`
}

// Import is the plan of an import. Close it after use.
type Import struct {
	ImportResult

	*cluster
	options ImportOptions
	mounter *probe.Mounter
	static  *corev1.PersistentVolume
	secret  *corev1.Secret
	claim   corev1.PersistentVolumeClaim
}

// PlanImport observes, checks and plans. It changes nothing.
func PlanImport(ctx context.Context, client *kube.Client, options ImportOptions) (*Import, error) {
	observed, err := observe(ctx, client, options.Common)
	if err != nil {
		return nil, err
	}
	i := &Import{cluster: observed, options: options}
	i.ImportResult = ImportResult{Claim: options.Claim.String(), Path: path.Clean(options.Path), Retained: []string{}}
	if err := i.plan(ctx); err != nil {
		i.Close()
		return nil, err
	}
	return i, nil
}

// Close ends the Import's watches.
func (i *Import) Close() { i.watcher.Stop() }

func (i *Import) plan(ctx context.Context) (err error) {
	name := i.options.Claim
	if i.notInstalled != nil {
		return i.notInstalled
	}
	if err := errors.Join(i.design(), i.client.Require(ctx, kube.Rights(name.Namespace, "persistentvolumeclaims", "create", "patch"))); err != nil {
		return err
	}
	if stored, found := i.Volumes.Get("", i.Volume); found && stored.DeletionTimestamp != nil {
		return fmt.Errorf("volume %s of an earlier import is being deleted: run this again once it is gone", i.Volume)
	}
	if claim, exists := i.Claims.Get(name.Namespace, name.Name); exists {
		if claim.Spec.VolumeName != i.Volume || claim.DeletionTimestamp != nil {
			return fmt.Errorf("claim %s already exists, and is not this import: choose another name", name)
		}
		// Running it again with a new key is how that key gets rotated.
		i.Changed = claim.Status.Phase != corev1.ClaimBound || i.secret != nil && !i.isStored(i.secret)
	} else {
		i.Changed = true
		if err := errors.Join(i.guardOwnership(name, i.options.ReadOnly), i.tryClaim(ctx, i.claim, i.Volume, false)); err != nil {
			return err
		}
	}
	if !i.Changed {
		return nil
	}
	for _, volume := range i.endangering(i.Path) {
		i.Retained = append(i.Retained, volume.Name)
	}
	if !i.SkipProof {
		i.mounter, err = probe.NewMounter(i.driver, i.nodes, i.Image)
	}
	return err
}

func (i *Import) design() error {
	class, err := i.driver.Class(i.Class)
	if err != nil {
		return err
	}
	name, mode := i.options.Claim, corev1.ReadWriteMany
	if i.options.ReadOnly {
		mode = corev1.ReadOnlyMany
	}
	target := directory{class: class, filesystem: class.FSName(), path: i.Path, secret: class.Secret(), readOnly: i.options.ReadOnly}
	var userID string
	if user := i.options.User; user != nil {
		userID = user.ID
	}
	// A volume's source cannot change, so all of it goes into the name.
	identity := digest(name.String(), class.ClusterID(), class.FSName(), i.Path, userID, string(mode))
	if user := i.options.User; user != nil {
		i.secret = driver.NewSecret(i.Namespace, "cephfs-volume-"+identity, driver.ForVolume, *user)
		target.secret = corev1.SecretReference{Namespace: i.secret.Namespace, Name: i.secret.Name}
	}
	i.Volume = withSuffix(name.Namespace+"-"+name.Name, "-"+identity)
	// With no class, nobody can ask for a resize, which a static volume would never finish.
	size, modes := corev1.ResourceList{corev1.ResourceStorage: i.options.Size}, []corev1.PersistentVolumeAccessMode{mode}
	i.static = target.staticVolume(i.Volume, name, corev1.PersistentVolumeSpec{Capacity: size, AccessModes: modes, MountOptions: class.MountOptions})
	i.claim = corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name},
		Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: modes, StorageClassName: new(string), Resources: corev1.VolumeResourceRequirements{Requests: size}},
	}
	return nil
}

// Apply proves that the directory mounts, and makes the volume and the claim.
func (i *Import) Apply(ctx context.Context) error {
	if !i.Changed {
		return nil
	}
	ctx, unlock, err := i.lock(ctx, "cephfs import")
	if err != nil {
		return err
	}
	defer unlock()
	if err := i.prove(ctx); err != nil {
		return err
	}
	if err := i.retain(ctx, i.endangering(i.Path)); err != nil {
		return err
	}
	if i.secret != nil {
		if err := i.storeSecret(ctx, i.secret); err != nil {
			return err
		}
	}
	if err := kube.Create(ctx, i.client.CoreV1().PersistentVolumes().Create, i.static); err != nil {
		return fmt.Errorf("cannot create volume %s: %w", i.Volume, err)
	}
	if err := i.reserve(ctx, i.Volume, i.options.Claim); err != nil {
		return err
	}
	return i.bind(ctx, i.claim, i.Volume)
}

// prove uses a Secret of its own, so that a wrong key never replaces one that works.
func (i *Import) prove(ctx context.Context) error {
	if i.SkipProof {
		return nil
	}
	i.Progress.Startf(i.Claim, "trying to mount %s", i.Path)
	err := probe.Run(ctx, i.client, i.Namespace, "trial", func(session *probe.Session) error {
		volume := i.static.DeepCopy()
		if i.secret != nil {
			secret := &corev1.Secret{ObjectMeta: session.Meta(), Data: i.secret.Data}
			if err := kube.Create(ctx, i.client.CoreV1().Secrets(i.Namespace).Create, secret); err != nil {
				return err
			}
			volume.Spec.CSI.NodeStageSecretRef.Name = secret.Name
		}
		return i.mounter.Prove(ctx, session, volume, !i.options.ReadOnly)
	})
	if err != nil {
		return fmt.Errorf("no claim was made: %w", err)
	}
	i.Progress.Donef(i.Claim, "the directory mounts")
	return nil
}
