package boot

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const ownNamespaces = syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID

func labNamespaces() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Cloneflags: ownNamespaces, Pdeathsig: syscall.SIGKILL}
}

func nodeNamespaces() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Cloneflags: ownNamespaces | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC, Setsid: true}
}

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// waitForLock polls, since a blocking flock could not be cancelled.
func waitForLock(ctx context.Context, file *os.File) error {
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(context.Context) (bool, error) {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return false, nil
		}
		return true, err
	})
}
