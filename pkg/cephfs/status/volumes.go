package status

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/legacy"
	"github.com/kubestead/kubestead/pkg/cephfs/migrate"
	"github.com/kubestead/kubestead/pkg/report"
)

func (o *observer) addPendingClaims(s *Status) {
	for _, claim := range o.storage.Claims.List() {
		if claim.Status.Phase != corev1.ClaimPending {
			continue
		}
		object, name := "claim "+cache.MetaObjectToName(claim).String(), ptr.Deref(claim.Spec.StorageClassName, "")
		if slices.ContainsFunc(legacy.Classes(o.driver.OtherClasses), func(class legacy.Class) bool { return class.Name == name }) {
			s.add(report.Warning, "legacy-class", object, "it waits for the old provisioner, which cannot make volumes on Kubernetes 1.20 and later", "run `kubectl cephfs migrate --all --retire-provisioner`")
		}
		class, err := o.driver.Class(name)
		if name == "" || err != nil {
			continue
		}
		if cause, found := o.warnings.About(claim); found {
			s.Findings = append(s.Findings, cause.Finding(object))
		} else if ptr.Deref(class.VolumeBindingMode, "") != storagev1.VolumeBindingWaitForFirstConsumer {
			s.add(report.Warning, "claim-pending", object, "it waits for its volume, and the driver has reported no error", "")
		}
	}
}

func (o *observer) addFailedMounts(s *Status) {
	onCephFS := func(volume *corev1.PersistentVolume) bool {
		return driver.Serves(s.Driver, volume) || volume.Spec.CephFS != nil
	}
	for _, pod := range o.storage.Pods.List() {
		if pod.Status.Phase != corev1.PodPending || !slices.ContainsFunc(o.storage.VolumesOf(pod), onCephFS) {
			continue
		}
		if cause, found := o.warnings.About(pod, "FailedMount", "FailedAttachVolume"); found {
			s.Findings = append(s.Findings, cause.Finding("pod "+cache.MetaObjectToName(pod).String()+" on node "+pod.Spec.NodeName))
		}
	}
}

func rowOf(volume *corev1.PersistentVolume, origin string) Volume {
	row := Volume{Name: volume.Name, Phase: string(volume.Status.Phase), Origin: origin, ReclaimPolicy: string(volume.Spec.PersistentVolumeReclaimPolicy), Path: migrate.PathOf(volume)}
	if claim := volume.Spec.ClaimRef; claim != nil {
		row.Claim = claim.Namespace + "/" + claim.Name
	}
	return row
}

func (o *observer) addVolumes(s *Status) {
	volumes, replaced := o.storage.Volumes.List(), map[string]bool{}
	for _, volume := range volumes {
		if !driver.Serves(s.Driver, volume) {
			continue
		}
		origin := "dynamic"
		if driver.IsStatic(volume) {
			origin = "static"
		}
		if journal, err := migrate.JournalOf(volume); err != nil {
			s.add(report.Error, "journal-unreadable", "volume "+volume.Name, err.Error(), "")
		} else if journal != nil {
			if origin, replaced[journal.OldVolume] = "migrated", true; journal.Phase != migrate.Migrated {
				s.addUnfinished(journal)
			}
		}
		s.Volumes = append(s.Volumes, rowOf(volume, origin))
	}

	var claims []string
	for _, volume := range volumes {
		if volume.Spec.CephFS == nil {
			continue
		}
		row := rowOf(volume, "in-tree")
		if volume.Status.Phase == corev1.VolumeBound {
			claims = append(claims, row.Claim)
		} else if replaced[volume.Name] {
			row.Origin = "replaced"
		}
		s.Legacy = append(s.Legacy, row)
	}
	if len(claims) > 0 {
		s.add(report.Warning, "legacy-volumes", "", fmt.Sprintf("%s on in-tree cephfs volumes, which %s: %s", report.Count(len(claims), "claim"), o.inTreeFate(), report.Few(claims)),
			"run `kubectl cephfs migrate --all --dry-run`")
	}
	s.Findings = append(s.Findings, legacy.Inline(o.workloads.Sources(o.storage.Pods.List()))...)
}

func (s *Status) addUnfinished(journal *migrate.Journal) {
	fix := "kubectl cephfs migrate --pvc " + journal.ClaimName().String()
	if journal.Phase == migrate.RollingBack {
		fix += " --rollback"
	}
	s.add(report.Error, "migration-unfinished", "claim "+journal.ClaimName().String(), "it is still "+string(journal.Phase), "unless that run is still going, run `"+fix+"`")
}

func (o *observer) inTreeFate() string {
	removedIn := version.MajorMinor(1, 31)
	if slices.ContainsFunc(o.nodes.All.List(), func(node *corev1.Node) bool {
		kubelet, err := version.ParseGeneric(node.Status.NodeInfo.KubeletVersion)
		return err == nil && kubelet.AtLeast(removedIn)
	}) {
		return "nodes with Kubernetes 1.31 or later, as here, cannot mount"
	}
	return "stop mounting with Kubernetes 1.31"
}
