//go:build !linux

package boot

import (
	"context"
	"errors"
	"os"
	"syscall"
)

// Isolate refuses other systems before it reaches any of these.

func labNamespaces() *syscall.SysProcAttr { return nil }

func nodeNamespaces() *syscall.SysProcAttr { return nil }

func ownSession() *syscall.SysProcAttr { return nil }

func waitForLock(context.Context, *os.File) error { return errors.ErrUnsupported }
