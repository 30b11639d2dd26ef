package main

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"github.com/kubestead/kubestead/pkg/calico/crds"
)

func chartNames() ([]string, error) {
	names, err := fs.Glob(os.DirFS("charts"), "*/Chart.yaml")
	for i, name := range names {
		names[i] = path.Dir(name)
	}
	return names, err
}

func (r release) writeCharts() error {
	names, err := chartNames()
	if err != nil {
		return err
	}
	for _, name := range names {
		files, version, err := readChart(name)
		if err != nil {
			return err
		}
		if name == "calico" {
			if files, err = withCalicoCRDs(files); err != nil {
				return err
			}
		}
		if err := writeTarGz(filepath.Join(r.dir, "charts", name+"-"+version+".tgz"), files); err != nil {
			return err
		}
	}
	return nil
}

func readChart(name string) (files []file, version string, err error) {
	charts := os.DirFS("charts")
	var metadata struct {
		Version string `json:"version"`
	}
	err = fs.WalkDir(charts, name, func(entry string, kind fs.DirEntry, err error) error {
		if entry == name+"/ci" {
			return fs.SkipDir // It holds values for lint only.
		}
		if err != nil || kind.IsDir() {
			return err
		}
		content, err := fs.ReadFile(charts, entry)
		if err == nil && entry == name+"/Chart.yaml" {
			err = yaml.Unmarshal(content, &metadata)
		}
		files = append(files, file{entry, 0o644, content})
		return err
	})
	return files, metadata.Version, err
}

// withCalicoCRDs adds what the plugin applies by itself, so that a plain `helm install` works.
func withCalicoCRDs(files []file) ([]file, error) {
	for _, definition := range crds.All() {
		content, err := yaml.Marshal(definition)
		if err != nil {
			return nil, err
		}
		files = append(files, file{"calico/crds/" + definition.Name + ".yaml", 0o644, content})
	}
	return files, nil
}
