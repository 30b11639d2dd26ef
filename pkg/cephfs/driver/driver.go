// Package driver observes an installed Ceph-CSI: its settings, its nodes, its volumes and their users, and its errors.
package driver

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/kube"
)

// What an install is called unless the user says otherwise.
const (
	DefaultNamespace = "ceph-csi"
	DefaultClass     = "cephfs"
	DefaultGroup     = "csi"
	// SpareClass is the default while the old provisioner's class still has the name DefaultClass.
	SpareClass = "cephfs-csi"
)

const (
	nameAnnotation  = "kubestead.io/cephfs-driver"
	imageAnnotation = "kubestead.io/check-image"
)

// Selector selects the chart's objects of a component, such as "node" or "controller".
func Selector(component string) string {
	return "app.kubernetes.io/name=cephfs,app.kubernetes.io/component=" + component
}

// Driver is an install as the cluster has it, whether a release or `kubectl apply` put it there.
type Driver struct {
	Name, Namespace string
	DaemonSet       *appsv1.DaemonSet
	// Monitors are by cluster ID.
	Monitors map[string][]string
	// Classes are those of this driver, and OtherClasses all the rest.
	Classes      []Class
	OtherClasses []*storagev1.StorageClass
	// Announced is false if the CSIDriver object is missing, which leaves pods waiting for an attachment.
	Announced bool
	// AppliesFSGroup is set if kubelets change the group and mode of a volume's files for a pod with an fsGroup.
	AppliesFSGroup bool
}

// NotInstalledError says that a namespace holds no driver.
type NotInstalledError struct{ Namespace string }

func (e *NotInstalledError) Error() string {
	return fmt.Sprintf("CephFS is not installed in namespace %s: run `kubectl cephfs install`, or name its namespace with -n", e.Namespace)
}

// Rights are what Find needs.
func Rights(namespace string) []kube.Right {
	return slices.Concat(
		kube.Rights(namespace, "daemonsets.apps", "list"), kube.Rights(namespace, "configmaps", "list"),
		kube.Rights("", "storageclasses.storage.k8s.io", "list"), kube.Rights("", "csidrivers.storage.k8s.io", "list"),
	)
}

// Find reads the install in a namespace. With a *NotInstalledError it still returns the OtherClasses.
func Find(ctx context.Context, client *kube.Client, namespace string) (*Driver, error) {
	var (
		sets      []*appsv1.DaemonSet
		configs   []*corev1.ConfigMap
		announced []*storagev1.CSIDriver
		classes   []*storagev1.StorageClass
		reading   errgroup.Group
	)
	reading.Go(func() (err error) {
		sets, err = kube.List(ctx, client.AppsV1().DaemonSets(namespace), kube.Query[*appsv1.DaemonSet]{Labels: Selector("node")})
		return err
	})
	reading.Go(func() (err error) {
		configs, err = kube.List(ctx, client.CoreV1().ConfigMaps(namespace), kube.Query[*corev1.ConfigMap]{Labels: Selector("config")})
		return err
	})
	reading.Go(func() (err error) {
		announced, err = kube.List(ctx, client.StorageV1().CSIDrivers(), kube.Query[*storagev1.CSIDriver]{})
		return err
	})
	reading.Go(func() (err error) {
		classes, err = kube.List(ctx, client.StorageV1().StorageClasses(), kube.Query[*storagev1.StorageClass]{})
		return err
	})
	if err := reading.Wait(); err != nil {
		return nil, fmt.Errorf("cannot read the CephFS driver: %w", err)
	}
	if len(sets) == 0 {
		return &Driver{Namespace: namespace, OtherClasses: classes}, &NotInstalledError{namespace}
	} else if len(sets) > 1 || len(configs) > 1 {
		return nil, fmt.Errorf("namespace %s holds more than one CephFS driver: give each its own namespace", namespace)
	}

	d := &Driver{Name: sets[0].Annotations[nameAnnotation], Namespace: namespace, DaemonSet: sets[0], Monitors: map[string][]string{}}
	for _, class := range classes {
		if class.Provisioner == d.Name {
			d.Classes = append(d.Classes, Class{class})
		} else {
			d.OtherClasses = append(d.OtherClasses, class)
		}
	}
	for _, object := range announced {
		if object.Name == d.Name {
			d.Announced, d.AppliesFSGroup = true, ptr.Deref(object.Spec.FSGroupPolicy, "") == storagev1.FileFSGroupPolicy
		}
	}
	if len(configs) == 0 {
		return d, nil
	}
	return d, d.readConfig(configs[0])
}

func (d *Driver) readConfig(config *corev1.ConfigMap) error {
	var clusters []struct {
		ClusterID string
		Monitors  []string
	}
	if err := json.Unmarshal([]byte(config.Data["config.json"]), &clusters); err != nil {
		return fmt.Errorf("config.json in ConfigMap %s/%s is damaged, and `kubectl cephfs upgrade` restores it: %w", d.Namespace, config.Name, err)
	}
	for _, cluster := range clusters {
		d.Monitors[cluster.ClusterID] = cluster.Monitors
	}
	return nil
}

// CheckImage is the install's image for short-lived pods that need a shell.
func (d *Driver) CheckImage() string { return d.DaemonSet.Annotations[imageAnnotation] }
