package chartcli

import (
	"github.com/spf13/pflag"

	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

// Template is the shared part of the template commands.
type Template struct {
	// Target gets its Name and Namespace from the command.
	Target    release.Target
	outputDir string
	dryRun    bool
}

// AddFlags adds --output-dir and what describes the cluster.
func (t *Template) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&t.outputDir, "output-dir", "", "Write one file for each object into this folder")
	flags.BoolVar(&t.dryRun, "dry-run", false, "With --output-dir, list the files and write none")
	flags.StringVar(&t.Target.KubeVersion, "kube-version", "", "Render for this Kubernetes version")
	flags.StringSliceVar(&t.Target.APIVersions, "api-versions", nil, "API versions that the cluster serves besides the built-in ones")
}

// Run renders a chart without a cluster, to standard output or into the folder.
func (t *Template) Run(app *cli.App, spec release.Spec) error {
	objects, err := release.Render(spec, t.Target)
	if err != nil {
		return err
	}
	return t.Print(app, objects)
}

// Print is Run for objects that are already rendered.
func (t *Template) Print(app *cli.App, objects []release.Object) error {
	if t.outputDir == "" {
		list := struct {
			APIVersion string           `json:"apiVersion"`
			Kind       string           `json:"kind"`
			Items      []release.Object `json:"items"`
		}{"v1", "List", objects}
		return app.Print(list, func(p *report.Printer) {
			for _, object := range objects {
				_, _ = p.Write([]byte("---\n" + object.YAML))
			}
		})
	}
	folder, err := release.WriteFolder(t.outputDir, t.Target.Name, objects, t.dryRun)
	if err != nil {
		return err
	}
	return app.Print(folder, func(p *report.Printer) {
		written, removed := "wrote", "removed"
		if t.dryRun {
			written, removed = "would write", "would remove"
		}
		for _, path := range folder.Written {
			p.Linef("%s %s", written, path)
		}
		for _, path := range folder.Removed {
			p.Linef("%s %s", removed, path)
		}
		if !folder.Changed {
			p.Linef("Nothing to do: the %s in %s are up to date.", report.Count(len(objects), "file"), t.outputDir)
		}
	})
}
