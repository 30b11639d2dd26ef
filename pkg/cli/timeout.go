package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
)

type timeoutError struct{ limit time.Duration }

func (e *timeoutError) Error() string { return fmt.Sprintf("timed out after %s (--timeout)", e.limit) }

func (e *timeoutError) Unwrap() error { return context.DeadlineExceeded }

// clock is a timeout that can be paused.
type clock struct {
	limit    time.Duration
	deadline time.Time
	timer    *time.Timer
}

func (c *clock) pause() (resume func()) {
	if c.timer == nil || !c.timer.Stop() {
		return func() {}
	}
	left := time.Until(c.deadline)
	return func() {
		c.deadline = time.Now().Add(left)
		c.timer.Reset(left)
	}
}

func withTimeout(command *cobra.Command, clock *clock, run func(context.Context, []string) error) *cobra.Command {
	command.Flags().DurationVar(&clock.limit, "timeout", clock.limit, "Give up after this long; 0 means no limit")
	if command.Args == nil {
		command.Args = cobra.NoArgs
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		if clock.limit < 0 {
			return Usagef("--timeout must not be negative")
		}
		ctx, cancel := context.WithCancelCause(command.Context())
		defer cancel(nil)
		if clock.limit > 0 {
			clock.deadline = time.Now().Add(clock.limit)
			clock.timer = time.AfterFunc(clock.limit, func() { cancel(&timeoutError{clock.limit}) })
			defer clock.timer.Stop()
		}
		err := run(ctx, args)
		// Libraries often report only that the context ended, and not why.
		if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(err, cause) && !errors.Is(err, errFindings) {
			return fmt.Errorf("%w: %w", cause, err)
		}
		return err
	}
	return command
}
