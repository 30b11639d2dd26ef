package blackbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// hangLimit only stops a hung program; it asserts nothing about speed.
const hangLimit = 15 * time.Minute

// User runs programs with an empty home folder and none of the caller's Kubernetes, Helm or proxy settings.
type User struct {
	T    testing.TB
	Home string
	// Env holds further NAME=value settings; a later one wins.
	Env   []string
	Stdin string
}

// NewUser returns a User with the given KUBECONFIG, which may be "".
func NewUser(t testing.TB, kubeconfig string) User {
	return User{T: t, Home: t.TempDir(), Env: []string{"KUBECONFIG=" + kubeconfig}}
}

// With returns a copy of the User with further NAME=value settings.
func (u User) With(env ...string) User {
	u.Env = slices.Concat(u.Env, env)
	return u
}

// WriteFile writes a file of mode 0600 in the User's home, and returns its path.
func (u User) WriteFile(name, content string) string {
	u.T.Helper()
	path := filepath.Join(u.Home, name)
	require.NoError(u.T, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(u.T, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// ReadFile returns the text of a file that must exist.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// Run runs a program to its end: a plugin ("kubectl-calico"), a tool ("kubectl", "helm4") or an absolute path.
func (u User) Run(program string, args ...string) Result {
	u.T.Helper()
	return u.Start(program, args...).Wait()
}

// Start is Run without the wait. The process is killed when the test ends.
func (u User) Start(program string, args ...string) *Process {
	u.T.Helper()
	path := program
	if !filepath.IsAbs(program) {
		path = Tool(program)
		if _, err := os.Stat(filepath.Join(Root(), "plugins", program)); err == nil {
			path, err = Plugin(program)
			require.NoError(u.T, err)
		}
	}
	process := &Process{t: u.T, command: exec.Command(path, args...), exited: make(chan struct{})}
	command := process.command
	command.Dir = u.Home
	command.Env = append([]string{"HOME=" + u.Home, "USER=tester", "PATH=" + os.Getenv("PATH")}, u.Env...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(u.Stdin), &process.stdout, &process.stderr
	command.WaitDelay = time.Second
	require.NoError(u.T, command.Start())
	go func() {
		defer close(process.exited)
		defer time.AfterFunc(hangLimit, process.Kill).Stop()
		_ = command.Wait()
	}()
	u.T.Cleanup(func() {
		process.Kill()
		<-process.exited
	})
	return process
}
