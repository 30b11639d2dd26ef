package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/kubestead/kubestead/pkg/report"
)

// version is set by the linker in a release build.
var version string

// Contents is the chart that a plugin carries, and the images that it runs by default.
type Contents struct {
	Chart        string   `json:"chart,omitempty"`
	ChartVersion string   `json:"chartVersion,omitempty"`
	Images       []string `json:"images,omitempty"`
}

type versions struct {
	Plugin   string `json:"plugin"`
	Version  string `json:"version"`
	Platform string `json:"platform"`
	Go       string `json:"go"`
	Contents
}

// VersionCommand returns a plugin's version command. A plugin without a chart passes nil.
func (a *App) VersionCommand(plugin string, contents func() (Contents, error)) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the versions of this plugin and of what it installs",
		Example: "  kubectl " + plugin + " version\n  kubectl " + plugin + " version -o json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) (err error) {
			result := versions{
				Plugin: plugin, Version: ownVersion(),
				Platform: runtime.GOOS + "/" + runtime.GOARCH, Go: runtime.Version(),
			}
			if contents != nil {
				if result.Contents, err = contents(); err != nil {
					return err
				}
			}
			return a.Print(result, result.print)
		},
	}
}

func (v versions) print(p *report.Printer) {
	rows := [][]string{{"Plugin:", v.Plugin + " " + v.Version + " (" + v.Platform + ", " + v.Go + ")"}}
	if v.Chart != "" {
		rows = append(rows, []string{"Chart:", v.Chart + " " + v.ChartVersion})
	}
	for _, image := range v.Images {
		rows = append(rows, []string{"Image:", image})
	}
	p.Table(nil, rows)
}

// ownVersion falls back on the module's version, which go install and go build record.
func ownVersion() string {
	if build, found := debug.ReadBuildInfo(); found && version == "" {
		return build.Main.Version
	}
	return version
}
