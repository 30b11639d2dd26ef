package legacy

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/cephfs/workload"
	"github.com/kubestead/kubestead/pkg/report"
)

// Volume is a PersistentVolume with an in-tree cephfs source.
type Volume struct{ *corev1.PersistentVolume }

// Path returns the volume's directory.
func (v Volume) Path() string { return path.Clean("/" + v.Spec.CephFS.Path) }

// UserID returns the Ceph user that mounts the volume.
func (v Volume) UserID() string { return ceph.UserID(cmp.Or(v.Spec.CephFS.User, defaultUser)) }

// Monitors returns the volume's monitors.
func (v Volume) Monitors() ([]string, error) {
	return ceph.ParseMonitors(strings.Join(v.Spec.CephFS.Monitors, ","))
}

// Secret names where the user's key is. A volume without one has its key in a file on the nodes.
func (v Volume) Secret(claimNamespace string) (name corev1.SecretReference, found bool) {
	if name := v.Spec.CephFS.SecretRef; name != nil {
		return corev1.SecretReference{Namespace: cmp.Or(name.Namespace, claimNamespace), Name: name.Name}, true
	}
	return name, false
}

// MountOptions returns the options that the driver can take over, and the filesystem if an option names one.
func (v Volume) MountOptions() (kept []string, filesystem string) {
	options := v.Spec.MountOptions
	if annotated := v.Annotations[corev1.MountOptionAnnotation]; annotated != "" {
		options = []string{annotated}
	}
	for _, option := range strings.FieldsFunc(strings.Join(options, ","), func(r rune) bool { return r == ',' || r == ' ' }) {
		switch name, value, _ := strings.Cut(option, "="); name {
		case "mds_namespace", "fs":
			filesystem = value
		case "debug", "name", "secret", "secretfile": // The kernel refuses the first, and the driver sets the others.
		default:
			kept = append(kept, option)
		}
	}
	return kept, filesystem
}

// Inline reports the cephfs volumes in pod templates, which have no claim that could be swapped.
func Inline(sources []*workload.Workload) (findings report.Findings) {
	for _, source := range sources {
		for _, volume := range source.Pod.Volumes {
			if volume.CephFS == nil {
				continue
			}
			directory := path.Clean("/" + volume.CephFS.Path)
			findings = append(findings, report.Finding{
				Severity: report.Warning, Code: "inline-volume", Object: source.String(),
				Message: fmt.Sprintf("volume %s is an inline cephfs volume of %s, which Kubernetes 1.31 and later cannot mount", volume.Name, directory),
				Fix: fmt.Sprintf("run `kubectl cephfs import --path %s --pvc %s/%s --keyring FILE`, then use that claim in the pod template",
					report.ShellWord(directory), source.Namespace, volume.Name),
			})
		}
	}
	return findings
}
