package kube

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// holder is this run as other runs see it. It keeps a file locked, which the system unlocks when the process dies.
// A later run on the same machine therefore knows at once, and for certain, whether a Lease's holder is alive.
type holder struct {
	identity string
	marker   *flock.Flock
}

type runState int

const (
	runUnknown runState = iota
	runAlive
	runDead
)

func newHolder(purpose string) *holder {
	host, _ := os.Hostname()
	user := cmp.Or(os.Getenv("USER"), os.Getenv("USERNAME"), "someone")
	identity := fmt.Sprintf("%s by %s on %s (pid %d, run %.6s)", purpose, user, host, os.Getpid(), rand.Text())
	self := &holder{identity: identity, marker: flock.New(markerPath(identity))}
	// Without a marker, others merely have to wait for the Lease to expire.
	if locked, _ := self.marker.TryLock(); !locked {
		self.leave()
	}
	return self
}

func (h *holder) leave() {
	_ = h.marker.Unlock()
	_ = os.Remove(h.marker.Path())
}

func markerPath(identity string) string {
	return filepath.Join(os.TempDir(), fmt.Sprintf("kubestead-run-%.8x", sha256.Sum256([]byte(identity))))
}

func localRunState(identity string) runState {
	other := &holder{marker: flock.New(markerPath(identity), flock.SetFlag(os.O_RDONLY))}
	switch locked, err := other.marker.TryLock(); {
	case err != nil:
		return runUnknown
	case !locked:
		return runAlive
	default:
		other.leave()
		return runDead
	}
}

// NewRun names this run as the holder of a lock that is not a Lease. Call leave once the lock is released.
func NewRun(purpose string) (identity string, leave func()) {
	self := newHolder(purpose)
	return self.identity, self.leave
}

// RunIsDead reports whether the named run began on this machine and died. It says so only once for each run.
func RunIsDead(identity string) bool { return localRunState(identity) == runDead }
