package derive

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/release"
)

// chartsOwnEnv matches the variables that say nothing about a running Calico, or only what the values already do.
var chartsOwnEnv = regexp.MustCompile(`^(CALICO_IPV[46]POOL_(CIDR|IPIP|VXLAN|BLOCK_SIZE|NAT_OUTGOING)|SLEEP|CNI_MTU|CNI_CONF_NAME)$`)

// podPair is one workload's pod, as it runs and as the chart has it.
type podPair struct {
	live, own *corev1.PodTemplateSpec
	// config is the data of the ConfigMap, once the release owns it.
	config map[string]string
}

// carryPods puts into the values whatever the running pods have otherwise than the chart's.
func (d *deriver) carryPods(own chart.Objects) error {
	ownPods, err := own.Templates().Pods()
	if err != nil {
		return err
	}
	var configMap corev1.ConfigMap
	if err := own.Decode("ConfigMap", configMapName, &configMap); err != nil {
		return err
	}
	maps.Copy(configMap.Data, d.values.Config)

	into := map[chart.Workload]*chart.Pod{chart.Node: &d.values.Node.Pod, chart.Typha: &d.values.Typha.Pod, chart.Controllers: &d.values.Controllers.Pod}
	for workload, live := range d.pods {
		pair, values := podPair{live: live, own: ownPods[workload], config: configMap.Data}, into[workload]
		stripDefaults(&pair.own.Spec)
		if *values, err = pair.carryPod(); err != nil {
			return err
		}
		if values.Container, err = pair.carryContainer(workload.Name(), workload.Name()); err != nil {
			return err
		}
		if workload == chart.Node {
			if err := d.carryHelpers(pair); err != nil {
				return err
			}
		}
	}
	return nil
}

// carryHelpers deals with install-cni and the chart's init containers, which share what values they have.
func (d *deriver) carryHelpers(pair podPair) (err error) {
	if d.values.CNI.Container, err = pair.carryContainer(calico.CNIContainer, calico.CNIContainer); err != nil {
		return err
	}
	// Its command has changed between releases.
	delete(d.values.CNI.ContainerOverrides, "command")
	for live, own := range map[string]string{upgradeIPAM: upgradeIPAM, bpfBootstrap: bpfBootstrap, mountBPFFS: bpfBootstrap} {
		differences, err := pair.carryContainer(live, own)
		if err != nil {
			return err
		}
		lost := slices.Collect(maps.Keys(differences.ContainerOverrides))
		for name, value := range differences.Env {
			if own != upgradeIPAM || !equality.Semantic.DeepEqual(value, d.values.CNI.Env[name]) {
				lost = append(lost, "env "+name)
			}
		}
		for _, mount := range differences.ExtraVolumeMounts {
			lost = append(lost, "mount "+mount.MountPath)
		}
		if differences.Resources != nil && !equality.Semantic.DeepEqual(differences.Resources, d.values.CNI.Resources) {
			lost = append(lost, "resources")
		}
		if slices.Sort(lost); len(lost) > 0 {
			d.notef("init container %s gets the chart's %s with the first upgrade that restarts calico-node", live, strings.Join(lost, ", "))
		}
	}
	return nil
}

func (p podPair) carryPod() (values chart.Pod, err error) {
	live, own := p.live.Spec, p.own.Spec
	values.PodLabels, values.PodAnnotations = beyond(p.live.Labels, p.own.Labels), beyond(p.live.Annotations, p.own.Annotations)
	values.NodeSelector, values.Affinity = beyond(live.NodeSelector, own.NodeSelector), live.Affinity
	if len(live.Tolerations) != len(own.Tolerations) || len(notAmong(live.Tolerations, own.Tolerations)) > 0 {
		values.Tolerations = live.Tolerations
	}
	for _, running := range live.Volumes {
		// A path's type only says what the kubelet does when the path is missing.
		ours := volume(&own, running.Name)
		samePath := running.HostPath != nil && ours.HostPath != nil && running.HostPath.Path == ours.HostPath.Path
		if !samePath && !equality.Semantic.DeepEqual(running, ours) {
			values.ExtraVolumes = append(values.ExtraVolumes, running)
		}
	}
	known := func(c corev1.Container) bool {
		return c.Name == mountBPFFS || calico.ContainerNamed(&own, c.Name) != nil
	}
	values.ExtraInitContainers = slices.DeleteFunc(slices.Clone(live.InitContainers), known)
	values.ExtraContainers = slices.DeleteFunc(slices.Clone(live.Containers), known)
	values.PodOverrides, err = differingFields(live, own, "containers", "initContainers", "volumes", "nodeSelector", "tolerations", "affinity")
	return values, err
}

func (p podPair) carryContainer(liveName, ownName string) (values chart.Container, err error) {
	live, own := calico.ContainerNamed(&p.live.Spec, liveName), calico.ContainerNamed(&p.own.Spec, ownName)
	if live == nil || own == nil {
		return values, nil
	}
	values.Env, values.UnsetEnv = p.carryEnv(live.Env, own.Env)
	values.ExtraVolumeMounts = notAmong(live.VolumeMounts, own.VolumeMounts)
	if live.Resources.Size() > 0 && !equality.Semantic.DeepEqual(live.Resources, own.Resources) {
		values.Resources = &live.Resources
	}
	values.ContainerOverrides, err = differingFields(live, own, "name", "image", "env", "volumeMounts", "resources")
	return values, err
}

func (p podPair) carryEnv(live, own []corev1.EnvVar) (env release.Values, unset []string) {
	running, ours := byName(live), byName(own)
	env = release.Values{}
	for name, variable := range running {
		if ourVariable, found := ours[name]; chartsOwnEnv.MatchString(name) && variable.Value != "none" ||
			found && equality.Semantic.DeepEqual(p.resolve(variable), p.resolve(ourVariable)) {
			continue
		}
		env[name] = variable.Value
		if variable.ValueFrom != nil {
			env[name] = release.Values{"valueFrom": variable.ValueFrom}
		}
	}
	// A variable that the pods lack would override a FelixConfiguration, or one of Calico's defaults.
	for _, name := range slices.Sorted(maps.Keys(ours)) {
		if _, found := running[name]; !found && !chartsOwnEnv.MatchString(name) {
			unset = append(unset, name)
		}
	}
	return env, unset
}

// byName lets the last of several variables of one name win, as the kubelet does.
func byName(variables []corev1.EnvVar) map[string]corev1.EnvVar {
	named := map[string]corev1.EnvVar{}
	for _, variable := range variables {
		named[variable.Name] = variable
	}
	return named
}

// resolve replaces a reference to the release's ConfigMap with its value.
func (p podPair) resolve(variable corev1.EnvVar) corev1.EnvVar {
	if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil && from.ConfigMapKeyRef.Name == configMapName {
		variable = corev1.EnvVar{Name: variable.Name, Value: p.config[from.ConfigMapKeyRef.Key]}
	}
	return variable
}

func notAmong[T any](items, others []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		return slices.ContainsFunc(others, func(other T) bool { return equality.Semantic.DeepEqual(item, other) })
	})
}

// differingFields returns the top-level fields that live sets otherwise than own, apart from the handled ones.
func differingFields(live, own any, handled ...string) (release.Values, error) {
	fields, err := release.ValuesOf(live)
	if err != nil {
		return nil, err
	}
	ours, err := release.ValuesOf(own)
	maps.DeleteFunc(fields, func(name string, value any) bool {
		return slices.Contains(handled, name) || equality.Semantic.DeepEqual(value, ours[name])
	})
	return fields, err
}
