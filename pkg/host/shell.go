package host

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

//go:embed scripts/serve.sh
var serveScript string

const (
	heartbeatPeriod = 3 * time.Second
	// silenceLimit is how long a shell waits for a heartbeat before it takes the connection for lost.
	silenceLimit = 30 * time.Second
)

// shell runs all of a host's commands in one bash, started on first use. That bash also holds the lock and the
// Guard, so a Guard never races with a command that is still under way.
type shell struct {
	launch func(ctx context.Context) (*process, error)

	mutex   sync.Mutex
	current *session
}

func (s *shell) Run(ctx context.Context, command Command) (string, error) {
	return s.call(ctx, slices.Concat([]string{"run", command.Script}, command.Args))
}

func (s *shell) Arm(ctx context.Context, guard Guard) error {
	fields := []string{"arm", guard.While, guard.Lock, GuardHolder}
	for _, step := range guard.Steps {
		fields = append(append(fields, strconv.Itoa(1+len(step.Args)), step.Script), step.Args...)
	}
	_, err := s.call(ctx, fields)
	return err
}

func (s *shell) call(ctx context.Context, fields []string) (string, error) {
	if slices.ContainsFunc(fields, func(field string) bool { return strings.ContainsRune(field, 0) }) {
		return "", errors.New("a name holds a NUL character")
	}
	session, err := s.connect(ctx)
	if err != nil {
		return "", err
	}
	return session.call(ctx, fields)
}

// connect does not replace a lost session, whose lock and Guard are gone: only close does.
func (s *shell) connect(ctx context.Context) (*session, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.current != nil {
		return s.current, nil
	}
	process, err := s.launch(ctx)
	if err != nil {
		return nil, err
	}
	greeting := fmt.Sprintf("%s\nserve %d\n", serveScript, int(silenceLimit.Seconds()))
	if err := process.greet(ctx, greeting); err != nil {
		return nil, err
	}
	s.current = &session{process: process, turn: make(chan struct{}, 1)}
	go s.current.beat()
	return s.current, nil
}

func (s *shell) close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.current != nil {
		s.current.process.finish()
		s.current = nil
	}
}

type session struct {
	process *process
	turn    chan struct{}
	sending sync.Mutex
}

func (s *session) beat() {
	for s.send(nil) == nil {
		select {
		case <-s.process.exited:
			return
		case <-time.After(heartbeatPeriod):
		}
	}
}

func (s *session) send(fields []string) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	_, err := s.process.in.WriteString(strings.Join(slices.Concat([]string{strconv.Itoa(len(fields))}, fields), "\x00") + "\x00")
	return err
}

// call leaves a command to finish when ctx ends, so that the session can still be used to tidy up.
func (s *session) call(ctx context.Context, fields []string) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	var output string
	answered := make(chan error, 1)
	go func() {
		defer func() { <-s.turn }()
		var err error
		output, err = s.exchange(fields)
		answered <- err
	}()
	select {
	case err := <-answered:
		return output, err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (s *session) exchange(fields []string) (string, error) {
	err := s.send(fields)
	var answer [3]string
	for i := 0; i < len(answer) && err == nil; i++ {
		answer[i], err = readField(s.process.reader)
	}
	output, status, complaint := answer[0], answer[1], answer[2]
	switch {
	case err != nil:
		return "", ErrLost
	case status != "0":
		return output, errors.New(cmp.Or(lastLines(complaint), "exit status "+status))
	default:
		return output, nil
	}
}

func readField(reader *bufio.Reader) (string, error) {
	field, err := reader.ReadString(0)
	return strings.TrimSuffix(field, "\x00"), err
}

func lastLines(text string) string {
	const kept = 4
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	return strings.Join(lines[max(0, len(lines)-kept):], "; ")
}

func launchBash(context.Context) (*process, error) {
	command := exec.Command("bash", "-s")
	detach(command)
	return start(command, false)
}
