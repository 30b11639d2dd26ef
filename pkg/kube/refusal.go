package kube

import (
	"context"
	"time"
)

// OutlastRefusal repeats a step for as long as a restarting API server may refuse it. The step must be safe to repeat,
// and its rights must have been checked: it suits work that would leave an outage if it stopped halfway.
func OutlastRefusal(ctx context.Context, step func() error) error {
	start := time.Now()
	return retryOn(ctx, func(err error) bool { return refused(err) && time.Since(start) < refusalPatience }, step)
}
