// Package cli is what the plugins share on the command line: connection flags, output, confirmation and exit codes.
package cli

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"
	"sigs.k8s.io/yaml"

	"github.com/kubestead/kubestead/pkg/report"
)

// App is one run of a plugin.
type App struct {
	genericiooptions.IOStreams
	// Flags are kubectl's connection flags.
	Flags *genericclioptions.ConfigFlags
	// Progress shows events on standard error.
	Progress report.Progress

	output, logFormat string
	tuning            tuning
	display           *report.Display
}

// Main runs a plugin and exits. The plugin's root command has its name, such as "calico", as Use.
func Main(newRoot func(*App) *cobra.Command) {
	// client-go logs what it retries; failures reach the user as errors.
	klog.SetLogger(logr.Discard())
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		<-signals
		signal.Stop(signals) // A second Ctrl-C ends the process at once.
		cancel(errInterrupted)
	}()

	app := NewApp(genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr})
	os.Exit(app.Run(ctx, newRoot(app), os.Args[1:]))
}

// NewApp returns an App on the given streams.
func NewApp(streams genericiooptions.IOStreams) *App {
	app := &App{IOStreams: streams, Flags: genericclioptions.NewConfigFlags(true), display: report.NewDisplay(streams.ErrOut, false)}
	app.Progress = func(event report.Event) { app.display.Show(event) }
	return app
}

// Run executes a command line and returns its exit status.
func (a *App) Run(ctx context.Context, root *cobra.Command, args []string) int {
	a.setUpRoot(root)
	root.SetArgs(args)
	ran := false
	noteWhenRunning(root, &ran)
	command, err := root.ExecuteContextC(ctx)
	if err != nil && !ran {
		err = &usageError{err}
	}
	a.display.Clear()
	return a.finish(command, err)
}

// noteWhenRunning separates cobra's own errors, all of them about usage, from those of a command.
func noteWhenRunning(command *cobra.Command, ran *bool) {
	if run := command.RunE; run != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			*ran = true
			return run(command, args)
		}
	}
	for _, child := range command.Commands() {
		noteWhenRunning(child, ran)
	}
}

// Print writes a result to standard output: as JSON or YAML if -o asks for it, and otherwise through text.
// A command that fails halfway may print its result and then return its error.
func (a *App) Print(result any, text func(*report.Printer)) error {
	a.display.Clear()
	switch a.output {
	case formatJSON:
		encoder := json.NewEncoder(a.Out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	case formatYAML:
		data, err := yaml.Marshal(result)
		if err == nil {
			_, err = a.Out.Write(data)
		}
		return err
	default:
		return printTo(a.Out, text)
	}
}

// Show writes to standard error, such as a plan before the question about it.
func (a *App) Show(text func(*report.Printer)) {
	a.display.Clear()
	_ = printTo(a.ErrOut, text)
}

func printTo(out io.Writer, text func(*report.Printer)) error {
	printer := report.NewPrinter(out)
	text(printer)
	return printer.Err()
}
