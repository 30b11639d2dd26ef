package probe

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/kube"
)

// Literal keeps the kubelet from expanding $(NAME) and $$ in a command or a variable's value.
func Literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// Exec runs a pod with one container to its end, and returns its termination message. A failed one gives a *Failure.
func (s *Session) Exec(ctx context.Context, title string, spec corev1.PodSpec) (message string, err error) {
	pod := &corev1.Pod{ObjectMeta: s.Meta(), Spec: *spec.DeepCopy()}
	// A sidecar would keep the pod from ever finishing.
	pod.Labels["sidecar.istio.io/inject"], pod.Annotations = "false", map[string]string{"linkerd.io/inject": "disabled"}
	pod.Spec.RestartPolicy, pod.Spec.TerminationGracePeriodSeconds = corev1.RestartPolicyNever, ptr.To[int64](1)
	pod.Spec.AutomountServiceAccountToken, pod.Spec.EnableServiceLinks = ptr.To(false), ptr.To(false)
	pod.Spec.Containers[0].TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	if err := s.createPod(ctx, pod); err != nil {
		return "", fmt.Errorf("cannot create the %s: %w", title, err)
	}
	err = await(ctx, s, s.pods, pod.Name, title, func(pod *corev1.Pod) (bool, error) {
		for _, status := range pod.Status.ContainerStatuses {
			if ended := status.State.Terminated; ended != nil && ended.ExitCode == 0 {
				message = ended.Message
				return true, nil
			}
		}
		if trouble := kube.PodTrouble(pod); trouble.Hopeless {
			return false, &Failure{title, driver.Explain(trouble.Reason)}
		}
		return false, nil
	})
	if err != nil {
		return "", err
	}
	return message, kube.Delete(ctx, s.client.CoreV1().Pods(s.namespace).Delete, pod)
}

func (s *Session) createPod(ctx context.Context, pod *corev1.Pod) error {
	core := s.client.CoreV1()
	err := kube.Create(ctx, core.Pods(s.namespace).Create, pod)
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), `serviceaccount "default" not found`) {
		return err
	}
	// A new namespace refuses pods until its controller has made this account.
	if _, err := kube.Await(ctx, core.ServiceAccounts(s.namespace), "default", func(account *corev1.ServiceAccount) (bool, error) { return account != nil, nil }); err != nil {
		return err
	}
	return kube.Create(ctx, core.Pods(s.namespace).Create, pod)
}
