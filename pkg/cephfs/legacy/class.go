// Package legacy reads what the old external CephFS provisioner and the in-tree cephfs volume type left in a cluster.
package legacy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/kube"
)

const (
	provisionerName = "ceph.com/cephfs"
	defaultUser     = "admin"
)

// Class is a StorageClass of the old provisioner.
type Class struct{ *storagev1.StorageClass }

// Classes picks the old provisioner's classes.
func Classes(all []*storagev1.StorageClass) (classes []Class) {
	for _, class := range all {
		if class.Provisioner == provisionerName {
			classes = append(classes, Class{class})
		}
	}
	return classes
}

// ChooseClass returns the named class, or for "" any one, provided that all agree on the Ceph cluster and the user.
func ChooseClass(classes []Class, name string) (Class, error) {
	if name != "" {
		classes = slices.DeleteFunc(slices.Clone(classes), func(class Class) bool { return class.Name != name })
	}
	if len(classes) == 0 {
		return Class{}, errors.New(strings.TrimSpace("there is no StorageClass "+name) + " with the provisioner " + provisionerName + ": pass --ceph-conf and --keyring instead of --from-legacy")
	}
	for _, other := range classes[1:] {
		if first := classes[0]; other.parameter("monitors") != first.parameter("monitors") || other.Secret() != first.Secret() {
			return Class{}, fmt.Errorf("the old classes %s and %s differ in their monitors or Secret: choose one with --legacy-class", first.Name, other.Name)
		}
	}
	return classes[0], nil
}

// parameter ignores letter case, as the old provisioner did.
func (c Class) parameter(name string) string {
	for key, value := range c.Parameters {
		if strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// ClusterName is the name that the class has for its Ceph cluster. It knows no fsid.
func (c Class) ClusterName() string { return cmp.Or(c.parameter("cluster"), "ceph") }

// Monitors returns the class's monitors.
func (c Class) Monitors() ([]string, error) {
	monitors, err := ceph.ParseMonitors(c.parameter("monitors"))
	if err != nil {
		return nil, fmt.Errorf("the monitors of StorageClass %s: %w; pass --monitors", c.Name, err)
	}
	return monitors, nil
}

// Secret names where the class keeps its admin's key.
func (c Class) Secret() corev1.SecretReference {
	return corev1.SecretReference{Namespace: cmp.Or(c.parameter("adminSecretNamespace"), metav1.NamespaceDefault), Name: c.parameter("adminSecretName")}
}

// User returns the class's admin.
func (c Class) User(ctx context.Context, client *kube.Client) (ceph.User, error) {
	return ReadUser(ctx, client, c.Secret(), cmp.Or(c.parameter("adminId"), defaultUser))
}

// ReadUser reads a user's key from a Secret of the old kind, whose one field may have any name.
func ReadUser(ctx context.Context, client *kube.Client, name corev1.SecretReference, id string) (ceph.User, error) {
	title := "Secret " + name.Namespace + "/" + name.Name
	secret, err := client.CoreV1().Secrets(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	if err != nil {
		return ceph.User{}, fmt.Errorf("cannot read the key of client.%s from %s, and --keyring can supply it: %w", ceph.UserID(id), title, err)
	}
	fields := slices.Sorted(maps.Keys(secret.Data))
	field := "key"
	if len(fields) == 1 {
		field = fields[0]
	} else if !slices.Contains(fields, field) {
		return ceph.User{}, fmt.Errorf("%s has the fields [%s], and which of them is the key is unclear: supply it with --keyring", title, strings.Join(fields, " "))
	}
	user, err := ceph.NewUser(id, string(secret.Data[field]))
	if err != nil {
		return ceph.User{}, fmt.Errorf("%s: %w", title, err)
	}
	return user, nil
}
