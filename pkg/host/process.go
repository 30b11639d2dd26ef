package host

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"time"
)

// exitGrace is how long a process gets to end once its input has.
const exitGrace = 2 * time.Second

// process is a bash or an ssh with pipes to it. It serves as a net.Conn when it relays one.
type process struct {
	command *exec.Cmd
	in, out *os.File
	reader  *bufio.Reader
	stderr  bytes.Buffer
	exited  chan struct{}
	// killable is false for a local shell, which may be acting as a Guard.
	killable bool
}

func start(command *exec.Cmd, killable bool) (*process, error) {
	childIn, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childIn.Close()
	out, childOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	defer childOut.Close()

	p := &process{command: command, in: in, out: out, reader: bufio.NewReader(out), exited: make(chan struct{}), killable: killable}
	command.Stdin, command.Stdout, command.Stderr = childIn, childOut, &p.stderr
	// A persistent ssh master may keep standard error open.
	command.WaitDelay = 100 * time.Millisecond
	if err := command.Start(); err != nil {
		return nil, errors.Join(err, in.Close(), out.Close())
	}
	go func() {
		_ = command.Wait()
		close(p.exited)
	}()
	return p, nil
}

// greet sends text and waits for the word that the other side is ready. What login scripts print is skipped.
func (p *process) greet(ctx context.Context, text string) error {
	defer context.AfterFunc(ctx, p.kill)()
	// If this fails, the process has ended, and its own message says why.
	_, _ = p.in.WriteString(text)
	for {
		field, err := readField(p.reader)
		if err == nil && field == "ready" {
			return nil
		}
		if err != nil {
			p.finish()
			p.kill()
			<-p.exited
			return cmp.Or(context.Cause(ctx), errors.New(cmp.Or(lastLines(p.stderr.String()), "it ended without a word")))
		}
	}
}

func (p *process) kill() {
	_ = p.command.Process.Kill()
	_ = p.out.Close()
}

func (p *process) finish() {
	_ = p.in.Close()
	select {
	case <-p.exited:
	case <-time.After(exitGrace):
		if p.killable {
			p.kill()
		}
	}
	_ = p.out.Close()
}

func (p *process) Read(data []byte) (int, error)  { return p.reader.Read(data) }
func (p *process) Write(data []byte) (int, error) { return p.in.Write(data) }
func (p *process) LocalAddr() net.Addr            { return &net.TCPAddr{} }
func (p *process) RemoteAddr() net.Addr           { return &net.TCPAddr{} }

func (p *process) Close() error {
	_ = p.in.Close()
	p.kill()
	return nil
}

func (p *process) SetReadDeadline(t time.Time) error  { return p.out.SetReadDeadline(t) }
func (p *process) SetWriteDeadline(t time.Time) error { return p.in.SetWriteDeadline(t) }

func (p *process) SetDeadline(t time.Time) error {
	return errors.Join(p.SetReadDeadline(t), p.SetWriteDeadline(t))
}
