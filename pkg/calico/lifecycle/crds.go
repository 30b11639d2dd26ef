package lifecycle

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/calico/crds"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

// CRDObjects returns the CRDs in the form of a rendered chart.
func CRDObjects() ([]release.Object, error) {
	var objects []release.Object
	for _, definition := range crds.All() {
		content, err := release.ValuesOf(definition)
		if err != nil {
			return nil, err
		}
		text, err := yaml.Marshal(content)
		if err != nil {
			return nil, err
		}
		objects = append(objects, release.Object{Unstructured: &unstructured.Unstructured{Object: content}, YAML: string(text)})
	}
	return objects, nil
}

// applyCRDs comes before anything that would read the new fields.
func (s *site) applyCRDs(ctx context.Context, plan crds.Plan) error {
	if len(plan.Newer) > 0 {
		s.Progress.Infof("Keeping %s from a newer Calico", report.Count(len(plan.Newer), "CRD"))
	}
	if !plan.Changed() {
		return nil
	}
	count := report.Count(len(plan.Create)+len(plan.Update), "definition")
	s.Progress.Startf("CRDs", "applying %s", count)
	if err := plan.Apply(ctx, s.client); err != nil {
		return err
	}
	s.Progress.Donef("CRDs", "%s established", count)
	return nil
}

// crdComparison is made before the datastore is known. With etcd it does not count, and neither does its error.
type crdComparison struct {
	plan crds.Plan
	err  error
}

func (c *crdComparison) read(ctx context.Context, client *kube.Client) func() error {
	return func() error {
		c.plan, c.err = crds.Compare(ctx, client)
		return nil
	}
}

func (c *crdComparison) planFor(ctx context.Context, s *site, values *chart.Values) (crds.Plan, error) {
	if values.Datastore == chart.DatastoreEtcd || minorOf(values.Version) != minorOf(crds.Version) {
		return crds.Plan{}, nil
	}
	return c.plan, cmp.Or(s.explain(ctx, c.err), c.plan.RequireServer(s.release.Target().KubeVersion))
}
