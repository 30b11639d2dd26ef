package install

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/report"
)

// namesShown bounds a list of names in a message.
const namesShown = 5

// guardVolumes refuses values under which an existing volume could no longer be mounted or deleted.
func (p *Plan) guardVolumes() error {
	stranded := map[string][]string{}
	for _, volume := range p.volumes {
		if reason := p.strands(volume); reason != "" {
			stranded[reason] = append(stranded[reason], volume.Name)
		}
	}
	if len(stranded) == 0 {
		return nil
	}
	reason := slices.Min(slices.Collect(maps.Keys(stranded)))
	return fmt.Errorf("refusing to %s. It is in use by %s: %s", reason, report.Count(len(stranded[reason]), "volume"), report.Some(stranded[reason], namesShown))
}

// strands says what the desired values would take from a volume, or "".
func (p *Plan) strands(volume *corev1.PersistentVolume) string {
	before, after := p.deployed, p.desired.config
	if before.DriverName != after.DriverName && driver.Serves(before.DriverName, volume) {
		return "rename the driver " + before.DriverName
	} else if !driver.Serves(after.DriverName, volume) {
		return ""
	}
	attributes := volume.Spec.CSI.VolumeAttributes
	id := attributes["clusterID"]
	old, next := before.Clusters[id], after.Clusters[id]
	// A first install answers for the volumes that an earlier one left; an upgrade only for what it changes.
	if id == "" || old == nil && (next == nil && before.DriverName != "") {
		return ""
	} else if next == nil {
		return fmt.Sprintf("change or drop the cluster ID %[1]s: keep it with --cluster-id %[1]s, or add another cluster with --storage-class NAME", id)
	}
	if reason := p.losesKey(volume); reason != "" || driver.IsStatic(volume) {
		return reason
	}
	group := next.group()
	if path := strings.Split(attributes["subvolumePath"], "/"); len(path) > 3 && old == nil {
		group = path[2] // The path is /volumes/GROUP/NAME/UUID.
	} else if old != nil {
		group = old.group()
	}
	if group != next.group() {
		return fmt.Sprintf("change the subvolume group %s of cluster %s", group, id)
	} else if old != nil && old.radosNamespace() != next.radosNamespace() {
		return fmt.Sprintf("change the RADOS namespace %s of cluster %s", old.radosNamespace(), id)
	}
	return ""
}

// losesKey catches a new user in a volume's Secret that no class, and so no preflight, ties to the volume's filesystem.
func (p *Plan) losesKey(volume *corev1.PersistentVolume) string {
	secret, used, attributes := p.desired.secret, volume.Spec.CSI.NodeStageSecretRef, volume.Spec.CSI.VolumeAttributes
	if secret == nil || used == nil || used.Namespace != secret.Namespace || used.Name != secret.Name {
		return ""
	}
	serves := func(class *class) bool {
		return class.SecretName == secret.Name && class.ClusterID == attributes["clusterID"] && class.FSName == attributes["fsName"]
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(p.deployed.Classes)), serves) || slices.ContainsFunc(slices.Collect(maps.Values(p.desired.config.Classes)), serves) {
		return ""
	}
	return fmt.Sprintf("give Secret %s to another filesystem than %s: add that one with --storage-class NAME", secret.Name, attributes["fsName"])
}

// kubeletDirOf returns the kubelet's folder of a distribution that moves it, or "".
func kubeletDirOf(node *corev1.Node) string {
	switch {
	case strings.Contains(node.Status.NodeInfo.KubeletVersion, "+k0s"):
		return "/var/lib/k0s/kubelet"
	case node.Labels["microk8s.io/cluster"] != "":
		return "/var/snap/microk8s/common/var/lib/kubelet"
	}
	return ""
}

// fitToNodes sets the values that follow from the nodes and from the volumes on them.
func (p *Plan) fitToNodes() error {
	var layer config
	nodes, current := p.nodes.All.List(), p.desired.config
	if _, chosen := p.desired.values["kubeletDir"]; !chosen && p.deployed.KubeletDir == "" {
		for _, node := range nodes {
			if dir := kubeletDirOf(node); dir != "" {
				layer.KubeletDir = dir
				p.note(report.Info, "kubelet-dir", "the kubelet's folder is taken to be "+dir+", going by node "+node.Name, "")
				break
			}
		}
	}
	// The chart sees only its own classes, and neither old kernels nor the volumes of classes that have since changed.
	fuseClass := slices.ContainsFunc(slices.Collect(maps.Values(current.Classes)), func(class *class) bool { return class.Mounter == "fuse" })
	fuseVolume := slices.ContainsFunc(p.volumes, func(volume *corev1.PersistentVolume) bool {
		return driver.Serves(current.DriverName, volume) && driver.AsksForFuse(volume)
	})
	if !fuseClass && (fuseVolume || slices.ContainsFunc(nodes, driver.OnlyFuse)) {
		layer.Node.UpdateStrategy = "OnDelete"
	}
	if layer.KubeletDir == "" && layer.Node.UpdateStrategy == "" {
		return nil
	}
	return p.desired.set(layer)
}

func (p *Plan) nodesBefore(major, minor uint) (names []string) {
	for _, node := range p.nodes.All.List() {
		if driver.KernelBefore(node, major, minor) && !driver.OnlyFuse(node) {
			names = append(names, node.Name)
		}
	}
	return names
}

// guardKernels catches monitors on port 3300, with which volumes are made but kernels cannot always mount them.
func (p *Plan) guardKernels() error {
	current := p.desired.config
	for _, name := range current.classNames() {
		class := current.Classes[name]
		monitors := current.Clusters[class.ClusterID].Monitors
		v2 := slices.DeleteFunc(slices.Clone(monitors), func(monitor string) bool { return !ceph.SpeaksOnlyV2(monitor) })
		if len(v2) == 0 || class.Mounter == "fuse" || current.choosesProtocol(class) {
			continue
		}
		const fix = "use the monitors' port " + ceph.PortV1 + ", or --mounter fuse"
		if len(v2) < len(monitors) {
			return fmt.Errorf("only some monitors are on port 3300 (%s), and a kernel mount speaks one protocol to all: %s", strings.Join(v2, ", "), fix)
		}
		if old := p.nodesBefore(5, 11); len(old) > 0 {
			return fmt.Errorf("the monitors are on port 3300, which Linux before 5.11 cannot mount from (%s): %s; for kernels with a backport, add --set clusters.%s.kernelMountOptions=ms_mode=prefer-crc",
				report.Some(old, namesShown), fix, class.ClusterID)
		}
		p.note(report.Info, "port-3300", "the monitors of StorageClass "+name+" are on port 3300, so kernel mounts get the option ms_mode=prefer-crc", "")
	}
	return nil
}

// judgeKey warns of a type of key that the image or the kernels may be too old for.
func (p *Plan) judgeKey(class *class, user ceph.User) {
	if user.Key.Type == ceph.AES {
		return
	}
	if user.Key.Type != ceph.AES256K {
		p.note(report.Warning, "key-type", fmt.Sprintf("the key of client.%s has the unknown type %d", user.ID, user.Key.Type), "")
		return
	}
	image, err := version.ParseGeneric(p.desired.config.Images.Plugin.Tag)
	if err == nil && image.LessThan(version.MustParseGeneric("3.17.1")) {
		p.note(report.Warning, "key-type", "client."+user.ID+" has an aes256k key, which needs Ceph-CSI v3.17.1 or later", "choose a newer images.plugin.tag")
	}
	if old := p.nodesBefore(7, 0); len(old) > 0 && class.Mounter != "fuse" {
		p.note(report.Warning, "key-type", "client."+user.ID+" has an aes256k key, which kernel mounts need Linux 7.0 or a backport for; older are: "+report.Some(old, namesShown), "use --mounter fuse, or an aes key")
	}
}
