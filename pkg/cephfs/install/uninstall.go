package install

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

var snapshotContents = schema.GroupVersionResource{Group: "snapshot.storage.k8s.io", Version: "v1", Resource: "volumesnapshotcontents"}

// Removal is the plan to uninstall. It never deletes a volume, a namespace or a Secret that a volume needs.
type Removal struct {
	release.Outcome
	// Volumes are the driver's volumes and snapshots, which stay.
	Volumes     []string `json:"volumes"`
	KeptSecrets []string `json:"keptSecrets"`

	client     *kube.Client
	manager    *release.Manager
	removal    *release.Removal
	driverName string
	force      bool
	secrets    []*corev1.Secret
}

// PlanRemoval refuses while the driver has volumes, unless forced. It changes nothing.
func PlanRemoval(ctx context.Context, client *kube.Client, namespace string, force bool, progress report.Progress) (*Removal, error) {
	if err := client.Require(ctx, release.Rights(namespace), kube.Rights("", "persistentvolumes", "list")); err != nil {
		return nil, err
	}
	manager, err := release.Open(ctx, client, namespace, ReleaseName, progress)
	if err != nil {
		return nil, err
	}
	r := &Removal{client: client, manager: manager, force: force}
	if latest := manager.Latest(); latest != nil {
		values, err := configOf(latest.Chart, latest.Values)
		if err != nil {
			return nil, err
		}
		r.driverName = values.DriverName
	}
	if r.removal, err = manager.PlanRemoval(ctx); err != nil {
		return nil, err
	}
	r.Outcome = r.removal.Outcome
	if err := r.observe(ctx); err != nil {
		return nil, err
	}
	for _, secret := range r.secrets {
		r.Changes = append(r.Changes, release.Change{Action: release.Delete, Kind: "Secret", Namespace: namespace, Name: secret.Name})
	}
	return r, nil
}

// observe finds what still depends on the driver, and which of the plugin's Secrets nothing needs.
func (r *Removal) observe(ctx context.Context) error {
	r.Volumes, r.KeptSecrets, r.secrets = []string{}, []string{}, nil
	if !r.Changed {
		return nil
	}
	volumes, err := kube.List(ctx, r.client.CoreV1().PersistentVolumes(), kube.Query[*corev1.PersistentVolume]{})
	secrets, secretsErr := kube.List(ctx, r.client.CoreV1().Secrets(r.Namespace), kube.Query[*corev1.Secret]{Labels: driver.SecretLabel})
	snapshots, snapshotsErr := kube.List(ctx, r.client.Dynamic.Resource(snapshotContents), kube.Query[*unstructured.Unstructured]{})
	if apierrors.IsNotFound(snapshotsErr) {
		snapshotsErr = nil
	}
	if err := errors.Join(err, secretsErr, snapshotsErr); err != nil {
		return fmt.Errorf("cannot tell what still uses the driver: %w", err)
	}

	needed := driver.SecretsOf(volumes)
	for _, volume := range volumes {
		if driver.Serves(r.driverName, volume) {
			r.Volumes = append(r.Volumes, "persistentvolume/"+volume.Name)
		}
	}
	for _, snapshot := range snapshots {
		if name, _, _ := unstructured.NestedString(snapshot.Object, "spec", "driver"); name == r.driverName {
			r.Volumes = append(r.Volumes, "volumesnapshotcontent/"+snapshot.GetName())
			needed[driver.DeletionSecret(snapshot, "snapshot.storage.kubernetes.io/")] = true
		}
	}
	if len(r.Volumes) > 0 && !r.force {
		return fmt.Errorf("the driver still has %s: %s. Without it they cannot be mounted, unmounted or deleted; --force uninstalls anyway, and keeps them and their Secrets",
			report.Count(len(r.Volumes), "volume"), report.Few(r.Volumes))
	}
	r.secrets = slices.DeleteFunc(secrets, func(secret *corev1.Secret) bool {
		keep := needed[corev1.SecretReference{Namespace: secret.Namespace, Name: secret.Name}]
		if keep {
			r.KeptSecrets = append(r.KeptSecrets, secret.Name)
		}
		return keep
	})
	return nil
}

// Apply deletes the Secrets first, since only the release tells a later run that there is something left to do.
func (r *Removal) Apply(ctx context.Context) error {
	if !r.Changed {
		return nil
	}
	const purpose = "cephfs uninstall"
	ctx, unlock, err := r.manager.Lock(ctx, purpose)
	if err != nil {
		return err
	}
	defer unlock()
	// A volume may have been made while the user read the question.
	if err := r.observe(ctx); err != nil {
		return err
	}
	for _, secret := range r.secrets {
		if err := kube.Delete(ctx, r.client.CoreV1().Secrets(r.Namespace).Delete, secret); err != nil {
			return fmt.Errorf("cannot delete Secret %s: %w", secret.Name, err)
		}
	}
	return r.removal.Apply(ctx, purpose)
}
