package tiller

import (
	"cmp"
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubestead/kubestead/pkg/kube"
)

// userSearch names the objects of one kind that run as an account.
type userSearch func(ctx context.Context, account string) ([]string, error)

// otherUsers lists what runs as an account besides Tiller, or will when it is next scaled or scheduled.
func otherUsers(ctx context.Context, client *kube.Client, account types.NamespacedName) ([]string, error) {
	apps, namespace := client.AppsV1(), account.Namespace
	found, err := kube.Map(ctx, []userSearch{
		among("Deployment", apps.Deployments(namespace), func(o *appsv1.Deployment) *corev1.PodSpec { return &o.Spec.Template.Spec }),
		among("StatefulSet", apps.StatefulSets(namespace), func(o *appsv1.StatefulSet) *corev1.PodSpec { return &o.Spec.Template.Spec }),
		among("DaemonSet", apps.DaemonSets(namespace), func(o *appsv1.DaemonSet) *corev1.PodSpec { return &o.Spec.Template.Spec }),
		among("CronJob", client.BatchV1().CronJobs(namespace), func(o *batchv1.CronJob) *corev1.PodSpec { return &o.Spec.JobTemplate.Spec.Template.Spec }),
		among("Pod", client.CoreV1().Pods(namespace), func(pod *corev1.Pod) *corev1.PodSpec {
			if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
				return nil
			}
			return &pod.Spec
		}),
	}, func(ctx context.Context, search userSearch) ([]string, error) { return search(ctx, account.Name) })
	return slices.Concat(found...), err
}

func among[T kube.Object, L runtime.Object](kind string, source kube.Source[L], podOf func(T) *corev1.PodSpec) userSearch {
	return func(ctx context.Context, account string) (users []string, err error) {
		objects, err := kube.List(ctx, source, kube.Query[T]{})
		for _, object := range objects {
			isTiller := hasTillerLabels(object) || kind == "Deployment" && object.GetName() == usualName ||
				kind == "Pod" && strings.HasPrefix(object.GetGenerateName(), usualName+"-")
			if pod := podOf(object); pod != nil && !isTiller && accountOf(pod) == account {
				users = append(users, kind+" "+object.GetName())
			}
		}
		return users, err
	}
}

func accountOf(pod *corev1.PodSpec) string { return cmp.Or(pod.ServiceAccountName, "default") }
