// Package status says how Calico is doing, and what to do about it.
package status

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/ipam"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// Status is Calico's state. Only its lists of names grow with the cluster.
type Status struct {
	*calico.Install
	// Encapsulation lists the modes of the enabled pools. It is empty where the pools cannot be read.
	Encapsulation []string   `json:"encapsulation"`
	Workloads     []Workload `json:"workloads"`
	Nodes         NodeStates `json:"nodes"`
	// Versions counts the calico-node pods by the tag of their image.
	Versions map[string]int  `json:"versions"`
	Pools    []*ipam.PoolUse `json:"pools"`
	// BGP is filled only on request.
	BGP      []NodeBGP       `json:"bgp,omitempty"`
	Findings report.Findings `json:"findings"`
}

// Workload is one of Calico's DaemonSets or Deployments.
type Workload struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	Desired int    `json:"desired"`
	Ready   int    `json:"ready"`
	Updated int    `json:"updated"`
}

// NodeStates sorts the cluster's nodes.
type NodeStates struct {
	Total   int `json:"total"`
	Healthy int `json:"healthy"`
	// Down holds the nodes that should have a working calico-node and do not.
	Down []string `json:"down"`
	// Outdated holds the nodes whose pod comes from an earlier template.
	Outdated []string `json:"outdated"`
	// Uncovered counts the nodes that the DaemonSet leaves out, such as those that run Windows.
	Uncovered       int      `json:"uncovered"`
	RouteReflectors []string `json:"routeReflectors,omitempty"`
}

// Read returns the status. What the account may not read, apart from nodes and pods, becomes a finding.
func Read(ctx context.Context, client *kube.Client, install *calico.Install) (*Status, error) {
	seen, err := observe(ctx, client, install)
	if err != nil {
		return nil, err
	}
	return seen.status(), nil
}

func (o *observation) status() *Status {
	s := &Status{
		Install: o.install, Encapsulation: []string{}, Versions: map[string]int{}, Pools: []*ipam.PoolUse{},
		Nodes: NodeStates{Total: o.nodeCount, Uncovered: o.nodeCount - len(o.agents), Down: []string{}, Outdated: []string{}},
	}
	agents := Workload{Kind: "DaemonSet", Name: o.install.Name, Version: o.install.Version, Desired: len(o.agents)}
	for _, agent := range o.agents {
		name := agent.Node.Name
		if agent.Problem() == "" {
			s.Nodes.Healthy++
		} else {
			s.Nodes.Down = append(s.Nodes.Down, name)
		}
		if calico.IsRouteReflector(agent.Node) {
			s.Nodes.RouteReflectors = append(s.Nodes.RouteReflectors, name)
		}
		if agent.Pod == nil {
			continue
		}
		s.Versions[cmp.Or(calico.PodVersion(&agent.Pod.Spec), "untagged")]++
		if kube.PodReady(agent.Pod) {
			agents.Ready++
		}
		if calico.IsCurrent(agent.Pod, o.revision) {
			agents.Updated++
		} else {
			s.Nodes.Outdated = append(s.Nodes.Outdated, name)
		}
	}
	s.Workloads = append(s.Workloads, agents)
	for _, deployment := range o.deployments {
		s.Workloads = append(s.Workloads, workloadOf(deployment))
	}
	for _, pool := range o.pools {
		if mode := pool.Encapsulation(); !pool.Disabled && !slices.Contains(s.Encapsulation, mode) {
			s.Encapsulation = append(s.Encapsulation, mode)
		}
	}
	if o.usage != nil {
		s.Pools = o.usage.Pools
	}
	s.Findings = o.findings(s).Sorted()
	return s
}

func workloadOf(deployment *appsv1.Deployment) Workload {
	return Workload{
		Kind: "Deployment", Name: deployment.Name, Version: kube.ParseImage(deployment.Spec.Template.Spec.Containers[0].Image).Tag,
		Desired: int(ptr.Deref(deployment.Spec.Replicas, 1)), Ready: int(deployment.Status.ReadyReplicas), Updated: int(deployment.Status.UpdatedReplicas),
	}
}
