package calico_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
)

const (
	ctrlC, ctrlD = "\x03", "\x04"
	green        = "\x1b[32m"
	erasedLine   = "\r\x1b[K"
)

// terminal is a roll of every node that has come as far as its question.
type terminal struct {
	t       *testing.T
	command *exec.Cmd
	keys    *os.File
	screen  *bufio.Reader
}

func (c *cluster) rollOnTerminal(timeout string, env ...string) terminal {
	c.t.Helper()
	program, err := blackbox.Plugin(plugin)
	require.NoError(c.t, err)
	command := exec.CommandContext(c.t.Context(), program, "roll", "--all", "--timeout", timeout)
	command.Env = append(env, "HOME="+c.user.Home, "KUBECONFIG="+c.proxy.Kubeconfig)
	keys, err := pty.Start(command)
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = keys.Close() })

	screen := bufio.NewReader(keys)
	for shown := ""; !strings.HasSuffix(shown, "Restart calico-node on 2 nodes? [y/N]"); {
		more, err := screen.ReadString(']')
		shown += more
		require.NoError(c.t, err, shown)
	}
	return terminal{c.t, command, keys, screen}
}

// answer types the keys, requires the exit status, and returns what came after the question.
func (term terminal) answer(keys string, code int) string {
	term.t.Helper()
	_, err := term.keys.WriteString(keys)
	require.NoError(term.t, err)
	// Linux reports the end of a terminal as an error.
	shown, _ := io.ReadAll(term.screen)
	_ = term.command.Wait()
	require.Equal(term.t, code, term.command.ProcessState.ExitCode(), string(shown))
	return string(shown)
}

func TestOnATerminalOnlyYesGoesAhead(t *testing.T) {
	c := setUp(t, "kubespray", lab.Nodes(2)...)
	before := c.uids()
	for keys, want := range map[string]string{
		"n\n": "stopped at your request", "\n": "stopped at your request", "yellow\n": "stopped at your request",
		ctrlD: "stopped at your request", ctrlC: "interrupted",
	} {
		assert.Contains(t, c.rollOnTerminal("1m").answer(keys, 1), want)
		require.Empty(t, c.replacedSince(before))
		c.requireNoLease()
	}

	shown := c.rollOnTerminal("1m").answer("Yes\n", 0)
	assert.Len(t, c.replacedSince(before), 2)
	assert.Contains(t, shown, green)
	assert.Contains(t, shown, erasedLine)
	assert.NotContains(t, c.rollOnTerminal("1m", "NO_COLOR=1").answer("y\n", 0), green)
	assert.NotContains(t, c.rollOnTerminal("1m", "TERM=dumb").answer("y\n", 0), "\x1b")
}

func TestTheTimeThatAnAnswerTakesDoesNotCount(t *testing.T) {
	const timeout = 5 * time.Second
	asking := setUp(t, "kubespray", lab.Nodes(2)...).rollOnTerminal(timeout.String())
	time.Sleep(timeout)
	asking.answer("y\n", 0)
}
