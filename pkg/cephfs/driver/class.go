package driver

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// Class is a StorageClass of the driver.
type Class struct{ *storagev1.StorageClass }

// ClusterID returns the key of the class's Ceph cluster.
func (c Class) ClusterID() string { return c.Parameters["clusterID"] }

// FSName returns the class's filesystem.
func (c Class) FSName() string { return c.Parameters["fsName"] }

// Secret names the credentials with which nodes mount the class's volumes.
func (c Class) Secret() corev1.SecretReference {
	const prefix = "csi.storage.k8s.io/node-stage-secret-"
	return corev1.SecretReference{Namespace: c.Parameters[prefix+"namespace"], Name: c.Parameters[prefix+"name"]}
}

// ChooseClass returns the name of the class that a command means when the user names none.
func ChooseClass(names []string) (string, error) {
	for _, usual := range []string{DefaultClass, SpareClass} {
		if slices.Contains(names, usual) {
			return usual, nil
		}
	}
	if len(names) != 1 {
		return "", fmt.Errorf("choose a StorageClass with --storage-class; the driver has %s", listed(names))
	}
	return names[0], nil
}

// ClassNames returns the names of the driver's classes.
func (d *Driver) ClassNames() (names []string) {
	for _, class := range d.Classes {
		names = append(names, class.Name)
	}
	return names
}

// Class returns the named class, or for "" the usual one.
func (d *Driver) Class(name string) (class Class, err error) {
	names := d.ClassNames()
	if name == "" {
		if name, err = ChooseClass(names); err != nil {
			return Class{}, err
		}
	}
	if i := slices.Index(names, name); i >= 0 {
		return d.Classes[i], nil
	}
	return Class{}, fmt.Errorf("%s has no StorageClass %s; it has %s", d.Name, name, listed(names))
}

func listed(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}
