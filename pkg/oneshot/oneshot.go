// Package oneshot holds what all short-lived pods of the commands have in common: probes, trial mounts and image pulls.
package oneshot

import (
	"cmp"
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/kube"
)

// ErrDeleted says that an object went while it was waited for.
var ErrDeleted = errors.New("something deleted it")

// Image is the user's say in which image a pod runs.
type Image struct {
	// Name replaces the image, and Registry only its host.
	Name, Registry string
}

// Over returns the image to run in place of the usual one.
func (i Image) Over(usual string) string {
	if i.Name != "" || i.Registry == "" {
		return cmp.Or(i.Name, usual)
	}
	return strings.TrimSuffix(i.Registry, "/") + "/" + strings.TrimPrefix(usual, kube.ParseImage(usual).Host+"/")
}

// Pod returns a pod that runs once, ends when its own containers do, and gets no token.
func Pod(meta metav1.ObjectMeta, spec corev1.PodSpec) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: *meta.DeepCopy(), Spec: *spec.DeepCopy()}
	// A service mesh's sidecar would keep the pod from finishing, and carry the traffic that a probe tests.
	metav1.SetMetaDataLabel(&pod.ObjectMeta, "sidecar.istio.io/inject", "false")
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "linkerd.io/inject", "disabled")
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	pod.Spec.TerminationGracePeriodSeconds = cmp.Or(spec.TerminationGracePeriodSeconds, ptr.To[int64](1))
	pod.Spec.AutomountServiceAccountToken, pod.Spec.EnableServiceLinks = ptr.To(false), ptr.To(false)
	return pod
}

// Unprivileged makes a container meet the restricted Pod Security level.
func Unprivileged() *corev1.SecurityContext {
	const nobody = 65534
	return &corev1.SecurityContext{
		RunAsNonRoot: ptr.To(true), RunAsUser: ptr.To[int64](nobody), RunAsGroup: ptr.To[int64](nobody), AllowPrivilegeEscalation: ptr.To(false),
		Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

// Literal keeps the kubelet from expanding $(NAME) and $$ in a command or a variable's value.
func Literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// Result returns the termination message of a pod whose container has succeeded.
func Result(pod *corev1.Pod) (message string, succeeded bool) {
	for _, status := range pod.Status.ContainerStatuses {
		if ended := status.State.Terminated; ended != nil && ended.ExitCode == 0 {
			return ended.Message, true
		}
	}
	return "", false
}

// Await waits until done accepts an object that has just been created, and so may not be in the view yet.
func Await[T kube.Object](ctx context.Context, watcher *kube.Watcher, view *kube.View[T], namespace, name string, done func(T) (bool, error)) error {
	seen := false
	return watcher.Until(ctx, func() (bool, error) {
		object, found := view.Get(namespace, name)
		if !found && seen {
			return false, ErrDeleted
		} else if seen = found; !found {
			return false, nil
		}
		return done(object)
	})
}
