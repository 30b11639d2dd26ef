// Package release installs, upgrades, adopts and removes ordinary Helm releases. No other package imports Helm.
//
// Helm renders the chart and defines the record. Comparing, writing and waiting happen here, concurrently and by watch.
package release

import (
	"io/fs"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
)

// ChartInfo is what Chart.yaml and values.yaml say.
type ChartInfo struct {
	Name       string `json:"name"`
	Version    string `json:"version"`
	AppVersion string `json:"appVersion,omitempty"`
	Defaults   Values `json:"-"`
}

// Inspect reads a chart's name, versions and default values.
func Inspect(files fs.FS) (ChartInfo, error) {
	loaded, err := loadChart(files)
	if err != nil {
		return ChartInfo{}, err
	}
	return infoOf(loaded), nil
}

func infoOf(loaded *chart.Chart) ChartInfo {
	if loaded == nil || loaded.Metadata == nil {
		return ChartInfo{}
	}
	return ChartInfo{Name: loaded.Name(), Version: loaded.Metadata.Version, AppVersion: loaded.AppVersion(), Defaults: loaded.Values}
}

// Effective returns the values that the templates see: the given ones over the defaults.
func (c ChartInfo) Effective(values Values) Values {
	return chartutil.CoalesceTables(Merge(values), Merge(c.Defaults))
}

func loadChart(files fs.FS) (*chart.Chart, error) {
	var contents []*loader.BufferedFile
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		contents = append(contents, &loader.BufferedFile{Name: name, Data: data})
		return err
	})
	if err != nil {
		return nil, err
	}
	return loader.LoadFiles(contents)
}
