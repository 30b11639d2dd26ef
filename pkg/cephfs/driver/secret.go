package driver

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/kube"
)

// SecretLabel marks a Secret that the plugin made, with one of the values below.
const SecretLabel = "kubestead.io/cephfs-secret"

// What a Secret was made for.
const (
	ForClass  = "class"
	ForVolume = "volume"
)

// The fields of a Secret that hold the user's name and key.
const (
	IDField  = "userID"
	KeyField = "userKey"
)

// NewSecret returns a Secret for the driver. Ceph-CSI before v3.14 reads the admin fields for volumes that it made.
func NewSecret(namespace, name, purpose string, user ceph.User) *corev1.Secret {
	id, key := []byte(user.ID), []byte(user.Key.Reveal())
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{SecretLabel: purpose}},
		Data:       map[string][]byte{IDField: id, KeyField: key},
	}
	if purpose == ForClass {
		secret.Data["adminID"], secret.Data["adminKey"] = id, key
	}
	return secret
}

// ReadUser returns the user in a Secret, and fails for any flaw that the driver would fail on.
func ReadUser(ctx context.Context, client *kube.Client, name corev1.SecretReference) (ceph.User, error) {
	title := "Secret " + name.Namespace + "/" + name.Name
	secret, err := client.CoreV1().Secrets(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	if err != nil {
		return ceph.User{}, fmt.Errorf("cannot read %s, which holds the Ceph key: %w", title, err)
	}
	id, key := string(secret.Data[IDField]), string(secret.Data[KeyField])
	if id == "" || key == "" {
		return ceph.User{}, fmt.Errorf("%s needs the fields %s and %s", title, IDField, KeyField)
	}
	if _, err := ceph.ParseKey(key); err != nil {
		return ceph.User{}, fmt.Errorf("%s: %w", title, err)
	}
	user, err := ceph.NewUser(id, key)
	if err == nil && user.ID != id {
		err = fmt.Errorf("%s must be exactly %q, without \"client.\", spaces or a line break", IDField, user.ID)
	}
	if err != nil {
		return ceph.User{}, fmt.Errorf("%s: %w", title, err)
	}
	return user, nil
}

// SecretsOf returns the Secrets that volumes of any CSI driver need.
func SecretsOf(volumes []*corev1.PersistentVolume) map[corev1.SecretReference]bool {
	needed := map[corev1.SecretReference]bool{}
	for _, volume := range volumes {
		source := volume.Spec.CSI
		if source == nil {
			continue
		}
		needed[DeletionSecret(volume, "volume.kubernetes.io/provisioner-")] = true
		for _, name := range []*corev1.SecretReference{
			source.NodeStageSecretRef, source.NodePublishSecretRef, source.NodeExpandSecretRef, source.ControllerPublishSecretRef, source.ControllerExpandSecretRef,
		} {
			if name != nil {
				needed[*name] = true
			}
		}
	}
	return needed
}

// DeletionSecret returns the Secret that a sidecar has noted, in annotations with that prefix, for deleting an object.
func DeletionSecret(object metav1.Object, prefix string) corev1.SecretReference {
	annotations := object.GetAnnotations()
	return corev1.SecretReference{Namespace: annotations[prefix+"deletion-secret-namespace"], Name: annotations[prefix+"deletion-secret-name"]}
}
