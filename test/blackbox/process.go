package blackbox

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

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

// Ended is closed once the process has ended.
func (p *Process) Ended() <-chan struct{} { return p.exited }

// Wait returns once the process has ended.
func (p *Process) Wait() Result {
	<-p.exited
	return Result{
		t: p.t, command: p.command.String(),
		Stdout: p.stdout.String(), Stderr: p.stderr.String(), Code: p.command.ProcessState.ExitCode(),
	}
}

// PeakMiB follows the process to its end and returns its largest resident size, on Linux.
// The kernel's own total would include this process, which the child shares until it starts its program.
func (p *Process) PeakMiB() float64 {
	var kiB float64
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid))
		if _, peak, found := strings.Cut(string(status), "VmHWM:"); found {
			_, _ = fmt.Sscan(peak, &kiB)
		}
		select {
		case <-p.exited:
			return kiB / 1024
		case <-time.After(2 * time.Millisecond):
		}
	}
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
