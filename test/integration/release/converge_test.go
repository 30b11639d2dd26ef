package release_test

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/test/lab"
)

func TestSecondRunWritesNothingAndDriftIsRepaired(t *testing.T) {
	s := newSite(t)
	require.True(t, s.install("-o", "json").OK().Changed())
	assert.EqualValues(t, 2, s.daemonSet().Status.NumberReady)

	s.proxy.Forget()
	s.install().OK("Nothing to do")
	assert.Empty(t, s.proxy.Writes())

	s.Kubectl(t, "-n", "shop", "set", "image", "daemonset/web", "web=drifted")
	s.Kubectl(t, "delete", "storageclass", "web")
	s.install().OK("revision 1: 2 objects changed")
	assert.Equal(t, "web:1", s.container().Image)
	assert.Equal(t, []string{"1 deployed"}, s.history())
}

func TestDryRunShowsADiffWithoutWritesOrSecrets(t *testing.T) {
	s := newSite(t)
	fresh := s.install("--dry-run").OK("+kind: DaemonSet", "create  Namespace shop", "(hidden, new)")
	assert.Empty(t, s.proxy.Writes())

	s.install().OK()
	s.proxy.Forget()
	s.Kubectl(t, "-n", "shop", "set", "env", "daemonset/web", "DB_PASSWORD="+plantedKey)
	s.user = s.user.With("KEY=" + plantedKey + "-rotated")
	changed := s.install("--dry-run", "--debug", "--set", "image=web:2,env.ADDED=1").OK("DB_PASSWORD", "-        image: web:1", "+        image: web:2", "restarts its pods", "-  key: (hidden)")
	assert.Empty(t, s.proxy.Writes())
	for _, output := range []string{fresh.Output(), changed.Output(), s.user.Run("helm3", "get", "all", "web", "-n", "shop").OK().Output()} {
		assert.NotContains(t, output, plantedKey)
		assert.NotContains(t, output, base64.StdEncoding.EncodeToString([]byte(plantedKey[:12])))
	}
}

func TestInvalidObjectStopsBeforeTheFirstWrite(t *testing.T) {
	s := newSite(t)
	s.install("--set", "pullPolicy=Sometimes").Exits(1, "DaemonSet shop/web", "Sometimes", "nothing was written")
	assert.Empty(t, s.proxy.Writes())

	s.install().OK()
	s.proxy.Forget()
	s.install("--set", "pool=second,extra=true").Exits(1, "StorageClass web", "parameters")
	assert.Empty(t, s.proxy.Writes())
	s.install("--set", "pool=second", "--recreate", "StorageClass").OK()
	assert.Equal(t, "second", s.Kubectl(t, "get", "storageclass", "web", "-o", "jsonpath={.parameters.pool}"))
}

func TestFailureNamesThePodAndLeavesEverythingInPlace(t *testing.T) {
	s := newSite(t)
	s.withImage("web:bad", lab.Behavior{Waiting: "CrashLoopBackOff", Message: "back-off 10s", Log: "cannot open the database\n"})
	s.install("--set", "image=web:bad,env.ONLY_IN_FAILED=1,extra=true", "--timeout=4s").
		Exits(1, "timed out", "pod web-", "on node node-", "CrashLoopBackOff", "cannot open the database", "nothing was rolled back")
	assert.Equal(t, []string{"1 failed"}, s.history())
	assert.Equal(t, "web:bad", s.container().Image)

	s.install().OK()
	assert.Equal(t, []string{"1 failed", "2 deployed"}, s.history())
	assert.Equal(t, []corev1.EnvVar{{Name: "EMPTY"}}, s.container().Env)
	assert.False(t, s.hasConfigMap("extra"))
	assert.True(t, s.hasConfigMap("kept"))
}

func TestHelmAndThePluginTakeTurns(t *testing.T) {
	for _, helm := range []string{"helm3", "helm4"} {
		t.Run(helm, func(t *testing.T) {
			s := newSite(t)
			s.install().OK()
			s.user.Run(helm, "list", "-n", "shop").OK("web", "deployed", "sample-1.0.0")
			s.user.Run(helm, "upgrade", "web", chart, "-n", "shop", "--set", "image=web:2").OK()
			s.install("--set", "image=web:2").OK("Nothing to do")
			s.install("--set", "image=web:3").OK("revision 3")
			s.user.Run(helm, "rollback", "web", "1", "-n", "shop").OK()
			assert.Equal(t, "web:1", s.container().Image)
			s.user.Run(helm, "uninstall", "web", "-n", "shop", "--keep-history").OK()
			s.install().OK("revision 5")
		})
	}
}

func TestAdoptionTakesOnlyWhatNoReleaseOwns(t *testing.T) {
	s := newSite(t)
	s.Kubectl(t, "create", "namespace", "shop")
	manifest := s.user.Run("helm3", "template", "web", chart, "--set", "env.OLD=1").OK().Stdout
	s.Kubectl(t, "create", "-n", "shop", "-f", s.user.WriteFile("plain.yaml", manifest))
	s.install().Exits(1, "already exists and is not part of release web")

	s.Kubectl(t, "annotate", "storageclass", "web", "meta.helm.sh/release-name=other", "meta.helm.sh/release-namespace=else")
	s.install("--adopt").Exits(1, "StorageClass web belongs to Helm release else/other")
	assert.Empty(t, s.proxy.Writes())

	s.Kubectl(t, "annotate", "storageclass", "web", "meta.helm.sh/release-name-", "meta.helm.sh/release-namespace-")
	var outcome release.Outcome
	s.install("--adopt", "--set", "env.OLD=1", "--dry-run", "-o", "json").OK().JSON(&outcome)
	assert.True(t, outcome.Has(release.Adopt))
	assert.False(t, outcome.Restarts())

	s.install("--adopt").OK()
	assert.Equal(t, []corev1.EnvVar{{Name: "EMPTY"}}, s.container().Env)
}

func TestHistoryIsTrimmed(t *testing.T) {
	s := newSite(t)
	for revision := 1; revision <= 12; revision++ {
		s.install("--set", fmt.Sprint("unused=", revision)).OK()
	}
	assert.Len(t, s.history(), 10)
	releases, err := release.List(t.Context(), s.Client, "")
	require.NoError(t, err)
	require.Len(t, releases, 1)
	assert.Equal(t, []any{12, 12, release.Deployed}, []any{releases[0].Revision, releases[0].LastGood, releases[0].Status})
}

func TestUninstallSparesWhatIsNotItsOwn(t *testing.T) {
	s := newSite(t)
	s.install("--set", "extra=true").OK()
	s.user.Run(sample, "uninstall").OK("4 objects deleted")
	assert.Equal(t, "configmap/kept\nconfigmap/kube-root-ca.crt\nsecret/key\n", s.Kubectl(t, "get", "-n", "shop", "configmaps,secrets,daemonsets,pods,rolebindings", "-o", "name"))
	s.user.Run(sample, "uninstall").OK("Nothing to do")
}
