package kubeconfig_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fixtures "github.com/kubestead/kubestead/test/fixtures/kubeconfig"
)

// overSSH makes ssh and sudo run their command right here, for the host "node". The end-to-end tests use the real ones.
func overSSH(p person) person {
	p.program("ssh", `echo "$*" >>`+p.Path("ssh.log")+`
		while [ "$1" != -- ]; do shift; done
		[ "$2" = node ] || { echo "ssh: Could not resolve hostname $2" >&2; exit 255; }
		echo 'A login script says hello'
		export SESSION=$$ CLIENT=$PPID
		exec bash -c "$3"`)
	p.program("sudo", `shift; exec "$@"`)
	return p
}

func TestSSHGivesTheSameResultAndPathsStayText(t *testing.T) {
	c, p := fixtures.NewControlPlane(t, ecdsa), overSSH(newPerson(t))
	odd := filepath.Join(t.TempDir(), `a b'"$(touch ran);*`+"`touch ran`")
	require.NoError(t, os.Symlink(c.Dir, odd))
	c.Age(-fixtures.Day, "scheduler.conf", "pki/etcd/peer.crt")
	before := fixtures.Snapshot(t, c.Dir, false)
	remote := func(args ...string) []string { return append(args, "--ssh=node", "--kube-dir", odd) }

	p.fix(remote("endpoint", "https://127.0.0.1:2")...).Exits(1, "node: ", "Connection refused")
	p.fix(remote("endpoint", c.Own)...).OK("node: done")
	assert.Equal(t, c.Own, c.Server("admin.conf"))
	p.fix(remote("undo")...).OK()
	assert.Equal(t, before, fixtures.Snapshot(t, c.Dir, false))

	p.fix(remote("endpoint", c.Own)...).OK()
	p.fix(remote("check")...).Exits(3, "node (control plane)", "node:"+odd+"/scheduler.conf:")
	p.fix(remote("renew")...).OK()
	p.fix(remote("check")...).OK("No problems found")

	assert.NoFileExists(t, p.Path("ran"))
	assert.NotContains(t, p.Read("ssh.log"), "touch")
	for _, file := range fixtures.Snapshot(t, p.Home, true) {
		fixtures.RequireNoSecret(t, file.Content)
	}
	fixtures.RequireSecretsPrivate(t, c.Dir)
}

func TestANodeOutOfReachStopsAChangeButNotACheck(t *testing.T) {
	c, p := fixtures.NewControlPlane(t, ecdsa), overSSH(newPerson(t))
	p.fix("endpoint", c.Own, "--ssh=node,other", "--kube-dir", c.Dir).Exits(1, "other: ", "Could not resolve hostname")
	assert.Equal(t, fixtures.DeadURL, c.Server("admin.conf"))
	p.fix("check", "--ssh=node,other", "--kube-dir", c.Dir, "--offline").Exits(3, "node (control plane)", "other: its files cannot be read")
	p.fix("check", "--ssh=node", "--kube-dir", t.TempDir()).Exits(3, "holds none of kubeadm's files")
}

func TestCheckJudgesEachFilesServerByItsRole(t *testing.T) {
	c, p := healthy(t, ecdsa), newPerson(t)
	balancer := c.Serve(fixtures.Answers{})
	c.Replace("admin.conf", c.Own, balancer)
	require.NoError(t, os.Chmod(c.Path("admin.conf"), 0o640))
	var output struct {
		Machines []struct {
			Rows []struct {
				Fit, Identity, Mode, Reach string
				DaysLeft                   int
			}
		}
	}
	p.fix("check", "--kube-dir", c.Dir, "--endpoint", balancer, "-o", "json").Exits(3, "wrong-endpoint", "open-permissions").JSON(&output)
	var rows [][]any
	for _, row := range output.Machines[0].Rows[:5] {
		rows = append(rows, []any{row.Fit, row.Identity, row.DaysLeft, row.Mode, row.Reach})
	}
	assert.Equal(t, [][]any{
		{"shared endpoint", "kubernetes-admin", 364, "0640", "ok"},
		{"wrong", "kubernetes-super-admin", 364, "0600", "ok"},
		{"own API server", "system:kube-controller-manager", 364, "0600", "ok"},
		{"own API server", "system:kube-scheduler", 364, "0600", "ok"},
		{"own API server", "system:node:node-1", 364, "0600", "ok"},
	}, rows)
	p.fix("repair", "--kube-dir", c.Dir).OK("close it to group and others")
	fixtures.RequireSecretsPrivate(t, c.Dir)
}
