package chartcli

import (
	"io/fs"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/kubestead/kubestead/pkg/cli"
	"github.com/kubestead/kubestead/pkg/release"
)

// Contents describes a chart for the version command. The images are those of the rendered chart, so they cannot drift.
// The settings, in the form of --set, fill in required values and switch optional components on.
func Contents(chart func() fs.FS, settings ...string) func() (cli.Contents, error) {
	return func() (cli.Contents, error) {
		info, err := release.Inspect(chart())
		if err != nil {
			return cli.Contents{}, err
		}
		images, err := imagesOf(chart(), info.Name, settings)
		return cli.Contents{Chart: info.Name, ChartVersion: info.Version, Images: images}, err
	}
}

func imagesOf(chart fs.FS, name string, settings []string) ([]string, error) {
	values, err := release.Sources{Set: settings}.Over(nil)
	if err != nil {
		return nil, err
	}
	objects, err := release.Render(release.Spec{Chart: chart, Values: values}, release.Target{Name: name, Namespace: "kube-system"})
	if err != nil {
		return nil, err
	}
	var images []string
	for _, object := range objects {
		if object.GroupVersionKind().Group != appsv1.GroupName {
			continue
		}
		// Every kind of that group has its pod template where a Deployment has.
		var workload appsv1.Deployment
		if err := object.Decode(&workload); err != nil {
			return nil, err
		}
		pod := workload.Spec.Template.Spec
		for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
			images = append(images, container.Image)
		}
	}
	slices.Sort(images)
	return slices.Compact(images), nil
}
