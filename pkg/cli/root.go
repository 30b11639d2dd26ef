package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubestead/kubestead/pkg/report"
)

const (
	formatText = "text"
	formatJSON = "json"
	formatYAML = "yaml"
)

// shownConnectionFlags stand in every help text; the options command lists the rest.
var shownConnectionFlags = []string{"kubeconfig", "context", "namespace"}

func (a *App) setUpRoot(root *cobra.Command) {
	host := "kubectl"
	if underHelm() {
		host = "helm"
	}
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: host + " " + root.Name()}
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.ErrOut)

	connection := pflag.NewFlagSet("connection", pflag.ContinueOnError)
	a.Flags.AddFlags(connection)
	a.tuning.addFlags(connection)
	root.AddCommand(a.newOptionsCommand(root.Name(), connection))
	connection.VisitAll(func(flag *pflag.Flag) { flag.Hidden = !slices.Contains(shownConnectionFlags, flag.Name) })

	flags := root.PersistentFlags()
	flags.AddFlagSet(connection)
	flags.VarP(newChoice(&a.output, formatText, formatJSON, formatYAML), "output", "o", "Format of the result on standard output")
	flags.Var(newChoice(&a.logFormat, formatText, formatJSON), "log-format", "Format of progress on standard error")
	a.addCompletion(root)

	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		a.display = report.NewDisplay(a.ErrOut, a.logFormat == formatJSON)
		return applyHelmEnvironment(connection)
	}
}

func (a *App) newOptionsCommand(plugin string, connection *pflag.FlagSet) *cobra.Command {
	return &cobra.Command{
		Use:     "options",
		Short:   "List the connection flags that every command takes",
		Example: "  kubectl " + plugin + " options",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			help := map[string]string{}
			connection.VisitAll(func(flag *pflag.Flag) {
				flag.Hidden = false
				help[flag.Name] = flag.Usage
			})
			return a.Print(help, func(p *report.Printer) { p.Linef("%s", strings.TrimRight(connection.FlagUsages(), "\n")) })
		},
	}
}

// choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func newChoice(value *string, allowed ...string) *choice {
	*value = allowed[0]
	return &choice{value: value, allowed: allowed}
}

func (c *choice) String() string { return *c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = value
	return nil
}
