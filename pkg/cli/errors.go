package cli

import (
	"errors"
	"fmt"
	"net/url"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubestead/kubestead/pkg/report"
)

const (
	exitDone     = 0
	exitFailed   = 1
	exitUsage    = 2
	exitFindings = 3
)

var (
	errInterrupted = errors.New("interrupted")
	errFindings    = errors.New("errors were found")
)

type usageError struct{ error }

// Usagef returns an error about the command line, which makes the plugin exit with 2.
func Usagef(format string, args ...any) error { return &usageError{fmt.Errorf(format, args...)} }

// Verdict is what a status or check command returns after printing: it exits with 3 if a finding is an error.
func Verdict(findings report.Findings) error {
	if findings.HasError() {
		return errFindings
	}
	return nil
}

// finish is the one place where errors become messages and exit codes.
func (a *App) finish(command *cobra.Command, err error) int {
	if err == nil {
		return exitDone
	}
	if errors.Is(err, errFindings) {
		return exitFindings
	}
	status, advice := exitFailed, ""
	var usage *usageError
	var unreachable *url.Error
	switch {
	case errors.As(err, &usage):
		status, advice = exitUsage, fmt.Sprintf("Run '%s --help' for usage.", command.CommandPath())
	case errors.Is(err, errInterrupted):
		advice = "Run the same command again to finish."
	case apierrors.IsUnauthorized(err):
		advice = "The server does not accept these credentials; " + checkAdvice + "."
	case errors.As(err, &unreachable) && !errors.As(err, new(*timeoutError)):
		advice = "Check the address, the network and any proxy, then run the same command again."
	}
	if a.logFormat == formatJSON {
		a.Progress.Failf("", "%v", err)
		return status
	}
	a.Show(func(p *report.Printer) {
		p.Linef("%s %v", p.Bad("error:"), err)
		if advice != "" {
			p.Linef("%s", advice)
		}
	})
	return status
}
