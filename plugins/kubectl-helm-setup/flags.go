package main

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubestead/kubestead/pkg/cli"
)

// refuseEmpty is for flags whose default must not stand in for a script's unset variable.
func refuseEmpty(flags *pflag.FlagSet, names ...string) error {
	for _, name := range names {
		if flags.Changed(name) && strings.TrimSpace(flags.Lookup(name).Value.String()) == "" {
			return cli.Usagef("--%s is empty: is the variable that should hold it set?", name)
		}
	}
	return nil
}
