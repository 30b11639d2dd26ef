package migrate

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubestead/kubestead/pkg/cephfs/workload"
)

func withJournal(text string) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pvc-1-csi", Annotations: map[string]string{journalAnnotation: text}}}
}

// Clusters hold journals of this form, so the sample must never change.
func TestJournalVersion1(t *testing.T) {
	sample, err := os.ReadFile("testdata/journal-v1.json")
	require.NoError(t, err)
	live := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: "data-db-0", UID: "77", ResourceVersion: "9", Finalizers: []string{claimProtection}, Labels: map[string]string{"team": "blue"},
			Annotations: map[string]string{
				"meta.helm.sh/release-name": "shop", "pv.kubernetes.io/bind-completed": "yes",
				"volume.kubernetes.io/selected-node": "node-1", "volume.beta.kubernetes.io/storage-provisioner": "ceph.com/cephfs",
			},
		},
		Spec: corev1.PersistentVolumeClaimSpec{
			VolumeName: "pvc-1", AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany},
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		},
		Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound},
	}
	written := &Journal{Version: journalVersion, Phase: Migrating, OldVolume: "pvc-1", Claim: blueprint(live), Scaled: []workload.Scale{
		{Kind: "StatefulSet", Namespace: "shop", Name: "db", UID: "5d1e", Replicas: 3, DeletesClaims: true},
	}}
	assert.JSONEq(t, string(sample), written.String())
	read, err := JournalOf(withJournal(string(sample)))
	require.NoError(t, err)
	assert.Equal(t, written.String(), read.String())

	_, err = JournalOf(withJournal(`{"version": 2, "claim": "of another form"}`))
	require.ErrorContains(t, err, "a newer release")
	_, err = JournalOf(withJournal(string(sample[:80])))
	require.ErrorContains(t, err, "damaged")
}

func TestClaimsWithAWorkloadInCommonMoveTogether(t *testing.T) {
	move := func(claim string, replicas int32, owners ...string) *Move {
		m := &Move{Claim: claim}
		for _, owner := range owners {
			m.ScaleDown = append(m.ScaleDown, workload.Scale{UID: types.UID(owner), Replicas: replicas})
		}
		return m
	}
	moves := []*Move{move("a", 3, "web"), move("b", 0), move("c", 1, "db"), move("d", 0, "web", "db"), move("e", 1, "cron")}
	var groups []string
	for _, group := range sharingOwners(moves) {
		var claims string
		for _, move := range group {
			claims += move.Claim
		}
		groups = append(groups, claims)
	}
	assert.Equal(t, []string{"adc", "b", "e"}, groups)
	assert.ElementsMatch(t, []workload.Scale{{UID: "web", Replicas: 3}, {UID: "db", Replicas: 1}}, ownersOf(moves[:4]))
}

func TestLongNamesStayValidAndDistinct(t *testing.T) {
	long := strings.Repeat("a", 252)
	assert.Equal(t, "pvc-1-csi", withSuffix("pvc-1", "-csi"))
	assert.Less(t, len(withSuffix(long+"b", "-csi")), 253)
	assert.NotEqual(t, withSuffix(long+"b", "-csi"), withSuffix(long+"c", "-csi"))
}
