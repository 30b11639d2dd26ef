package helmsetup

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/helmsetup"
	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

func withHelm(t *testing.T, user blackbox.User, tool string) blackbox.User {
	dir := t.TempDir()
	require.NoError(t, os.Symlink(blackbox.Tool(tool), filepath.Join(dir, "helm")))
	return user.With("PATH=" + dir)
}

func TestStatusShowsTheClientAndTheAccounts(t *testing.T) {
	cluster := lab.Get(t)
	admin := cluster.User(t).With("PATH=" + t.TempDir())
	admin.Run(plugin, "status").OK("there is no helm on PATH", "Deployers:  none")
	withHelm(t, admin, "helm3").Run(plugin, "status").OK("supports Kubernetes 1.27 to 1.30, and this cluster runs 1.34", "install --version v3.19.0")
	require.NotContains(t, withHelm(t, admin, "helm4").Run(plugin, "status").OK("v4.2.0", "suits this cluster").Output(), "warning")

	admin.Run(plugin, "grant", "ci", "--deploy-to", "shop,blog").OK()
	admin.Run(plugin, "grant", "platform", "-n", "shop", "--cluster-admin").OK()
	admin.Run(plugin, "status").OK("default/ci     admin in blog, shop", "shop/platform  cluster-admin", "can act as the cluster-admin account shop/platform")
	admin.Run(plugin, "status", "-n", "shop").OK("Deployers:  1 account")
	admin.Run(plugin, "status", "-n", "blog", "--as", "system:serviceaccount:default:ci").OK("Pending:    none", "Tiller:     not checked")
}

func TestTheSuggestedCommandFreesAStuckRelease(t *testing.T) {
	cluster := lab.Get(t)
	front := proxy.New(t, cluster.Kubeconfig)
	pending := func(user blackbox.User, args ...string) []helmsetup.Pending {
		var status helmsetup.Status
		user.Run(plugin, append([]string{"status", "-o", "json"}, args...)...).OK().JSON(&status)
		return status.Pending
	}
	for _, helm := range helms {
		user := front.User(t)
		for _, step := range []struct{ verb, status, fix string }{
			{"install", "pending-install", "helm rollback " + helm + " 1 -n default --kube-context proxy"},
			{"upgrade", "pending-upgrade", "helm rollback " + helm + " 2 -n default --kube-context proxy"},
		} {
			_, killed := front.KillAfterWrite(1, func() *blackbox.Process { return user.Start(helm, step.verb, helm, testdata("app")) })
			require.True(t, killed)
			require.False(t, pending(user)[0].Stuck, "a young one may still be running")
			stuck := pending(user, "--stuck-after", "0")
			require.Len(t, stuck, 1)
			require.True(t, stuck[0].Stuck)
			require.EqualValues(t, step.status, stuck[0].Status)
			require.Equal(t, step.fix, stuck[0].Fix)

			user.Run(helm, strings.Fields(stuck[0].Fix)[1:]...).OK()
			require.Empty(t, pending(user))
		}
		user.Run(helm, "upgrade", helm, testdata("app")).OK("STATUS: deployed")
	}

	user, marked := front.User(t), time.Now().Add(time.Minute).Unix()
	user.Run("kubectl", "label", "--overwrite", "secrets", "--selector=name=helm4,status=deployed", "status=uninstalling", fmt.Sprint("modifiedAt=", marked)).OK()
	require.Equal(t, marked, pending(user)[0].Since.Unix(), "an uninstall began when it marked the record")
}
