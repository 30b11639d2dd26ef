package lint

import (
	"time"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/report"
)

// LockSuffix makes the name of the lock that client-go takes to write a kubeconfig.
const LockSuffix = ".lock"

// StaleLock returns a finding if a lock is older than any write could last.
func StaleLock(lock host.File) (report.Finding, bool) {
	const longestWrite = 10 * time.Second
	return report.Finding{
		Severity: report.Warning, Code: "stale-lock", Object: lock.Path,
		Message: "a program that died left this lock, so every `kubectl config` write fails",
		Fix:     "`" + Command + " repair` will remove it",
	}, !lock.Missing && lock.Err == nil && len(lock.Data) == 0 && time.Since(lock.Modified) > longestWrite
}
