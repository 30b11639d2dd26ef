package cluster

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// logTrouble logs what a failure would otherwise need a second run for, since the cluster vanishes with the tests.
func (c *Cluster) logTrouble(t testing.TB) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	for _, node := range c.Nodes {
		out, _ := node.Command(ctx, "sh", "-c", "grep '^[EF][0-9]' /var/log/kubelet.log | tail -n 5 | cut -c -400").Output()
		t.Logf("last errors of the kubelet on %s:\n%s", node.Name, out)
	}
	show := func(args ...string) {
		out, _ := c.kubectl(ctx, args...).CombinedOutput()
		t.Logf("kubectl %s:\n%s", strings.Join(args, " "), out)
	}
	show("get", "nodes,pods", "--all-namespaces", "--output=wide")
	show("events", "--all-namespaces", "--types=Warning")
	pods, err := c.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	for _, pod := range pods.Items {
		for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if troubled(container) {
				show("logs", "--namespace", pod.Namespace, pod.Name, "--container", container.Name, "--tail=20")
			}
		}
	}
}

func troubled(container corev1.ContainerStatus) bool {
	if ended := container.State.Terminated; ended != nil {
		return ended.ExitCode != 0
	}
	return !container.Ready && container.ContainerID != ""
}
