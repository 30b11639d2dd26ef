package status

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/ipam"
	"github.com/kubestead/kubestead/pkg/report"
)

func healthy() *observation {
	spec := corev1.PodSpec{
		InitContainers: []corev1.Container{{Name: calico.CNIContainer}},
		Containers:     []corev1.Container{{Name: calico.NodeContainer, Image: "node:v3.32.1"}},
	}
	o := &observation{nodeCount: 2, install: &calico.Install{DaemonSet: &appsv1.DaemonSet{}}, deployments: []*appsv1.Deployment{{}}}
	o.install.DaemonSet.Spec.Template.Spec = spec
	o.deployments[0].Spec.Template.Spec.Containers = []corev1.Container{{Image: "kube-controllers:v3.32.1"}}
	o.deployments[0].Status.ReadyReplicas = 1
	for i := range o.nodeCount {
		address := fmt.Sprint("192.0.2.", i)
		o.agents = append(o.agents, calico.Agent{
			Pod: &corev1.Pod{Spec: spec, Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}},
			Node: &corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), Annotations: map[string]string{"projectcalico.org/IPv4Address": address + "/24"}},
				Status: corev1.NodeStatus{
					Addresses:  []corev1.NodeAddress{{Address: address}},
					Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
				},
			},
		})
	}
	return o
}

func summary(findings report.Findings) (text string) {
	for _, finding := range findings {
		text += string(finding.Severity) + " " + finding.Code
	}
	return text
}

func TestEachTroubleGivesOneFinding(t *testing.T) {
	for want, cause := range map[string]func(*observation){
		// A kubelet without an IPv6 address gives nothing to compare Calico's with.
		"":                         func(o *observation) { o.agents[0].Node.Annotations["projectcalico.org/IPv6Address"] = "fd00::1/64" },
		"error calico-node-down":   func(o *observation) { o.agents[0].Pod = nil },
		"error shared-address":     func(o *observation) { o.agents[0].Node.Annotations = o.agents[1].Node.Annotations },
		"error datastore-locked":   func(o *observation) { o.datastoreLocked = true },
		"error no-pool":            func(o *observation) { o.usage = &ipam.Usage{} },
		"error workload-not-ready": func(o *observation) { o.deployments[0].Status.ReadyReplicas = 0 },
		"warning node-not-ready":   func(o *observation) { o.agents[0].Node.Status.Conditions = nil },
		"warning mixed-versions": func(o *observation) {
			o.deployments[0].Spec.Template.Spec.Containers[0].Image = "kube-controllers:v3.31.7"
		},
		"warning cni-token-not-renewed": func(o *observation) {
			o.install.Container(calico.NodeContainer).Env = []corev1.EnvVar{{Name: "CALICO_MANAGE_CNI", Value: "false"}}
		},
	} {
		o := healthy()
		cause(o)
		assert.Equal(t, want, summary(o.status().Findings))
	}
}

func TestASilentNodeIsNotTakenForHealthy(t *testing.T) {
	assert.Equal(t, "warning bgp-no-answer", summary(bgpFindings([]NodeBGP{{Node: "silent"}, {Node: "alone", Answered: true}})))
}
