package main

import (
	"slices"

	"github.com/kubestead/kubestead/charts"
	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/release"
)

// contents takes the images from the chart's values, since no one rendering has the snapshotter's and BusyBox.
func contents() (cli.Contents, error) {
	chart, err := release.Inspect(charts.CephFS())
	if err != nil {
		return cli.Contents{}, err
	}
	var values struct {
		Images map[string]struct{ Repository, Tag string }
	}
	err = chart.Defaults.Decode(&values)
	var images []string
	for _, image := range values.Images {
		images = append(images, image.Repository+":"+image.Tag)
	}
	slices.Sort(images)
	return cli.Contents{Chart: chart.Name, ChartVersion: chart.Version, Images: images}, err
}
