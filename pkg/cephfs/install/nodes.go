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
				report.Few(old), fix, class.ClusterID)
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
		p.note(report.Warning, "key-type", "client."+user.ID+" has an aes256k key, which kernel mounts need Linux 7.0 or a backport for; older are: "+report.Few(old), "use --mounter fuse, or an aes key")
	}
}
