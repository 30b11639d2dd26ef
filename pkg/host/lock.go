package host

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

const (
	lockPollPeriod = 50 * time.Millisecond
	// namelessPolls gives a new holder time to write its name.
	namelessPolls = 20
)

// Lock takes a machine's lock in the name of holder. It fails at once if a live run has it,
// and waits for one that has died, whose shell may still be finishing a command or rolling back.
func Lock(ctx context.Context, machine Host, path, holder string, progress report.Progress) error {
	awaited, nameless := GuardHolder, 0
	for announced := false; ; {
		locked, other, err := machine.TryLock(ctx, path, holder)
		switch {
		case err != nil:
			return fmt.Errorf("cannot lock %s: %w", path, err)
		case locked:
			return nil
		case other == "" && nameless < namelessPolls:
			nameless++
		case other == awaited || other == GuardHolder || kube.RunIsDead(other):
			if !announced {
				progress.Infof("Waiting for %s to end", GuardHolder)
			}
			awaited, announced = other, true
		default:
			return fmt.Errorf("another run holds %s: %s. Let it finish or stop it, then run this again", path, cmp.Or(other, "its name is unknown"))
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lockPollPeriod):
		}
	}
}
