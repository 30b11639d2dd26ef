package release_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

const plantedKey = "planted-key-7d1f"

func TestMain(m *testing.M) { lab.Main(m) }

var (
	chart  = filepath.Join(blackbox.Root(), "test", "integration", "release", "testdata", "chart")
	sample = filepath.Join(blackbox.Root(), ".tools", "bin", "kubectl-sample")
	build  = sync.OnceValue(func() error { return exec.Command("go", "build", "-ldflags=-s -w", "-o", sample, "./sample").Run() })
)

// site is a cluster of two nodes, with a user who reaches it through a proxy.
type site struct {
	*lab.Lab
	t     *testing.T
	proxy *proxy.Proxy
	user  blackbox.User
}

func newSite(t *testing.T) site {
	require.NoError(t, build())
	cluster := lab.Get(t, lab.Nodes(2)...)
	between := proxy.New(t, cluster.Kubeconfig)
	return site{Lab: cluster, t: t, proxy: between, user: between.User(t).With("CHART="+chart, "KEY="+plantedKey)}
}

func (s site) install(args ...string) blackbox.Result {
	s.t.Helper()
	return s.user.Run(sample, append([]string{"install"}, args...)...)
}

// history returns "REVISION STATUS" for each record.
func (s site) history() (lines []string) {
	records, err := kube.List(s.t.Context(), s.Client.CoreV1().Secrets("shop"), kube.Query[*corev1.Secret]{Labels: "owner=helm"})
	require.NoError(s.t, err)
	for _, record := range records {
		lines = append(lines, fmt.Sprint(record.Labels["version"], " ", record.Labels["status"]))
	}
	return lines
}

func (s site) daemonSet() *appsv1.DaemonSet {
	set, err := s.Client.AppsV1().DaemonSets("shop").Get(s.t.Context(), "web", metav1.GetOptions{})
	require.NoError(s.t, err)
	return set
}

func (s site) container() corev1.Container { return s.daemonSet().Spec.Template.Spec.Containers[0] }

func (s site) hasConfigMap(name string) bool {
	_, err := s.Client.CoreV1().ConfigMaps("shop").Get(s.t.Context(), name, metav1.GetOptions{})
	return err == nil
}

// withImage makes the pods of one image behave in some way.
func (s site) withImage(image string, behavior lab.Behavior) {
	s.SetBehavior(func(pod *corev1.Pod) lab.Behavior {
		if pod.Spec.Containers[0].Image == image {
			return behavior
		}
		return lab.Behavior{}
	})
}
