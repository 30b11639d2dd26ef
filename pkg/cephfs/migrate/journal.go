package migrate

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/kubestead/kubestead/pkg/cephfs/workload"
)

const (
	// journalAnnotation is on the new volume, so that one write makes both.
	journalAnnotation = "kubestead.io/cephfs-migration"
	journalVersion    = 1
)

// Phase is how far a claim's migration has come.
type Phase string

// A journal is unfinished in every phase but Migrated. A finished rollback leaves none.
const (
	Migrating   Phase = "migrating"
	Migrated    Phase = "migrated"
	RollingBack Phase = "rolling-back"
)

// Journal holds all that a later run needs to finish or undo a claim's migration.
type Journal struct {
	Version   int    `json:"version"`
	Phase     Phase  `json:"phase"`
	OldVolume string `json:"oldVolume"`
	// Claim is what to create once the claim is deleted. A finished journal keeps only its name.
	Claim corev1.PersistentVolumeClaim `json:"claim"`
	// Scaled are the workloads to scale back.
	Scaled []workload.Scale `json:"scaled,omitempty"`
}

// JournalOf returns a volume's journal, or nil if it has none.
func JournalOf(volume *corev1.PersistentVolume) (*Journal, error) {
	text, found := volume.Annotations[journalAnnotation]
	if !found {
		return nil, nil
	}
	var journal Journal
	err := json.Unmarshal([]byte(text), &journal)
	switch {
	case journal.Version > journalVersion:
		return nil, fmt.Errorf("a newer release of this plugin wrote the journal on volume %s (version %d): use that release", volume.Name, journal.Version)
	case err != nil || journal.Version < 1 || journal.OldVolume == "" || journal.Claim.Name == "":
		return nil, fmt.Errorf("the journal on volume %s is damaged: restore its annotation %s, or remove it if the claim is Bound", volume.Name, journalAnnotation)
	}
	return &journal, nil
}

// ClaimName names the journal's claim.
func (j *Journal) ClaimName() cache.ObjectName { return cache.MetaObjectToName(&j.Claim) }

func (j *Journal) String() string {
	text, _ := json.Marshal(j) // Plain data always encodes.
	return string(text)
}

// blueprint returns what of a claim is the user's. A copied bind-completed annotation would make the new claim Lost.
func blueprint(claim *corev1.PersistentVolumeClaim) corev1.PersistentVolumeClaim {
	claim = claim.DeepCopy()
	maps.DeleteFunc(claim.Annotations, func(key, _ string) bool {
		return strings.HasPrefix(key, "pv.kubernetes.io/") || strings.HasPrefix(key, "volume.kubernetes.io/") || key == "volume.beta.kubernetes.io/storage-provisioner"
	})
	claim.Spec.VolumeName = ""
	// Without a class, the claim would be given the cluster's default.
	if _, annotated := claim.Annotations[corev1.BetaStorageClassAnnotation]; claim.Spec.StorageClassName == nil && !annotated {
		claim.Spec.StorageClassName = new(string)
	}
	return corev1.PersistentVolumeClaim{Spec: claim.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: claim.Namespace, Name: claim.Name, Labels: claim.Labels, Annotations: claim.Annotations, OwnerReferences: claim.OwnerReferences,
	}}
}
