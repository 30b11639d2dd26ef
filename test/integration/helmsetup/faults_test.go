package helmsetup

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/helmsetup/account"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

// scenario is a changing command, what it starts from, and the state in which it must end.
type scenario struct {
	args  []string
	setUp func(*testing.T, *lab.Lab)
	check func(*testing.T, *lab.Lab, blackbox.User)
	// lacks is one of the rights that an account which may only read is told about.
	lacks string
}

func eachScenario(t *testing.T, test func(*testing.T, scenario)) {
	grant := func(t *testing.T, cluster *lab.Lab) {
		cluster.User(t).Run(plugin, "grant", "ci", "--deploy-to", "default,kube-public").OK()
	}
	for name, one := range map[string]scenario{
		"grant": {
			args:  []string{"grant", "ci", "--deploy-to", "default,kube-public", "--write-kubeconfig", "ci.conf"},
			setUp: func(t *testing.T, cluster *lab.Lab) { cluster.User(t).Run(plugin, "revoke", "ci", "--yes").OK() },
			check: func(t *testing.T, cluster *lab.Lab, user blackbox.User) {
				requireGrant(t, cluster, []string{"default", "kube-public"}, 1)
				tokenIn(t, filepath.Join(user.Home, "ci.conf"))
			},
			lacks: "create rolebindings.rbac.authorization.k8s.io in namespace kube-public",
		},
		"narrower grant": {
			args: []string{"grant", "ci", "--yes"},
			setUp: func(t *testing.T, cluster *lab.Lab) {
				cluster.User(t).Run(plugin, "revoke", "ci", "--yes").OK()
				grant(t, cluster)
			},
			check: func(t *testing.T, cluster *lab.Lab, _ blackbox.User) {
				requireGrant(t, cluster, []string{"default"}, 2)
			},
			lacks: "delete rolebindings.rbac.authorization.k8s.io in namespace kube-public",
		},
		"revoke": {
			args: []string{"revoke", "ci", "--yes"}, setUp: grant,
			check: func(t *testing.T, cluster *lab.Lab, _ blackbox.User) {
				require.Empty(t, cluster.Kubectl(t, "get", "serviceaccounts,rolebindings", "-A", "-l", account.Selector, "-o", "name"))
				releases, err := release.List(t.Context(), cluster.Client, "")
				require.NoError(t, err)
				require.Empty(t, releases)
			},
			lacks: "delete serviceaccounts in namespace default",
		},
		"remove-tiller": {
			args: []string{"remove-tiller", "--yes"}, setUp: installTiller,
			check: func(t *testing.T, cluster *lab.Lab, _ blackbox.User) { requireTillerGone(t, cluster) },
			lacks: "patch clusterrolebindings.rbac.authorization.k8s.io",
		},
	} {
		t.Run(name, func(t *testing.T) { test(t, one) })
	}
}

func requireGrant(t *testing.T, cluster *lab.Lab, namespaces []string, revision int) {
	t.Helper()
	accounts, err := account.List(t.Context(), cluster.Client, "")
	require.NoError(t, err)
	require.Equal(t, []account.Account{{Name: "ci", Namespace: "default", Role: "admin", Namespaces: namespaces}}, accounts)
	releases, err := release.List(t.Context(), cluster.Client, "")
	require.NoError(t, err)
	require.Len(t, releases, 1)
	require.Equal(t, release.Deployed, releases[0].Status)
	require.Equal(t, revision, releases[0].Revision)
}

func TestRerunFinishesAfterAKillAtEachWrite(t *testing.T) {
	eachScenario(t, func(t *testing.T, s scenario) {
		cluster := lab.Get(t)
		front := proxy.New(t, cluster.Kubeconfig)
		proxy.KillAfterEachWrite(t, 5, func(int) proxy.Round {
			s.setUp(t, cluster)
			user := front.User(t)
			return proxy.Round{
				Proxy: front, Start: func() *blackbox.Process { return user.Start(plugin, s.args...) }, Check: func() { s.check(t, cluster, user) },
			}
		})
	})
}

func TestCarriesOnThroughServerFaults(t *testing.T) {
	eachScenario(t, func(t *testing.T, s scenario) {
		cluster := lab.Get(t)
		front := proxy.New(t, cluster.Kubeconfig)
		for seed := range uint64(2) {
			s.setUp(t, cluster)
			front.SetFaults(proxy.Flaky(seed))
			user := front.User(t)
			require.NotContains(t, user.Run(plugin, append(s.args, "--debug")...).OK().Output(), proxy.Token)
			s.check(t, cluster, user)
		}
	})
}

func TestNeverHangsPastTheTimeout(t *testing.T) {
	eachScenario(t, func(t *testing.T, s scenario) {
		cluster := lab.Get(t)
		s.setUp(t, cluster)
		front := proxy.New(t, cluster.Kubeconfig)
		front.SetFaults(func(request proxy.Request) proxy.Fault { return proxy.Fault{Hang: writesBinding(request)} })
		front.User(t).Run(plugin, append(s.args, "--timeout", "1s")...).Exits(1, "timed out after 1s")
	})
}

func writesBinding(request proxy.Request) bool {
	return request.Write && strings.Contains(request.Path, "rolebindings")
}

// paused starts a command, and holds its requests of one kind until resume is called.
func paused(t *testing.T, front *proxy.Proxy, user blackbox.User, at func(proxy.Request) bool, args ...string) (process *blackbox.Process, resume func()) {
	reached, resumed := make(chan struct{}), make(chan struct{})
	arrive, resume := sync.OnceFunc(func() { close(reached) }), sync.OnceFunc(func() { close(resumed) })
	t.Cleanup(resume)
	front.SetFaults(func(request proxy.Request) proxy.Fault {
		if at(request) {
			arrive()
			<-resumed
		}
		return proxy.Fault{}
	})
	process = user.Start(plugin, args...)
	select {
	case <-reached:
	case <-process.Ended():
		t.Fatalf("no such request came from %s", process.Wait())
	}
	return process, resume
}

func TestSecondRunNamesTheHolder(t *testing.T) {
	eachScenario(t, func(t *testing.T, s scenario) {
		cluster := lab.Get(t)
		s.setUp(t, cluster)
		front := proxy.New(t, cluster.Kubeconfig)
		user := front.User(t)
		first, resume := paused(t, front, user, writesBinding, s.args...)
		cluster.User(t).Run(plugin, s.args...).Exits(1, "another run holds Lease", "helm-setup "+s.args[0]+" by tester")
		resume()
		first.Wait().OK()
		s.check(t, cluster, user)
	})
}

// One restart serves three commands, since it is the slowest of the faults.
func TestSurvivesARestartOfTheAPIServer(t *testing.T) {
	cluster := lab.Get(t)
	installTiller(t, cluster)
	cluster.User(t).Run(plugin, "grant", "old").OK()
	commands := [][]string{{"grant", "ci"}, {"revoke", "old", "--yes"}, {"remove-tiller", "--yes"}}
	var processes []*blackbox.Process
	var resumes []func()
	for _, args := range commands {
		front := proxy.New(t, cluster.Kubeconfig)
		process, resume := paused(t, front, front.User(t), writesBinding, args...)
		processes, resumes = append(processes, process), append(resumes, resume)
	}
	cluster.RestartAPIServer(t)
	for i, process := range processes {
		resumes[i]()
		// A slow restart outlasts the Lease. The command must then say so, and a rerun must finish.
		if result := process.Wait(); result.Code != 0 {
			result.Exits(1, "error:")
			cluster.User(t).Run(plugin, commands[i]...).OK()
		}
	}
	requireTillerGone(t, cluster)
	accounts, err := account.List(t.Context(), cluster.Client, "")
	require.NoError(t, err)
	require.Equal(t, []account.Account{{Name: "ci", Namespace: "default", Role: "admin", Namespaces: []string{"default"}}}, accounts)
}

func TestNamesMissingRightsBeforeAnyWrite(t *testing.T) {
	eachScenario(t, func(t *testing.T, s scenario) {
		cluster := lab.Get(t)
		s.setUp(t, cluster)
		reader := proxy.New(t, cluster.Account(t, kube.Right{Verb: "get", Group: "*", Resource: "*"}, kube.Right{Verb: "list", Group: "*", Resource: "*"}))
		reader.User(t).Run(plugin, s.args...).Exits(1, "lacks rights", s.lacks)
		stranger := proxy.New(t, cluster.Account(t))
		stranger.User(t).Run(plugin, s.args...).Exits(1, "lacks rights", "list secrets")
		require.Empty(t, append(reader.Writes(), stranger.Writes()...))
	})
}
