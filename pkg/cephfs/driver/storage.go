package driver

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/kubestead/kubestead/pkg/kube"
)

// Storage is a live view of the cluster's volumes, claims and the pods that use them.
type Storage struct {
	Volumes *kube.View[*corev1.PersistentVolume]
	Claims  *kube.View[*corev1.PersistentVolumeClaim]
	// Pods keep only what TrimPodSpec does, and their phase.
	Pods *kube.View[*corev1.Pod]
}

// StorageRights are what WatchStorage needs.
func StorageRights() []kube.Right {
	return slices.Concat(
		kube.Rights("", "persistentvolumes", "list", "watch"), kube.Rights("", "persistentvolumeclaims", "list", "watch"),
		kube.Rights("", "pods", "list", "watch"),
	)
}

// WatchStorage starts the view.
func WatchStorage(watcher *kube.Watcher, client *kube.Client) *Storage {
	return &Storage{
		Volumes: kube.Watch(watcher, client.CoreV1().PersistentVolumes(), kube.Query[*corev1.PersistentVolume]{}),
		Claims:  kube.Watch(watcher, client.CoreV1().PersistentVolumeClaims(""), kube.Query[*corev1.PersistentVolumeClaim]{}),
		Pods: kube.Watch(watcher, client.CoreV1().Pods(""), kube.Query[*corev1.Pod]{
			Trim: func(pod *corev1.Pod) {
				pod.Labels, pod.Annotations = nil, nil
				pod.Spec, pod.Status = TrimPodSpec(pod.Spec), corev1.PodStatus{Phase: pod.Status.Phase}
			},
			GroupBy: func(pod *corev1.Pod) (claims []string) {
				for _, name := range ClaimsOf(pod) {
					claims = append(claims, cache.NewObjectName(pod.Namespace, name).String())
				}
				return claims
			},
		}),
	}
}

// TrimPodSpec keeps a pod's node, its fsGroup, and those volumes that may be on CephFS.
func TrimPodSpec(spec corev1.PodSpec) corev1.PodSpec {
	trimmed := corev1.PodSpec{NodeName: spec.NodeName, SecurityContext: &corev1.PodSecurityContext{}}
	if spec.SecurityContext != nil {
		trimmed.SecurityContext.FSGroup = spec.SecurityContext.FSGroup
	}
	for _, volume := range spec.Volumes {
		if volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil || volume.CephFS != nil {
			trimmed.Volumes = append(trimmed.Volumes, volume)
		}
	}
	return trimmed
}

// ClaimsOf returns the names of the claims that a pod uses.
func ClaimsOf(pod *corev1.Pod) (names []string) {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		} else if volume.Ephemeral != nil {
			names = append(names, pod.Name+"-"+volume.Name)
		}
	}
	return names
}

// Users returns the pods that name a claim, finished ones included.
func (s *Storage) Users(claim cache.ObjectName) []*corev1.Pod { return s.Pods.Group(claim.String()) }

// VolumesOf returns the volumes that a pod's claims are bound to.
func (s *Storage) VolumesOf(pod *corev1.Pod) (volumes []*corev1.PersistentVolume) {
	for _, name := range ClaimsOf(pod) {
		if claim, found := s.Claims.Get(pod.Namespace, name); found {
			if volume, found := s.Volumes.Get("", claim.Spec.VolumeName); found {
				volumes = append(volumes, volume)
			}
		}
	}
	return volumes
}

// Finished reports whether a pod's containers have ended for good.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Serves reports whether a volume belongs to the named driver.
func Serves(driverName string, volume *corev1.PersistentVolume) bool {
	return volume.Spec.CSI != nil && volume.Spec.CSI.Driver == driverName
}

// AsksForFuse reports whether a volume of the driver is mounted with ceph-fuse on every node.
func AsksForFuse(volume *corev1.PersistentVolume) bool {
	return volume.Spec.CSI.VolumeAttributes["mounter"] == "fuse"
}

// IsStatic reports whether a volume of the driver is an existing directory, which the driver only mounts.
func IsStatic(volume *corev1.PersistentVolume) bool {
	return volume.Spec.CSI.VolumeAttributes["staticVolume"] == "true"
}

// FuseUsers returns, by node, the pods whose mounts would break if that node's plugin were restarted.
func (s *Storage) FuseUsers(driverName string, nodes *Nodes) map[string][]string {
	users := map[string][]string{}
	for _, pod := range s.Pods.List() {
		if len(pod.Spec.Volumes) == 0 || Finished(pod) {
			continue
		}
		node, found := nodes.Get(driverName, pod.Spec.NodeName)
		if found && holdsMounts(node.Plugin) && slices.ContainsFunc(s.VolumesOf(pod), func(volume *corev1.PersistentVolume) bool {
			return Serves(driverName, volume) && (AsksForFuse(volume) || OnlyFuse(node.Node))
		}) {
			users[node.Name] = append(users[node.Name], cache.MetaObjectToName(pod).String())
		}
	}
	return users
}

// holdsMounts is false once the container that ran ceph-fuse has ended, since its mounts have ended with it.
func holdsMounts(plugin *corev1.Pod) bool {
	return slices.ContainsFunc(plugin.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		return status.Name == "plugin" && status.State.Running != nil
	})
}
