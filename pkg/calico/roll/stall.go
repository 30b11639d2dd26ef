package roll

import (
	"fmt"
	"time"

	"github.com/kubestead/kubestead/pkg/kube"
)

// stall times a wait during which the roll itself has nothing under way.
type stall struct {
	watcher *kube.Watcher
	options Options

	node, reason string
	backlog      int
	deadline     time.Time
	alarm        *time.Timer
}

// wait notes why a node has to wait, and fails once that has lasted too long.
// backlog is what the DaemonSet's controller has left to do: while it shrinks, the clock starts anew.
func (s *stall) wait(node, reason string, backlog int) error {
	if s.alarm == nil || node != s.node || backlog < s.backlog {
		s.end()
		s.options.Progress.Startf(node, "waiting, because %s", reason)
		s.node, s.backlog, s.deadline = node, backlog, time.Now().Add(s.options.NodeTimeout)
		s.alarm = time.AfterFunc(s.options.NodeTimeout, s.watcher.Wake)
	}
	s.reason = reason
	if time.Now().Before(s.deadline) {
		return nil
	}
	return fmt.Errorf("the roll stopped before node %s, after waiting %s, because %s", node, s.options.NodeTimeout, reason)
}

func (s *stall) end() {
	if s.alarm != nil {
		s.alarm.Stop()
		s.alarm = nil
	}
}
