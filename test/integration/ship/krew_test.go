package ship

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/blackbox"
)

// withKrew lets git reach only local folders, so that krew cannot clone its default index.
func withKrew(t *testing.T, user blackbox.User) blackbox.User {
	require.NoError(t, os.Symlink(blackbox.Tool("krew"), filepath.Join(binOf(user), "kubectl-krew")))
	return user.With("GIT_ALLOW_PROTOCOL=file")
}

func (r *release) testKrewIndex(t *testing.T) {
	cluster, user := newAdmin(t)
	user = withKrew(t, user)
	user.Run("kubectl", "krew", "index", "add", "kubestead", r.dist("krew-index")).OK()
	for _, plugin := range plugins {
		user.Run("kubectl", "krew", "install", "kubestead/"+plugin).OK("Installed plugin: " + plugin)
		user.Run("kubectl", plugin, "completion").OK("Wrote")
	}
	runMainJobs(t, cluster, user, "kubectl", "-", untagged)
	requireCompletion(t, cluster, user, "kubectl")
	user.Run("kubectl", "krew", "uninstall", "calico").OK()
	user.Run("kubectl", "calico", "version").Exits(1, "unknown command")
}

func (r *release) testKrewArchive(t *testing.T) {
	cluster, user := newAdmin(t)
	user = withKrew(t, user)
	install := func(plugin, archive string) blackbox.Result {
		return user.Run("kubectl", "krew", "install", "--manifest", r.dist("krew/"+plugin+".yaml"), "--archive", r.dist(archive))
	}
	install("calico", archiveOf("cephfs")).Exits(1, "checksum does not match")
	for _, plugin := range plugins {
		install(plugin, archiveOf(plugin)).OK()
	}
	runMainJobs(t, cluster, user, "kubectl", "-", untagged)
}
