package probe

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/oneshot"
)

// Exec runs a pod with one container to its end, and returns its termination message. A failed one gives a *Failure.
func (s *Session) Exec(ctx context.Context, title string, spec corev1.PodSpec) (message string, err error) {
	pod := oneshot.Pod(s.Meta(), spec)
	pod.Spec.Containers[0].TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	if err := s.createPod(ctx, pod); err != nil {
		return "", fmt.Errorf("cannot create the %s: %w", title, err)
	}
	err = await(ctx, s, s.pods, pod.Name, title, func(pod *corev1.Pod) (bool, error) {
		var succeeded bool
		if message, succeeded = oneshot.Result(pod); succeeded {
			return true, nil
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
