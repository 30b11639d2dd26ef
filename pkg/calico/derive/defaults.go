package derive

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// stripDefaults removes what the API server fills in, so that a stored pod compares equal to the one that was sent.
func stripDefaults(pod *corev1.PodSpec) {
	pod.DeprecatedServiceAccount = ""
	pod.DNSPolicy = unless(corev1.DNSClusterFirst, pod.DNSPolicy)
	pod.RestartPolicy = unless(corev1.RestartPolicyAlways, pod.RestartPolicy)
	pod.SchedulerName = unless(corev1.DefaultSchedulerName, pod.SchedulerName)
	// Here the chart's own differs from the default, so both sides spell it out.
	if pod.TerminationGracePeriodSeconds == nil {
		pod.TerminationGracePeriodSeconds = ptr.To[int64](corev1.DefaultTerminationGracePeriodSeconds)
	}
	if pod.SecurityContext.Size() == 0 {
		pod.SecurityContext = nil
	}
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			stripContainerDefaults(&containers[i])
		}
	}
}

func stripContainerDefaults(container *corev1.Container) {
	container.TerminationMessagePath = unless(corev1.TerminationMessagePathDefault, container.TerminationMessagePath)
	container.TerminationMessagePolicy = unless(corev1.TerminationMessageReadFile, container.TerminationMessagePolicy)
	for _, variable := range container.Env {
		if variable.ValueFrom != nil && variable.ValueFrom.FieldRef != nil {
			variable.ValueFrom.FieldRef.APIVersion = ""
		}
	}
	for _, probe := range []*corev1.Probe{container.StartupProbe, container.ReadinessProbe, container.LivenessProbe} {
		if probe == nil {
			continue
		}
		probe.TimeoutSeconds, probe.PeriodSeconds = unless(1, probe.TimeoutSeconds), unless(10, probe.PeriodSeconds)
		probe.SuccessThreshold, probe.FailureThreshold = unless(1, probe.SuccessThreshold), unless(3, probe.FailureThreshold)
		if probe.HTTPGet != nil {
			probe.HTTPGet.Scheme = unless(corev1.URISchemeHTTP, probe.HTTPGet.Scheme)
		}
	}
}
