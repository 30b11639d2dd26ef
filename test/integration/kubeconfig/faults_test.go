package kubeconfig_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fixtures "github.com/kubestead/kubestead/test/fixtures/kubeconfig"
)

// scenario is a changing command, and what gives it something to do on a node.
type scenario struct {
	args  []string
	setUp func()
}

func scenarios(c *fixtures.ControlPlane, p person) map[string]scenario {
	original := fixtures.Snapshot(c.T, c.Dir, false)
	reset := func() {
		require.NoError(c.T, os.RemoveAll(c.Path("kubestead-backups")))
		for _, name := range fixtures.Confs {
			c.Write(name, original[name].Content)
		}
	}
	return map[string]scenario{
		"endpoint": {[]string{"endpoint", c.Own}, reset},
		"undo":     {[]string{"undo"}, func() { reset(); p.fix("endpoint", c.Own, "--kube-dir", c.Dir).OK() }},
		"renew":    {[]string{"renew"}, func() { reset(); c.Age(-fixtures.Day, "admin.conf", "scheduler.conf") }},
		"repair": {[]string{"repair", "--offline"}, func() {
			reset()
			c.Replace("admin.conf", "server:", "Server:")
			c.Replace("scheduler.conf", "https://", "")
		}},
	}
}

var credential = regexp.MustCompile(`(client-\w+-data): .*`)

// endState is a node's files, in which a valid certificate is as good as another.
func endState(c *fixtures.ControlPlane, p person) map[string]fixtures.Stored {
	p.fix("check", "--kube-dir", c.Dir, "--offline").OK("No problems found")
	files := fixtures.Snapshot(c.T, c.Dir, false)
	for name, file := range files {
		file.Content = credential.ReplaceAllString(file.Content, "$1")
		files[name] = file
	}
	return files
}

// Over ssh every write ends in a rename by mv, so a stand-in for mv can kill the run after each.
func TestAKillAfterEachWriteThenARerunEqualsOneRun(t *testing.T) {
	c, p := fixtures.NewControlPlane(t, ecdsa), overSSH(newPerson(t))
	p.program("mv", `/bin/mv "$@" || exit
		[ -n "$KILL_AFTER" ] && echo >>`+p.Path("writes")+` && [ "$(wc -l <`+p.Path("writes")+`)" = "$KILL_AFTER" ] || exit 0
		kill -KILL $CLIENT ${POWER_CUT:+$SESSION $PPID}`)
	for name, scenario := range scenarios(c, p) {
		args := append(scenario.args, "--ssh=node", "--kube-dir", c.Dir)
		scenario.setUp()
		p.fix(args...).OK()
		want := endState(c, p)
		// After a power cut the node's shell cannot roll back, so the rerun must.
		for _, powerCut := range []string{"yes", ""} {
			if powerCut == "" && name != "endpoint" {
				continue // The shell's rollback is the same for every command.
			}
			for n := 1; ; n++ {
				scenario.setUp()
				p.Write("writes", "")
				if result := p.with(fmt.Sprint("KILL_AFTER=", n), "POWER_CUT="+powerCut).fix(args...); result.Code != -1 {
					result.OK()
					require.Greater(t, n, 5, name)
					break
				}
				p.fix(args...).OK()
				require.Equal(t, want, endState(c, p), "%s killed after write %d, power cut %q", name, n, powerCut)
				fixtures.RequireSecretsPrivate(t, c.Dir)
			}
		}
	}
}

func TestALocalRunThatIsKilledIsFinishedByARerun(t *testing.T) {
	c, p := fixtures.NewControlPlane(t, ecdsa), newPerson(t)
	for name, scenario := range scenarios(c, p) {
		args := append(scenario.args, "--kube-dir", c.Dir)
		scenario.setUp()
		p.fix(args...).OK()
		want := endState(c, p)
		for n := 1; n < 12; n += 2 {
			scenario.setUp()
			p.Start(plugin, args...).KillAfterChanges(n, c.Dir, c.Path("kubestead-backups"))
			fixtures.RequireSecretsPrivate(t, c.Dir)
			p.fix(args...).OK()
			require.Equal(t, want, endState(c, p), "%s killed after change %d", name, n)
		}
	}
}

func TestARunThatDiedHoldingKubectlsLockIsFinishedByARerun(t *testing.T) {
	c := fixtures.NewControlPlane(t, ecdsa)
	p := withConfig(t, c.Read("admin.conf"))
	p.fix("endpoint", c.Own).OK()
	records, err := filepath.Glob(p.Path(".kube/kubestead-backups/*.json"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(strings.TrimSuffix(records[0], "json")+"pending", nil, 0o600))
	p.Write(config+".lock", "")
	assert.Contains(t, p.findings(), "interrupted-change")

	p.fix("endpoint", c.Own).OK("rolling back the interrupted")
	assert.Equal(t, []string{config}, slices.Collect(maps.Keys(fixtures.Snapshot(t, p.Home, false))))
	p.fix("undo").OK()
	assert.Equal(t, c.Read("admin.conf"), p.Read(config))
}

func TestOfTwoRunsOneProceedsAndTheOtherNamesIt(t *testing.T) {
	c := fixtures.NewControlPlane(t, ecdsa)
	p := overSSH(withConfig(t, c.Read("admin.conf")))
	local, remote := []string{"--kube-dir", c.Dir}, []string{"--kube-dir", c.Dir, "--ssh=node"}
	for _, targets := range [][2][]string{{nil, nil}, {local, remote}, {remote, local}} {
		probed, release := make(chan struct{}), make(chan struct{})
		slow := c.Serve(fixtures.Answers{Before: sync.OnceFunc(func() { close(probed); <-release })})
		first := p.Start(plugin, append([]string{"endpoint", slow, "--request-timeout=5m"}, targets[0]...)...)
		<-probed
		for _, second := range [][]string{{"endpoint", c.Own}, {"repair"}, {"renew"}, {"undo"}} {
			p.fix(append(second, targets[1]...)...).Exits(1, "another run holds", "kubeconfig-fix endpoint "+slow+" by tester")
		}
		close(release)
		first.Wait().OK("Done.")
	}
}

func TestAFileThatChangesDuringTheProbeIsNotOverwritten(t *testing.T) {
	c := fixtures.NewControlPlane(t, ecdsa)
	p, theirs := withConfig(t, c.Read("admin.conf")), c.Read("admin.conf")+"# theirs\n"
	server := c.Serve(fixtures.Answers{Before: sync.OnceFunc(func() { p.Write(config, theirs) })})
	p.fix("endpoint", server).Exits(1, "changed while this command ran")
	assert.Equal(t, theirs, p.Read(config))
}

func TestNoRunOutlastsItsTimeout(t *testing.T) {
	c, p := fixtures.NewControlPlane(t, ecdsa), newPerson(t)
	p.fix("endpoint", fixtures.Hanging(t), "--kube-dir", c.Dir, "--request-timeout=1h", "--timeout=300ms").Exits(1, "timed out after 300ms")
	p.program("ssh", "exec sleep 3600")
	p.fix("check", "--ssh=node", "--timeout=300ms").Exits(1, "timed out after 300ms")
}
