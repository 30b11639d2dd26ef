package kube

// NewRun names this run as the holder of a lock that is not a Lease. Call leave once the lock is released.
func NewRun(purpose string) (identity string, leave func()) {
	self := newHolder(purpose)
	return self.identity, self.leave
}

// RunIsDead reports whether the named run began on this machine and died. It says so only once for each run.
func RunIsDead(identity string) bool { return localRunState(identity) == runDead }
