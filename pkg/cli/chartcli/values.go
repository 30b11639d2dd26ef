// Package chartcli is what the commands that work on a chart share: Helm's flags, and how plans and manifests are shown.
package chartcli

import (
	"github.com/spf13/pflag"

	"github.com/kubestead/kubestead/pkg/release"
)

// AddValueFlags adds Helm's -f and --set flags.
func AddValueFlags(flags *pflag.FlagSet, sources *release.Sources) {
	flags.StringSliceVarP(&sources.Files, "values", "f", nil, "Chart values in a YAML file, or - for standard input; repeatable")
	flags.StringArrayVar(&sources.Set, "set", nil, "A chart value as KEY=VALUE, as in Helm; repeatable")
	flags.StringArrayVar(&sources.SetString, "set-string", nil, "Like --set, but the value stays a string")
	flags.StringArrayVar(&sources.SetJSON, "set-json", nil, "Like --set, with the value in JSON")
}

// AddRegistryFlag adds --registry.
func AddRegistryFlag(flags *pflag.FlagSet, registry *string) {
	flags.StringVar(registry, "registry", "", "Pull every image from this registry instead, for air-gapped sites")
}
