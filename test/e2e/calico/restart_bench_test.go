//go:build e2e

package calico

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/e2e/cluster"
)

const (
	restartRounds = 7
	// quietTime lets the kubelet clear the last pod away, so that each round starts from rest.
	quietTime = 3 * time.Second
)

// BenchmarkRestartOneNode times the restart of one node's calico-node, on our chart and on Calico's own manifest.
// The two cannot run side by side, so they follow each other.
func BenchmarkRestartOneNode(b *testing.B) {
	cluster.CalicoManifest(b)
	ours, theirs := timeRestarts(b, withChart), timeRestarts(b, withUpstream)
	require.Zero(b, ours.falseReady, "pods of our chart were Ready before their own Felix was")

	fmt.Printf("\nRestart one node of real Calico: median of %d runs\n", restartRounds)
	row := func(work string, ours, theirs []time.Duration) {
		spread := func(samples []time.Duration) string {
			return fmt.Sprintf("%.2f s (%.2f to %.2f)", median(samples).Seconds(), slices.Min(samples).Seconds(), slices.Max(samples).Seconds())
		}
		fmt.Printf("  %-26s our chart %s, Calico's manifest %s, %.2fx\n", work, spread(ours), spread(theirs), float64(median(ours))/float64(median(theirs)))
	}
	row("delete until Ready", ours.ready, theirs.ready)
	row("kubectl calico roll --node", ours.rolled, theirs.rolled)
	fmt.Printf("  false Ready: our chart %d, Calico's manifest %d\n", ours.falseReady, theirs.falseReady)
	b.ReportMetric(float64(median(ours.ready)), "ns/op")
}

type restartTimes struct {
	ready, rolled []time.Duration
	falseReady    int
}

func median(samples []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

func timeRestarts(b *testing.B, install func(testing.TB) (*cluster.Cluster, blackbox.User)) (times restartTimes) {
	c, user := install(b)
	node := c.Workers()[0]
	for range restartRounds {
		time.Sleep(quietTime)
		elapsed, pod := deleteUntilReady(b, c, node)
		times.ready = append(times.ready, elapsed)
		if !ownFelixIsReady(b, node, pod) {
			times.falseReady++
		}

		time.Sleep(quietTime)
		start := time.Now()
		user.Run(plugin, "roll", "--node", node.Name).OK()
		times.rolled = append(times.rolled, time.Since(start))
	}
	return times
}

func deleteUntilReady(b *testing.B, c *cluster.Cluster, node cluster.Node) (time.Duration, *corev1.Pod) {
	source := c.Client.CoreV1().Pods(metav1.NamespaceSystem)
	watcher := kube.NewWatcher(b.Context())
	defer watcher.Stop()
	pods := kube.Watch(watcher, source, kube.Query[*corev1.Pod]{Labels: "k8s-app=calico-node", Fields: "spec.nodeName=" + node.Name})
	require.NoError(b, watcher.Sync(b.Context()))
	old := pods.List()[0]

	start := time.Now()
	require.NoError(b, source.Delete(b.Context(), old.Name, metav1.DeleteOptions{}))
	var replacement *corev1.Pod
	require.NoError(b, watcher.Until(b.Context(), func() (bool, error) {
		for _, replacement = range pods.List() {
			if replacement.UID != old.UID && kube.PodReady(replacement) {
				return true, nil
			}
		}
		return false, nil
	}))
	return time.Since(start), replacement
}

// ownFelixIsReady reports whether the process on Felix's health port belongs to this pod, and says that it is ready.
func ownFelixIsReady(t testing.TB, node cluster.Node, pod *corev1.Pod) bool {
	return strings.Contains(node.Shell(t, `pid=$(ss -Hltnp 'sport = :9099' | sed -n 's/.*pid=\([0-9]*\).*/\1/p' | head -1)
		if [ -n "$pid" ] && busybox wget -q -O /dev/null http://127.0.0.1:9099/readiness; then cat "/proc/$pid/cgroup"; fi`), string(pod.UID))
}
