package install

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/report"
)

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
	return fmt.Errorf("refusing to %s. It is in use by %s: %s", reason, report.Count(len(stranded[reason]), "volume"), report.Few(stranded[reason]))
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
