package oneshot

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestImageOver(t *testing.T) {
	const usual = "quay.io/cephcsi/cephcsi:v3"
	assert.Equal(t, usual, Image{}.Over(usual))
	assert.Equal(t, "mine:1", Image{Name: "mine:1", Registry: "mirror.test"}.Over(usual))
	assert.Equal(t, "mirror.test/a/cephcsi/cephcsi:v3", Image{Registry: "mirror.test/a/"}.Over(usual))
	assert.Equal(t, "mirror.test/library/busybox", Image{Registry: "mirror.test"}.Over("library/busybox"))
	assert.Equal(t, "mirror.test/busybox", Image{Registry: "mirror.test"}.Over("busybox"))
}

func TestPodKeepsSidecarsAway(t *testing.T) {
	pod := Pod(metav1.ObjectMeta{Labels: map[string]string{"role": "client"}}, corev1.PodSpec{})
	assert.Equal(t, map[string]string{"role": "client", "sidecar.istio.io/inject": "false"}, pod.Labels)
	assert.Equal(t, map[string]string{"linkerd.io/inject": "disabled"}, pod.Annotations)
}
