package client

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	lockName      = ".helm-setup.lock"
	stagingPrefix = ".helm-setup-pid"
)

// stage makes a scratch folder inside dir, from which a rename into dir is atomic.
// It admits one run at a time, and removes what a killed run has left.
func stage(dir string) (scratch string, release func(), err error) {
	defer func() {
		if errors.Is(err, fs.ErrPermission) {
			err = fmt.Errorf("cannot write to %s: choose a folder of your own with --dir, or run as its owner", dir)
		}
	}()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", nil, err
	}
	lock := flock.New(filepath.Join(dir, lockName))
	locked, err := lock.TryLock()
	if err != nil {
		return "", nil, err
	}
	var holder string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		rest, isScratch := strings.CutPrefix(entry.Name(), stagingPrefix)
		if isScratch && locked {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		} else if isScratch {
			pid, _, _ := strings.Cut(rest, "-")
			holder = " (pid " + pid + ")"
		}
	}
	if !locked {
		return "", nil, fmt.Errorf("another run%s is installing Helm into %s: let it finish or stop it, then run this again", holder, dir)
	}

	scratch, err = os.MkdirTemp(dir, fmt.Sprintf("%s%d-", stagingPrefix, os.Getpid()))
	release = func() {
		_ = os.RemoveAll(scratch)
		_ = lock.Unlock()
		_ = os.Remove(lock.Path())
	}
	if err != nil {
		release()
		return "", nil, err
	}
	return scratch, release, nil
}

// abandoned reports whether a killed run may have left files in dir.
func abandoned(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, lockName))
	return err == nil
}
