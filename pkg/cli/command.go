package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// Reading completes a command that changes nothing: it adds --timeout, which ends the context that run gets.
func (a *App) Reading(command *cobra.Command, timeout time.Duration, run func(ctx context.Context, args []string) error) *cobra.Command {
	return withTimeout(command, &clock{limit: timeout}, run)
}

// Changing completes a command that can change things: it adds --dry-run, --yes and --timeout.
func (a *App) Changing(command *cobra.Command, timeout time.Duration, run func(ctx context.Context, change *Change, args []string) error) *cobra.Command {
	change := &Change{app: a, clock: &clock{limit: timeout}}
	command.Flags().BoolVar(&change.DryRun, "dry-run", false, "Show what would change, and change nothing")
	command.Flags().BoolVarP(&change.Yes, "yes", "y", false, "Do not ask for confirmation")
	return withTimeout(command, change.clock, func(ctx context.Context, args []string) error { return run(ctx, change, args) })
}

// Change is one run of a changing command.
type Change struct {
	DryRun, Yes bool

	app   *App
	clock *clock
}

// Connect is App.Connect, and names the context and the server before anything is done to them.
func (c *Change) Connect() (*kube.Client, error) {
	client, err := c.app.Connect()
	if err == nil {
		c.app.Progress.Infof("Context %q, server %s", client.Context, client.Config.Host)
	}
	return client, err
}

// CanAsk reports whether a person is there to answer, for an offer that is skipped otherwise.
func (c *Change) CanAsk() bool { return report.IsTerminal(c.app.In) }

// Confirm asks a yes-or-no question, unless --yes was given, and fails on anything but yes.
// The time that the answer takes does not count against --timeout.
func (c *Change) Confirm(ctx context.Context, question string) error {
	if c.Yes {
		return nil
	}
	if !c.CanAsk() {
		return fmt.Errorf("%s There is no terminal to ask on: pass --yes to go ahead, or --dry-run to see the plan", question)
	}
	defer c.clock.pause()()
	c.app.Show(func(p *report.Printer) { _, _ = fmt.Fprintf(p, "%s [y/N] ", question) })
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(c.app.In).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case given := <-answer:
		if !slices.Contains([]string{"y", "yes"}, given) {
			return ErrDeclined
		}
		return nil
	}
}

// ErrDeclined is Confirm's error when the user says no.
var ErrDeclined = errors.New("stopped at your request")
