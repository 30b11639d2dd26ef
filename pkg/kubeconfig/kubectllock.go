package kubeconfig

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/journal"
	"github.com/kubestead/kubestead/pkg/kubeconfig/lint"
	"github.com/kubestead/kubestead/pkg/kubeconfig/node"
	"github.com/kubestead/kubestead/pkg/report"
)

// kubectlLocks returns the locks that `kubectl config` takes for the user's files in a change.
// They are named after the path that kubectl was given, not after a symlink's target.
func (s *Site) kubectlLocks(record *journal.Record) []string {
	var locks []string
	for _, saved := range record.Files {
		if s.set != nil && slices.ContainsFunc(s.set.Files, func(file *access.File) bool { return file.Path == saved.Path }) {
			locks = append(locks, saved.Path+lint.LockSuffix)
		}
	}
	return locks
}

func (s *Site) takeKubectlLocks(ctx context.Context, record *journal.Record) (release func(), err error) {
	const longestWrite = time.Second
	var taken []string
	release = func() {
		for _, lock := range taken {
			_ = os.Remove(lock)
		}
	}
	for _, lock := range s.kubectlLocks(record) {
		err := node.Poll(ctx, longestWrite, func(context.Context) error {
			file, err := os.OpenFile(lock, os.O_CREATE|os.O_EXCL, 0o600)
			if err != nil {
				return err
			}
			taken = append(taken, lock)
			return file.Close()
		})
		if errors.Is(err, fs.ErrExist) {
			err = fmt.Errorf("%s exists, so another program is writing that file. If none is, `%s repair` removes the lock", lock, command)
		}
		if err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}

// releaseKubectlLocks removes the locks that an interrupted change held.
func (s *Site) releaseKubectlLocks(ctx context.Context, record *journal.Record) error {
	var removals []host.File
	for _, lock := range s.kubectlLocks(record) {
		removals = append(removals, host.Absent(lock))
	}
	return s.machine.Write(ctx, removals...)
}

func (s *Site) staleLocks(ctx context.Context) (findings report.Findings, err error) {
	var paths []string
	for _, file := range s.files() {
		paths = append(paths, file.Path+lint.LockSuffix)
	}
	locks, err := s.machine.Read(ctx, paths...)
	for _, lock := range locks {
		if finding, stale := lint.StaleLock(lock); stale {
			findings = append(findings, finding)
		}
	}
	return findings, err
}
