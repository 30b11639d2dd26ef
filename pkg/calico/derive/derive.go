// Package derive works out the chart values that describe a running Calico.
//
// Settings that the chart has a value for are read first. Whatever then still differs between the chart's objects and
// the running ones goes into the chart's general values, such as env and podOverrides, so that none has to be known here.
package derive

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/release"
)

const configMapName = "calico-config"

// Running is a Calico as the cluster has it.
type Running struct {
	Install *calico.Install
	Version string
	Pools   []calico.Pool
	// Objects are those that have the kind and name of one of the chart's.
	Objects chart.Objects
}

// Derived describes a running Calico to the chart.
type Derived struct {
	Values release.Values
	// Templates are those of the workloads to adopt, as they run.
	Templates chart.Templates
	// NotCarried explains each setting that the values do not hold.
	NotCarried []string
}

type deriver struct {
	Running
	target     release.Target
	pods       map[chart.Workload]*corev1.PodTemplateSpec
	values     chart.Values
	notCarried []string
}

// Values derives the values of a running Calico.
func Values(running Running, target release.Target) (*Derived, error) {
	d := &deriver{Running: running, target: target}
	templates := running.Objects.Templates()
	if templates[chart.Node] == nil {
		return nil, errors.New("its DaemonSet has just been deleted")
	}
	if typha := running.Install.Typha; typha == nil {
		delete(templates, chart.Typha)
	} else if typha.Service != chart.Typha.Name() || typha.Namespace != target.Namespace || templates[chart.Typha] == nil {
		delete(templates, chart.Typha)
		d.notef("Typha (Service %s/%s) is not the Deployment calico-typha, so it stays outside the release: upgrade it yourself, after the nodes", typha.Namespace, typha.Service)
	}
	var err error
	if d.pods, err = templates.Pods(); err != nil {
		return nil, err
	}
	for workload, pod := range d.pods {
		if calico.ContainerNamed(&pod.Spec, workload.Name()) == nil {
			return nil, fmt.Errorf("%s %s has no container of that name, so the chart cannot describe it", workload.Kind(), workload.Name())
		}
		stripDefaults(&pod.Spec)
	}
	if err := d.readSettings(); err != nil {
		return nil, err
	}
	own, err := d.render()
	if err != nil {
		return nil, err
	}
	for _, carry := range []func(chart.Objects) error{d.carryConfig, d.carryPods, d.carryRights, d.noteSpecs} {
		if err := carry(own); err != nil {
			return nil, err
		}
	}
	values, err := release.ValuesOf(d.values)
	slices.Sort(d.notCarried)
	return &Derived{Values: values, Templates: templates, NotCarried: append([]string{}, d.notCarried...)}, err
}

func (d *deriver) notef(format string, args ...any) {
	d.notCarried = append(d.notCarried, fmt.Sprintf(format, args...))
}

// render returns the chart's own objects for the settings. It leaves the images out: the chart refuses other releases'.
func (d *deriver) render() (chart.Objects, error) {
	values, err := release.ValuesOf(d.values)
	if err != nil {
		return nil, err
	}
	return chart.Render(chart.Without(values, "version", "images"), d.target)
}

// carryConfig keeps every key of the ConfigMap as it is, since the running pods read it.
func (d *deriver) carryConfig(own chart.Objects) error {
	var live, rendered corev1.ConfigMap
	if err := decodeBoth(d.Objects, own, "ConfigMap", configMapName, &live, &rendered); err != nil {
		return err
	}
	d.values.Config = beyond(live.Data, rendered.Data)
	return nil
}

func decodeBoth(liveObjects, ownObjects chart.Objects, kind, name string, live, own any) error {
	if err := liveObjects.Decode(kind, name, live); err != nil {
		return err
	}
	return ownObjects.Decode(kind, name, own)
}

// beyond returns the entries of live that own lacks or has otherwise.
func beyond(live, own map[string]string) map[string]string {
	extra := maps.Clone(live)
	maps.DeleteFunc(extra, func(key, value string) bool {
		ours, found := own[key]
		return found && ours == value
	})
	return extra
}

// noteSpecs reports what the chart sets otherwise outside the pod templates, such as a Deployment's strategy.
func (d *deriver) noteSpecs(own chart.Objects) error {
	var compare func(title, path string, live, ours any)
	compare = func(title, path string, live, ours any) {
		ourFields, isMap := ours.(map[string]any)
		liveFields, _ := live.(map[string]any)
		switch {
		case live == nil || path == "spec.template":
		case isMap:
			for name, field := range ourFields {
				compare(title, path+"."+name, liveFields[name], field)
			}
		case fmt.Sprint(live) != fmt.Sprint(ours):
			d.notef("%s: %s is %v, and becomes %v", title, path, live, ours)
		}
	}
	for _, object := range own {
		if live := d.Objects.Find(object.GetKind(), object.GetName()); live != nil {
			compare(object.GetKind()+" "+object.GetName(), "spec", live.Object["spec"], object.Object["spec"])
		}
	}
	return nil
}
