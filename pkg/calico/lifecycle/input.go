package lifecycle

import (
	"maps"

	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/release"
)

// Input is what the user says about the chart's values.
type Input struct {
	Sources release.Sources
	// Flags are the values that dedicated flags set. They win over Sources.
	Flags release.Values
}

// Over returns base with the input applied. A null brings the chart's default back.
func (i Input) Over(base release.Values) (release.Values, error) {
	values, err := i.Sources.Over(base)
	if err != nil {
		return nil, err
	}
	values = chart.Without(release.Merge(values, i.Flags), chart.StagedKey)
	dropNulls(values)
	return values, nil
}

func (i Input) isEmpty() bool {
	return len(i.Flags)+len(i.Sources.Files)+len(i.Sources.Set)+len(i.Sources.SetJSON)+len(i.Sources.SetString) == 0
}

func dropNulls(values map[string]any) {
	maps.DeleteFunc(values, func(_ string, value any) bool { return value == nil })
	for _, value := range values {
		if nested, isMap := value.(map[string]any); isMap {
			dropNulls(nested)
		}
	}
}
