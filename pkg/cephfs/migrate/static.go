package migrate

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/cache"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/legacy"
)

// digest gives the same short name for the same words on every run.
func digest(words ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(words, "\x00"))))
}

// withSuffix appends to a name, and shortens one that would grow too long.
func withSuffix(name, suffix string) string {
	if len(name)+len(suffix) > validation.DNS1123SubdomainMaxLength {
		name = digest(name)
	}
	return name + suffix
}

// directory is an existing CephFS directory and the way to mount it.
type directory struct {
	class            driver.Class
	filesystem, path string
	secret           corev1.SecretReference
	readOnly         bool
}

// staticVolume returns a volume of the directory that is reserved for a claim, and that the driver only ever mounts.
func (d directory) staticVolume(name string, claim cache.ObjectName, spec corev1.PersistentVolumeSpec) *corev1.PersistentVolume {
	attributes := map[string]string{"staticVolume": "true", "clusterID": d.class.ClusterID(), "fsName": d.filesystem, "rootPath": d.path}
	for _, key := range []string{"mounter", "kernelMountOptions", "fuseMountOptions"} {
		if value := d.class.Parameters[key]; value != "" {
			attributes[key] = value
		}
	}
	spec.PersistentVolumeSource = corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{
		Driver: d.class.Provisioner, VolumeHandle: "static-" + digest(name), VolumeAttributes: attributes, NodeStageSecretRef: &d.secret, ReadOnly: d.readOnly,
	}}
	spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	spec.ClaimRef = &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name}
	return &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
}

// successor returns the static volume that takes an in-tree volume's place.
func (d directory) successor(old legacy.Volume, claim cache.ObjectName) *corev1.PersistentVolume {
	spec := *old.Spec.DeepCopy()
	spec.MountOptions, _ = old.MountOptions()
	volume := d.staticVolume(withSuffix(old.Name, "-csi"), claim, spec)
	volume.Labels, volume.Annotations = maps.Clone(old.Labels), map[string]string{}
	// Whatever marks the old volume as the provisioner's, a manifest's or a release's must not mark the new one.
	marks := []string{"cephFSProvisionerIdentity", "cephShare", policyAnnotation, corev1.LastAppliedConfigAnnotation, corev1.MountOptionAnnotation}
	for key, value := range old.Annotations {
		if !slices.Contains(marks, key) && !strings.HasPrefix(key, "pv.kubernetes.io/") && !strings.HasPrefix(key, "meta.helm.sh/") {
			volume.Annotations[key] = value
		}
	}
	return volume
}

// PathOf returns the CephFS directory of an in-tree or a Ceph-CSI volume, or "" for any other.
func PathOf(volume *corev1.PersistentVolume) string {
	if volume.Spec.CephFS != nil {
		return legacy.Volume{PersistentVolume: volume}.Path()
	}
	if source := volume.Spec.CSI; source != nil && source.VolumeAttributes["clusterID"] != "" {
		for _, key := range []string{"rootPath", "subvolumePath"} {
			if directory := source.VolumeAttributes[key]; directory != "" {
				return path.Clean("/" + directory)
			}
		}
	}
	return ""
}
