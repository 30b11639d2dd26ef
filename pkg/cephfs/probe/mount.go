package probe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/oneshot"
)

// A user without the osd cap can mount and list, so each script moves a file's content.
const (
	readAnyScript = `cd /data && ls >/dev/null && file=$(find . -type f -size +0c 2>/dev/null | head -n 1) &&
{ [ ! -f "$file" ] || head -c 1 "$file" >/dev/null; }`
	writeScript = `echo "$1" | dd of="/data/.$1" conv=fsync`
	// touchScript leaves the directory as it was, apart from its times.
	touchScript    = writeScript + `; status=$?; rm -f "/data/.$1"; exit $status`
	readBackScript = `found=$(cat "/data/.$1") && { [ "$found" = "$1" ] || { echo "read back other content than was written"; exit 1; }; }`
)

// Mounter runs shell scripts on the driver's volumes.
type Mounter struct {
	driver *driver.Driver
	image  string
	// Nodes can mount, in random order.
	Nodes []string
}

// NewMounter fails if no node can mount a volume.
func NewMounter(installed *driver.Driver, nodes *driver.Nodes, image oneshot.Image) (*Mounter, error) {
	m := &Mounter{driver: installed, image: image.Over(installed.CheckImage())}
	for _, node := range nodes.List(installed.Name) {
		if node.CanMount() && !node.Spec.Unschedulable {
			m.Nodes = append(m.Nodes, node.Name)
		}
	}
	if len(m.Nodes) == 0 {
		return nil, errors.New("no ready node has registered the driver " + installed.Name + ": `kubectl cephfs status` says why")
	}
	rand.Shuffle(len(m.Nodes), func(i, j int) { m.Nodes[i], m.Nodes[j] = m.Nodes[j], m.Nodes[i] })
	return m, nil
}

// Prove mounts the directory of a static volume through a copy of it, and reads from it. It writes only if asked to.
func (m *Mounter) Prove(ctx context.Context, s *Session, volume *corev1.PersistentVolume, write bool) error {
	meta := s.Meta()
	twin := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: meta.Name, Labels: meta.Labels}, Spec: *volume.Spec.DeepCopy()}
	twin.Spec.ClaimRef = &corev1.ObjectReference{Namespace: meta.Namespace, Name: meta.Name}
	twin.Spec.CSI.VolumeHandle, twin.Spec.StorageClassName, twin.Spec.NodeAffinity = meta.Name, "", nil
	twin.Spec.VolumeMode, twin.Spec.AccessModes = nil, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	// With a volumeName, the binder's two workers often collide, which costs 15 s. The selector keeps the claim off other volumes.
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: twin.Spec.AccessModes, StorageClassName: ptr.To(""), Selector: &metav1.LabelSelector{MatchLabels: maps.Clone(meta.Labels)},
		Resources: corev1.VolumeResourceRequirements{Requests: twin.Spec.Capacity},
	}}

	volumes, claims := s.client.CoreV1().PersistentVolumes(), s.client.CoreV1().PersistentVolumeClaims(s.namespace)
	if err := kube.Create(ctx, volumes.Create, twin); err != nil {
		return fmt.Errorf("cannot create the trial volume: %w", err)
	}
	// The binder comes back to a claim only after 15 s if it has not seen its volume yet.
	if _, err := kube.Await(ctx, volumes, twin.Name, func(live *corev1.PersistentVolume) (bool, error) {
		return live != nil && live.Status.Phase == corev1.VolumeAvailable, nil
	}); err != nil {
		return fmt.Errorf("the trial volume does not become Available; is kube-controller-manager running? %w", err)
	}
	if err := s.claim(ctx, claim, true); err != nil {
		return err
	}
	script := readAnyScript
	if write {
		script += " && { " + touchScript + "; }"
	}
	if err := m.run(ctx, s, "trial mount", m.Nodes[rand.IntN(len(m.Nodes))], claim.Name, script, !write); err != nil {
		return err
	}
	return errors.Join(kube.Delete(ctx, claims.Delete, claim), kube.Delete(ctx, volumes.Delete, twin))
}

func (s *Session) claim(ctx context.Context, claim *corev1.PersistentVolumeClaim, untilBound bool) error {
	if err := kube.Create(ctx, s.client.CoreV1().PersistentVolumeClaims(s.namespace).Create, claim); err != nil {
		return fmt.Errorf("cannot create the trial claim: %w", err)
	}
	if !untilBound {
		return nil
	}
	return s.awaitBound(ctx, claim.Name)
}

func (s *Session) awaitBound(ctx context.Context, name string) error {
	return await(ctx, s, s.claims, name, "trial claim", func(live *corev1.PersistentVolumeClaim) (bool, error) {
		return live.Status.Phase == corev1.ClaimBound, nil
	})
}

// run has no fsGroup, and so changes no file's owner. It goes through the scheduler, which a class that binds late needs.
func (m *Mounter) run(ctx context.Context, s *Session, title, node, claim, script string, readOnly bool) error {
	plugin := m.driver.DaemonSet.Spec.Template.Spec
	onNode := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}
	_, err := s.Exec(ctx, title+" on node "+node, corev1.PodSpec{
		Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{onNode}}},
		}}},
		Tolerations:      slices.Clone(plugin.Tolerations),
		ImagePullSecrets: plugin.ImagePullSecrets,
		Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim, ReadOnly: readOnly},
		}}},
		Containers: []corev1.Container{{
			Name: "probe", Image: m.image, ImagePullPolicy: plugin.Containers[0].ImagePullPolicy,
			Command:         []string{"sh", "-c", oneshot.Literal(script), "sh", claim},
			VolumeMounts:    []corev1.VolumeMount{{Name: "data", MountPath: "/data", ReadOnly: readOnly}},
			SecurityContext: &corev1.SecurityContext{RunAsUser: ptr.To[int64](0), AllowPrivilegeEscalation: ptr.To(false)},
		}},
	})
	return err
}
