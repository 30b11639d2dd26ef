package calicolifecycle

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

func TestTyphaComesBeforeTheNodesAndGoesAfterThem(t *testing.T) {
	s := installed(t, 3)
	s.run("upgrade", "--yes", "--set", "typha.enabled=true").OK()
	require.Len(t, s.pods("k8s-app=calico-typha"), 2)
	require.NotNil(t, s.install().Typha)

	s.run("upgrade", "--node", "node-1", "--set", "typha.enabled=false").OK("paused")
	require.Len(t, s.pods("k8s-app=calico-typha"), 2)
	s.run("upgrade", "--yes").OK()
	require.Empty(t, s.pods("k8s-app=calico-typha"))
	s.requireFinished(current)
}

func TestTyphaIsAwaitedUntilItsServiceHasAnEndpoint(t *testing.T) {
	for _, command := range []string{"install", "upgrade"} {
		t.Run(command, func(t *testing.T) {
			s := newSite(t, 2)
			if command == "upgrade" {
				s.run("install").OK()
			}
			// The quota holds back the controller that follows the pods, as a busy one lags.
			s.Kubectl(t, "-n", namespace, "create", "quota", "lag", "--hard=count/endpointslices.discovery.k8s.io=0")
			s.Eventually(t, "the quota is in force", func() bool {
				trial := &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{Name: "trial"}, AddressType: discoveryv1.AddressTypeIPv4}
				_, err := s.Client.DiscoveryV1().EndpointSlices(namespace).Create(t.Context(), trial, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
				return err != nil && strings.Contains(err.Error(), "exceeded quota")
			})
			process := s.start(command, "--yes", "--set", "typha.enabled=true")()
			process.AwaitStderr("Service kube-system/calico-typha: waiting for a ready endpoint")
			s.Kubectl(t, "-n", namespace, "delete", "quota", "lag")
			process.Wait().OK()
			require.NoError(t, s.AddIPPool(t.Context(), lab.PodCIDR))
			s.run("status").OK()
		})
	}
}

func TestAResumedUpgradeWaitsForTheTyphaThatItTurnedOn(t *testing.T) {
	s := installed(t, 2)
	s.SetBehavior(func(pod *corev1.Pod) lab.Behavior {
		return lab.Behavior{NeverReady: pod.Labels["k8s-app"] == "calico-typha"}
	})
	const waiting = "Deployment kube-system/calico-typha: waiting for its pods"
	start := s.start("upgrade", "--yes", "--set", "typha.enabled=true")
	first := start()
	first.AwaitStderr(waiting)
	first.Signal(os.Interrupt)
	first.Wait().Exits(1)

	second := start()
	second.AwaitStderr(waiting)
	s.SetBehavior(nil)
	second.Wait().OK()
	s.requireFinished(current)
}

func TestTurningTyphaOnAndOffSurvivesAKillAfterEachWrite(t *testing.T) {
	s := installed(t, 2)
	turn := func(on bool) []string {
		return []string{"upgrade", "--yes", "--skip-prepull", "--set", fmt.Sprint("typha.enabled=", on), "--set", "typha.replicas=1"}
	}
	want := map[bool]map[string]string{}
	for _, on := range []bool{true, false} {
		s.run(turn(on)...).OK()
		want[on] = s.state()
	}
	for n, more := 1, true; more; n++ {
		more = false
		for _, on := range []bool{true, false} {
			s.proxy.Forget()
			last, killed := s.proxy.KillAfterWrite(n, s.start(turn(on)...))
			if killed {
				more = true
				s.run(turn(on)...).OK()
			}
			require.Equal(t, want[on], s.state(), "turning Typha on: %t; killed after write %d, %s", on, n, last)
		}
	}
}

func TestTurningTyphaOnNamesTheRightsThatItsGateNeeds(t *testing.T) {
	s := installed(t, 2)
	var reader []kube.Right
	for _, group := range []string{"", ".apps", ".policy", ".rbac.authorization.k8s.io", ".apiextensions.k8s.io", ".crd.projectcalico.org"} {
		reader = append(reader, kube.Rights("", "*"+group, "get", "list", "watch")...)
	}
	s.proxy = proxy.New(t, s.Account(t, reader...))
	s.user = s.proxy.User(t)
	s.refuses("upgrade --yes --set typha.enabled=true", "lacks rights", "watch endpointslices.discovery.k8s.io")
}
