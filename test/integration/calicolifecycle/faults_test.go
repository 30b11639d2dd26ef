package calicolifecycle

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/blackbox"
	fixtures "github.com/kubestead/kubestead/test/fixtures/calico"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

// state describes all that the commands leave behind, apart from what differs from run to run.
func (s *site) state() map[string]string {
	s.t.Helper()
	state := map[string]string{}
	note := func(key string, value any) {
		text, err := json.Marshal(value)
		require.NoError(s.t, err)
		state[key] = string(text)
	}
	for _, resource := range []string{
		"configmaps.v1.", "serviceaccounts.v1.", "daemonsets.v1.apps", "deployments.v1.apps", "poddisruptionbudgets.v1.policy",
		"clusterroles.v1.rbac.authorization.k8s.io", "clusterrolebindings.v1.rbac.authorization.k8s.io",
	} {
		parsed, _ := schema.ParseResourceArg(resource)
		objects, err := kube.List(s.t.Context(), s.Client.Dynamic.Resource(*parsed), kube.Query[*unstructured.Unstructured]{Labels: "!kubernetes.io/bootstrapping"})
		require.NoError(s.t, err)
		for _, object := range objects {
			if name := object.GetName(); strings.HasPrefix(name, "calico") {
				object.Object["metadata"], object.Object["status"] = object.GetLabels(), nil
				note(resource+name, object.Object)
			}
		}
	}
	for _, pod := range s.pods("") {
		note(fmt.Sprint("pod ", pod.Labels["k8s-app"], " ", pod.Spec.Containers[0].Image), kube.PodReady(pod))
	}
	if latest := s.release().Latest(); latest != nil {
		note("release", []any{latest.Status, latest.Values})
	}
	return state
}

func (s *site) start(args ...string) func() *blackbox.Process {
	return func() *blackbox.Process { return s.user.Start(plugin, append(args, "--timeout=90s")...) }
}

func (s *site) reset() {
	require.NoError(s.t, s.Reset(s.t.Context()))
	require.NoError(s.t, s.AddNodes(s.t.Context(), lab.Nodes(2)...))
}

func TestInstallAndUninstallSurviveAKillAfterEachWrite(t *testing.T) {
	s := installed(t, 2)
	whole := s.state()
	// Each command sets the stage for the other.
	for n, more := 1, true; more; n++ {
		more = false
		for _, c := range []struct {
			args []string
			want map[string]string
		}{{[]string{"uninstall", "--yes"}, map[string]string{}}, {[]string{"install"}, whole}} {
			last, killed := s.proxy.KillAfterWrite(n, s.start(c.args...))
			if killed {
				more = true
				s.run(c.args...).OK()
			}
			require.Equal(t, c.want, s.state(), "%s killed after write %d, %s", c.args[0], n, last)
		}
	}
}

func TestInstallSurvivesAKillAmongTheCRDs(t *testing.T) {
	s := newSite(t, 1)
	s.removeCRDs("ippools.crd.projectcalico.org", "tiers.crd.projectcalico.org")
	last, _ := s.proxy.KillAfterWrite(2, s.start("install"))
	require.Contains(t, last.Path, "customresourcedefinitions")
	s.run("install").OK()
	require.Equal(t, 22, s.calicoCRDs())
}

func TestAdoptSurvivesAKillAfterEachWrite(t *testing.T) {
	s := newSite(t, 0)
	setUp := func() {
		s.reset()
		s.Apply(t, fixtures.Read(t, "manifest"))
		s.awaitRest()
	}
	setUp()
	s.run("adopt").OK()
	want := s.state()
	proxy.KillAfterEachWrite(t, 10, func(int) proxy.Round {
		setUp()
		before := s.uids()
		return proxy.Round{Proxy: s.proxy, Start: s.start("adopt"), Check: func() {
			require.Equal(t, want, s.state())
			require.Equal(t, before, s.uids())
		}}
	})
}

func TestUpgradeSurvivesAKillAfterEachWrite(t *testing.T) {
	s := installed(t, 2, "--version", current)
	want := map[string]map[string]string{current: s.state()}
	s.run("upgrade", "--yes", "--version", next).OK()
	want[next] = s.state()
	// Going back and forth between two versions spares a fresh install for each write.
	for n := 1; ; n++ {
		version := []string{next, current}[n%2]
		args := []string{"upgrade", "--yes", "--version", version}
		s.proxy.Forget()
		last, killed := s.proxy.KillAfterWrite(n, s.start(args...))
		if !killed {
			require.Greater(t, n, 20)
			return
		}
		moved := s.pods("k8s-app=calico-node")
		s.run(args...).OK()
		require.Equal(t, want[version], s.state(), "killed after write %d, %s", n, last)
		for _, pod := range moved {
			if strings.HasSuffix(pod.Spec.Containers[0].Image, version) {
				require.Equal(t, pod.UID, s.uids()["calico-node on "+calico.PodNode(pod)], "restarted twice after write %d, %s", n, last)
			}
		}
	}
}

func TestPuttingBackSurvivesAKillAfterEachWrite(t *testing.T) {
	s := installed(t, 2)
	want, untouched := s.state(), s.uids()["calico-node on node-2"]
	s.breakPods("calico-node", next)
	args := []string{"upgrade", "--yes", "--skip-prepull", "--version", next}
	s.run(args...).Exits(1)
	writes := s.proxy.Writes()
	canary := slices.IndexFunc(writes, func(write proxy.Request) bool { return strings.Contains(write.Path, "/pods/") })
	// The last two release the Leases.
	for n := canary + 1; n < len(writes)-2; n++ {
		s.proxy.Forget()
		last, _ := s.proxy.KillAfterWrite(n, s.start(args...))
		s.run(args...).Exits(1, "no other node was touched")
		require.Equal(t, want, s.state(), "killed after write %d, %s", n, last)
		require.Equal(t, untouched, s.uids()["calico-node on node-2"], "killed after write %d, %s", n, last)
	}
}

func TestEveryCommandGetsThroughABadDay(t *testing.T) {
	s := running(t, 2, fixtures.Read(t, "manifest"))
	s.proxy.SetFaults(proxy.Flaky(3))
	s.adopt()
	s.run("upgrade", "--yes", "--version", next).OK()
	s.requireFinished(next)
	s.run("uninstall", "--yes").OK()
	require.Empty(t, s.state())
	s.run("install").OK("is ready")
}

func TestUpgradeOutlivesAnAPIServerRestartAndADeletedNode(t *testing.T) {
	s := installed(t, 3)
	s.SetBehavior(func(pod *corev1.Pod) lab.Behavior {
		if pod.Labels["k8s-app"] == "calico-node" && pod.Spec.NodeName == "node-1" {
			return lab.Behavior{NeverReady: true}
		}
		return lab.Behavior{}
	})
	process := s.start("upgrade", "--yes", "--set", "mtu=1400")()
	process.AwaitStderr("node-1: replacing pod")
	s.run("upgrade", "--yes", "--set", "mtu=1400").Exits(1, "another run holds", "calico upgrade by tester")
	s.run("uninstall", "--yes").Exits(1, "another run holds")

	require.NoError(t, s.Client.CoreV1().Nodes().Delete(t.Context(), "node-3", metav1.DeleteOptions{}))
	s.RestartAPIServer(t)
	s.SetBehavior(nil)
	process.Wait().OK("Skipped node-3")
	require.Equal(t, "1400", s.env()["FELIX_VXLANMTU"])
}

func TestOfTwoRunsAtOnceOneNamesTheOther(t *testing.T) {
	for _, command := range []string{"install", "adopt"} {
		s := newSite(t, 1)
		if command == "adopt" {
			s.Apply(t, fixtures.Read(t, "manifest"))
		}
		reached, proceed := make(chan struct{}), make(chan struct{})
		var once sync.Once
		s.proxy.SetFaults(func(request proxy.Request) proxy.Fault {
			if request.Write && strings.Contains(request.Path, "/secrets") {
				once.Do(func() { close(reached); <-proceed })
			}
			return proxy.Fault{}
		})
		first := s.start(command)()
		<-reached
		second := s.run(command)
		close(proceed)
		second.Exits(1, "another run holds", "calico "+command+" by tester")
		first.Wait().OK()
	}
}

func TestNoCommandHangsPastItsTimeout(t *testing.T) {
	s := newSite(t, 0)
	s.proxy.SetFaults(func(proxy.Request) proxy.Fault { return proxy.Fault{Hang: true} })
	for _, command := range []string{"install", "adopt", "upgrade", "uninstall"} {
		s.user.Run(plugin, command, "--timeout", "200ms").Exits(1, "timed out after 200ms")
	}
}

func TestAnAccountHearsOfItsMissingRightsBeforeAnyWrite(t *testing.T) {
	s := running(t, 2, fixtures.Read(t, "manifest"))
	admin := *s
	reader := kube.Rights("", "*.*", "get", "list", "watch")
	as := func(rights ...kube.Right) {
		s.proxy = proxy.New(t, s.Account(t, rights...))
		s.user = s.proxy.User(t)
	}

	as(kube.Rights("", "nodes", "list")...)
	for _, command := range []string{"install", "adopt", "upgrade", "uninstall"} {
		s.refuses(command+" --yes", "lacks rights", "list daemonsets.apps", "list secrets")
	}
	as(reader...)
	s.refuses("adopt", "lacks rights", "patch daemonsets.apps", "create secrets")
	admin.adopt()
	s.refuses("upgrade --yes --set mtu=1400", "lacks rights", "delete pods", "patch daemonsets.apps")
	s.refuses("uninstall --yes --purge", "lacks rights", "delete daemonsets.apps", "delete customresourcedefinitions")
	admin.run("uninstall", "--yes").OK()
	s.refuses("install", "lacks rights", "create daemonsets.apps", "create clusterroles")
}
