package release

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/releaseutil"
)

// Target is the release and the cluster for which a chart is rendered.
type Target struct {
	Name, Namespace string
	// KubeVersion defaults to the newest that Kubestead is tested on.
	KubeVersion string
	// APIVersions are served besides the built-in ones, as "group/version" or "group/version/Kind".
	APIVersions []string

	revision int
}

const defaultKubeVersion = "v1.34.0"

// Render returns a release's objects in the order of installation, without a cluster.
// The Outside objects are among them, apart from Secrets.
func Render(spec Spec, target Target) ([]Object, error) {
	rendered, err := render(spec, target)
	if err != nil {
		return nil, err
	}
	outside, err := objectsOf(spec.Outside)
	if err != nil {
		return nil, err
	}
	objects := slices.Concat(slices.DeleteFunc(outside, Object.isSecret), rendered.objects)
	slices.SortStableFunc(objects, func(a, b Object) int { return cmp.Compare(a.Wave(), b.Wave()) })
	return objects, nil
}

type rendering struct {
	chart           *chart.Chart
	values          Values
	manifest, notes string
	objects         []Object
}

func render(spec Spec, target Target) (*rendering, error) {
	loaded, err := loadChart(spec.Chart)
	if err != nil {
		return nil, err
	}
	capabilities, err := target.capabilities(loaded)
	if err != nil {
		return nil, err
	}
	values, err := ValuesOf(Merge(spec.Values))
	if err != nil {
		return nil, err
	}
	revision := max(target.revision, 1)
	options := chartutil.ReleaseOptions{Name: target.Name, Namespace: target.Namespace, Revision: revision, IsInstall: revision == 1, IsUpgrade: revision > 1}
	scope, err := chartutil.ToRenderValues(loaded, values, options, capabilities)
	if err != nil {
		return nil, refusedValues(loaded, err)
	}
	files, err := engine.Render(loaded, scope)
	if err != nil {
		return nil, refusedValues(loaded, err)
	}

	result := &rendering{chart: loaded, values: values, notes: files[path.Join(loaded.Name(), "templates", "NOTES.txt")]}
	maps.DeleteFunc(files, func(name, _ string) bool { return path.Base(name) == "NOTES.txt" })
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, refusedValues(loaded, err)
	}
	if len(hooks) > 0 {
		return nil, errors.New("chart hooks are not supported")
	}
	var manifest strings.Builder
	for _, document := range manifests {
		fmt.Fprintf(&manifest, "---\n# Source: %s\n%s\n", document.Name, document.Content)
	}
	result.manifest = manifest.String()
	result.objects, err = parseManifest(result.manifest)
	return result, err
}

func (t Target) capabilities(loaded *chart.Chart) (*chartutil.Capabilities, error) {
	version, err := chartutil.ParseKubeVersion(cmp.Or(t.KubeVersion, defaultKubeVersion))
	if err != nil {
		return nil, fmt.Errorf("%q is not a Kubernetes version: %w", t.KubeVersion, err)
	}
	if needed := loaded.Metadata.KubeVersion; needed != "" && !chartutil.IsCompatibleRange(needed, version.String()) {
		return nil, fmt.Errorf("chart %s needs Kubernetes %s, and this is %s", loaded.Name(), needed, version)
	}
	capabilities := chartutil.DefaultCapabilities.Copy()
	capabilities.KubeVersion = *version
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, t.APIVersions)
	return capabilities, nil
}

// helmPreamble is what Helm puts before the reason: a template's position, or a sentence about schemas.
var helmPreamble = regexp.MustCompile(`^execution error at \(.*?\):|^values don't meet .*\n.*:`)

func refusedValues(loaded *chart.Chart, err error) error {
	reason := strings.TrimSpace(helmPreamble.ReplaceAllString(err.Error(), ""))
	return fmt.Errorf("chart %s refuses these values: %s", loaded.Name(), strings.TrimPrefix(reason, "- "))
}
