package blackbox

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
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

// Process is a running program.
type Process struct {
	t              testing.TB
	command        *exec.Cmd
	stdout, stderr sharedBuffer
	exited         chan struct{}
}

// Kill sends SIGKILL.
func (p *Process) Kill() { p.Signal(os.Kill) }

// Signal sends a signal, if the process still runs.
func (p *Process) Signal(signal os.Signal) { _ = p.command.Process.Signal(signal) }

// AwaitStderr waits until the process has printed text on standard error.
func (p *Process) AwaitStderr(text string) {
	p.t.Helper()
	for !strings.Contains(p.stderr.String(), text) {
		select {
		case <-p.exited:
			require.Contains(p.t, p.stderr.String(), text, "%s ended first", p.command)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Wait returns once the process has ended.
func (p *Process) Wait() Result {
	<-p.exited
	return Result{
		t: p.t, command: p.command.String(),
		Stdout: p.stdout.String(), Stderr: p.stderr.String(), Code: p.command.ProcessState.ExitCode(),
	}
}

// Result is what a program printed, and its exit status: -1 if a signal ended it.
type Result struct {
	Stdout, Stderr string
	Code           int

	t       testing.TB
	command string
}

func (r Result) String() string {
	return fmt.Sprintf("%s\nexit status %d\n--- stdout\n%s--- stderr\n%s", r.command, r.Code, r.Stdout, r.Stderr)
}

// Output is standard output followed by standard error.
func (r Result) Output() string { return r.Stdout + r.Stderr }

// Exits requires an exit status, and that the output holds each of the texts.
func (r Result) Exits(code int, texts ...string) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("want exit status %d from %s", code, r)
	}
	for _, text := range texts {
		if !strings.Contains(r.Output(), text) {
			r.t.Fatalf("want %q in the output of %s", text, r)
		}
	}
	return r
}

// OK is Exits with status 0.
func (r Result) OK(texts ...string) Result {
	r.t.Helper()
	return r.Exits(0, texts...)
}

// JSON decodes standard output into a value.
func (r Result) JSON(into any) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.Stdout), into), r.String())
}

// Changed returns the top-level "changed" of a command that ran with -o json.
func (r Result) Changed() bool {
	r.t.Helper()
	var result struct{ Changed *bool }
	r.JSON(&result)
	require.NotNil(r.t, result.Changed, "no \"changed\" in the output of %s", r)
	return *result.Changed
}

type sharedBuffer struct {
	mutex  sync.Mutex
	buffer bytes.Buffer
}

func (b *sharedBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.Write(data)
}

func (b *sharedBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.String()
}
