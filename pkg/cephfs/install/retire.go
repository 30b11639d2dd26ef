package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/legacy"
	"github.com/kubestead/kubestead/pkg/cephfs/workload"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

// Retirement is the plan to remove the old provisioner, and to recreate its classes under their names in the release.
type Retirement struct {
	Changed bool          `json:"changed"`
	Parts   []legacy.Part `json:"removed"`
	Classes []string      `json:"recreatedClasses"`
	// Secrets hold the old admin's key. They stay, because hand-made volumes may name them.
	Secrets []string `json:"keptSecrets"`

	client  *kube.Client
	manager *release.Manager
	release *release.Plan
}

// PlanRetirement changes nothing. The new classes are modelled on the named one, or for "" on the usual one.
func PlanRetirement(ctx context.Context, client *kube.Client, namespace, model string, provisioners []*workload.Workload, progress report.Progress) (*Retirement, error) {
	r := &Retirement{client: client, Classes: []string{}, Secrets: []string{}}
	classes, err := kube.List(ctx, client.StorageV1().StorageClasses(), kube.Query[*storagev1.StorageClass]{})
	if err != nil {
		return nil, err
	}
	if r.Parts, err = legacy.FindParts(ctx, client, provisioners); err != nil {
		return nil, err
	}
	if r.manager, err = release.Open(ctx, client, namespace, ReleaseName, progress); err != nil {
		return nil, err
	}
	latest := r.manager.Latest()
	if latest == nil {
		return nil, fmt.Errorf("namespace %s has no release %s to hold the old provisioner's classes: add them to the values from which you render the driver", namespace, ReleaseName)
	}
	d := &desired{namespace: namespace, values: latest.Values}
	if err := d.set(config{}); err != nil {
		return nil, err
	}
	for _, old := range legacy.Classes(classes) {
		if err := d.succeed(old, model); err != nil {
			return nil, err
		}
		r.Classes = append(r.Classes, old.Name)
		if secret := old.Secret().Namespace + "/" + old.Secret().Name; !slices.Contains(r.Secrets, secret) {
			r.Secrets = append(r.Secrets, secret)
		}
	}
	return r, r.planRelease(ctx, d)
}

// succeed adds a class with an old one's name and policy, and with the model's way to Ceph.
func (d *desired) succeed(old legacy.Class, model string) (err error) {
	if d.config.Classes[old.Name] != nil {
		return nil // An interrupted run has added it.
	}
	monitors, err := old.Monitors()
	if err != nil {
		return err
	}
	if model == "" {
		sameCluster := slices.DeleteFunc(d.config.classNames(), func(name string) bool {
			return len(d.config.Clusters) > 1 && !ceph.ShareMonitor(d.config.Clusters[d.config.Classes[name].ClusterID].Monitors, monitors)
		})
		if model, err = driver.ChooseClass(sameCluster); err != nil {
			return fmt.Errorf("which class should the new %s be modelled on? %w", old.Name, err)
		}
	}
	if d.config.Classes[model] == nil {
		return fmt.Errorf("release %s has no StorageClass %s", ReleaseName, model)
	}
	next := *d.config.Classes[model]
	next.ReclaimPolicy = string(ptr.Deref(old.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete))
	next.Default = ptr.To(cmp.Or(old.Annotations["storageclass.kubernetes.io/is-default-class"], old.Annotations["storageclass.beta.kubernetes.io/is-default-class"]) == "true")
	// Migrated claims keep this class, and the driver would accept their resizes but never finish them.
	next.AllowVolumeExpansion = ptr.To(false)
	return d.set(config{Classes: map[string]*class{old.Name: &next}})
}

func (r *Retirement) planRelease(ctx context.Context, d *desired) (err error) {
	spec := d.spec()
	spec.Adopt = true
	for _, part := range r.Parts {
		spec.Rights = append(spec.Rights, part.Rights()...)
	}
	if r.release, err = r.manager.Plan(ctx, spec); err != nil {
		return err
	}
	for _, change := range r.release.Changes {
		if change.Kind != "StorageClass" && change.Kind != "VolumeSnapshotClass" {
			return fmt.Errorf("retiring the old provisioner would also %s %s: run `kubectl cephfs upgrade` first", change.Action, change.Title())
		}
	}
	r.Changed = r.release.Changed || len(r.Parts) > 0
	return r.client.Require(ctx, spec.Rights)
}

// Apply stores the new classes in the release before it deletes the old, so an interrupted run loses none.
func (r *Retirement) Apply(ctx context.Context) error {
	if !r.Changed {
		return nil
	}
	const purpose = "cephfs migrate --retire-provisioner"
	ctx, unlock, err := r.manager.Lock(ctx, purpose)
	if err != nil {
		return err
	}
	defer unlock()
	if err := r.release.Apply(ctx, release.ApplyOptions{Purpose: purpose, NoWait: true}); err != nil {
		return err
	}
	for _, part := range r.Parts {
		if err := part.Remove(ctx, r.client); err != nil {
			return err
		}
	}
	return nil
}
