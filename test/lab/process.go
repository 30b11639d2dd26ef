package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/kubestead/kubestead/test/blackbox"
)

// process is one program of the control plane.
type process struct {
	name, logPath string
	args          []string
	command       *exec.Cmd
	exited        chan struct{}
}

func (l *Lab) run(name string, args ...string) (*process, error) {
	started := &process{name: name, args: args, logPath: filepath.Join(l.dir, name+".log")}
	if err := started.start(); err != nil {
		return nil, err
	}
	l.processes = append(l.processes, started)
	return started, nil
}

func (p *process) start() error {
	log, err := os.Create(p.logPath)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	command, exited := exec.Command(blackbox.Tool(p.name), p.args...), make(chan struct{})
	// Collecting garbage less often leaves more of a small machine to the programs under test.
	command.Env = []string{"GOGC=400", "GOMEMLIMIT=3GiB"}
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, endWithParent()
	p.command, p.exited = command, exited
	started := make(chan error)
	go func() {
		defer close(exited)
		runtime.LockOSThread() // The kernel ties the child to the thread that started it.
		err := command.Start()
		started <- err
		if err == nil {
			_ = command.Wait()
		}
	}()
	return <-started
}

func (p *process) kill() {
	if p.command.Process != nil {
		_ = p.command.Process.Kill()
	}
	<-p.exited
}

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) lastWords() error {
	const tail = 1500
	log, _ := os.ReadFile(p.logPath)
	return fmt.Errorf("--- %s\n%s", p.name, log[max(0, len(log)-tail):])
}
