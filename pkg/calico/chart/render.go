package chart

import (
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubestead/kubestead/charts"
	"github.com/kubestead/kubestead/pkg/release"
)

const checksumAnnotation = "kubestead.io/template-checksum"

// Info returns the chart's versions and default values.
var Info = sync.OnceValues(func() (release.ChartInfo, error) { return release.Inspect(charts.Calico()) })

// Spec returns the release that has these values.
func Spec(values release.Values) release.Spec {
	return release.Spec{Chart: charts.Calico(), Values: values}
}

// Workload is the key of a DaemonSet's or Deployment's values.
type Workload string

// The workloads.
const (
	Node        Workload = "node"
	Typha       Workload = "typha"
	Controllers Workload = "controllers"
)

// Workloads are in the order of an upgrade.
var Workloads = []Workload{Node, Typha, Controllers}

// Name is that of the object, and of its main container.
func (w Workload) Name() string {
	return map[Workload]string{Node: "calico-node", Typha: "calico-typha", Controllers: "calico-kube-controllers"}[w]
}

// Kind is that of the object.
func (w Workload) Kind() string {
	if w == Node {
		return "DaemonSet"
	}
	return "Deployment"
}

// Objects are a release's, as rendered or as they are in the cluster.
type Objects []release.Object

// Render returns the objects for these values.
func Render(values release.Values, target release.Target) (Objects, error) {
	return release.Render(Spec(values), target)
}

// Find returns one object, or nil.
func (o Objects) Find(kind, name string) *release.Object {
	for i, object := range o {
		if object.GetKind() == kind && object.GetName() == name {
			return &o[i]
		}
	}
	return nil
}

// Decode fills the Go type of one object, and leaves it empty if there is no such object.
func (o Objects) Decode(kind, name string, into any) error {
	if object := o.Find(kind, name); object != nil {
		return object.Decode(into)
	}
	return nil
}

// Templates holds pod templates verbatim, with any field that this program's types do not know.
type Templates map[Workload]release.Values

// Templates returns the pod template of each workload that is among the objects.
func (o Objects) Templates() Templates {
	templates := Templates{}
	for _, workload := range Workloads {
		if object := o.Find(workload.Kind(), workload.Name()); object != nil {
			templates[workload], _, _ = unstructured.NestedMap(object.Object, "spec", "template")
		}
	}
	return templates
}

// Pods returns the templates as Go values.
func (t Templates) Pods() (map[Workload]*corev1.PodTemplateSpec, error) {
	pods := map[Workload]*corev1.PodTemplateSpec{}
	var errs []error
	for workload, template := range t {
		pods[workload] = &corev1.PodTemplateSpec{}
		errs = append(errs, template.Decode(pods[workload]))
	}
	return pods, errors.Join(errs...)
}

// Checksum identifies the pod template that the values give a workload, whatever stands in for it.
// It is "" for a workload that this chart did not render.
func (o Objects) Checksum(workload Workload) string {
	if object := o.Find(workload.Kind(), workload.Name()); object != nil {
		return object.GetAnnotations()[checksumAnnotation]
	}
	return ""
}
