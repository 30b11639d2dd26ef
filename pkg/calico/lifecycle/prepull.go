package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/calico/probe"
	"github.com/kubestead/kubestead/pkg/calico/roll"
	"github.com/kubestead/kubestead/pkg/report"
)

// concurrentPulls keeps a large cluster from overrunning its registry.
const concurrentPulls = 100

// pullFailures are the reasons for which a container waits once its image has failed to arrive.
var pullFailures = []string{"ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}

// prepull fetches the new images before anything changes, so that no node is without Calico for the length of a download.
// The first node also fetches the Deployments' images, which proves that they exist.
func (u *upgrade) prepull(ctx context.Context) (err error) {
	oldPods, err := u.origin.Pods()
	if err != nil {
		return err
	}
	newPods, err := u.goal.templates.Pods()
	if err != nil {
		return err
	}
	images := map[chart.Workload][]string{}
	for workload, pod := range newPods {
		images[workload] = sets.List(imagesOf(pod).Difference(imagesOf(oldPods[workload])))
	}
	onFirst := slices.Concat(images[chart.Node], images[chart.Typha], images[chart.Controllers])
	if len(onFirst) == 0 {
		return nil
	}
	nodes := u.nodesToMove
	if !u.moving[chart.Node] {
		if nodes, err = u.readyNodes(ctx); err != nil {
			return err
		}
	}
	if len(nodes) == 0 {
		return nil
	} else if len(images[chart.Node]) == 0 {
		nodes = nodes[:1]
	}

	session, err := probe.Open(ctx, u.client, "prepull", probe.Options{Namespace: u.Namespace})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.Close(ctx)) }()
	u.Progress.Startf("images", "pulling %s on %s", strings.Join(onFirst, ", "), report.Count(len(nodes), "node"))
	// One node finds a wrong name before all of them ask for it.
	if err := u.pull(ctx, session, pullPod(newPods[chart.Node], nodes[0], onFirst)); err != nil {
		return err
	}
	group, pulling := errgroup.WithContext(ctx)
	group.SetLimit(concurrentPulls)
	for _, node := range nodes[1:] {
		group.Go(func() error { return u.pull(pulling, session, pullPod(newPods[chart.Node], node, images[chart.Node])) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	u.Progress.Donef("images", "present on %s", report.Count(len(nodes), "node"))
	return nil
}

func imagesOf(pod *corev1.PodTemplateSpec) sets.Set[string] {
	images := sets.New[string]()
	if pod != nil {
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			images.Insert(container.Image)
		}
	}
	return images
}

func stepNodes(plan *roll.Plan) []string {
	return slices.Concat(plan.Nodes(roll.Healthy), plan.Nodes(roll.Broken), plan.Nodes(roll.Reflector))
}

// pullPod has the kubelet fetch images as it would for calico-node. It has no privileges, and runs nothing of Calico's.
func pullPod(agent *corev1.PodTemplateSpec, node string, images []string) *corev1.Pod {
	pod := &corev1.Pod{Spec: corev1.PodSpec{
		NodeName: node, HostNetwork: true, TerminationGracePeriodSeconds: ptr.To[int64](0),
		Tolerations:        []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		ServiceAccountName: agent.Spec.ServiceAccountName, ImagePullSecrets: agent.Spec.ImagePullSecrets,
	}}
	for i, image := range images {
		// Not every image has this program. A container that fails to start has been pulled all the same.
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{
			Name: fmt.Sprint("image-", i), Image: image, ImagePullPolicy: agent.Spec.Containers[0].ImagePullPolicy, Command: []string{"/bin/true"},
		})
	}
	return pod
}

func (u *upgrade) pull(ctx context.Context, session *probe.Session, pod *corev1.Pod) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	limited, cancel := u.withNodeTimeout(ctx)
	defer cancel()
	pod, err := session.Start(limited, pod, pulled)
	if failure := new(probe.PodError); errors.As(err, &failure) {
		return fmt.Errorf("node %s cannot get the new images: %s%s\nCalico was not changed. Fix the image's name or the registry; --skip-prepull leaves this step out",
			failure.Node, failure.Reason, failure.Evidence)
	} else if err != nil {
		return err
	}
	if pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" {
		u.Progress.Warnf("node %s has no room to pull ahead (%s), so it pulls when its turn comes", pod.Spec.NodeName, pod.Status.Reason)
	}
	return session.Remove(ctx, pod)
}

func pulled(pod *corev1.Pod) (bool, error) {
	have := 0
	for _, status := range pod.Status.ContainerStatuses {
		switch waiting := status.State.Waiting; {
		case waiting != nil && slices.Contains(pullFailures, waiting.Reason):
			return false, fmt.Errorf("%s: %s (%s)", status.Image, waiting.Reason, waiting.Message)
		case waiting == nil, status.ImageID != "", waiting.Reason == "CrashLoopBackOff", strings.HasSuffix(waiting.Reason, "ContainerError"):
			have++
		}
	}
	return have == len(pod.Spec.Containers) || pod.Status.Phase == corev1.PodFailed, nil
}
