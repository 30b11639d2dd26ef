package ipam

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubestead/kubestead/pkg/calico"
)

const (
	// leakGrace is how long Calico's own controller waits before it takes an address for leaked.
	leakGrace       = 15 * time.Minute
	timestampLayout = "2006-01-02 15:04:05.999999999 -0700 MST"
	windowsReserved = "windows-reserved-ipam-handle"
)

// Leak is an address that is marked as in use, although its holder is gone.
type Leak struct {
	Address netip.Addr `json:"address"`
	Node    string     `json:"node,omitempty"`
	// Pod is NAMESPACE/NAME, or "" for an address of the node itself, such as a tunnel's.
	Pod    string `json:"pod,omitempty"`
	Reason string `json:"reason"`
}

// audit starts by suspecting every address, and clears each whose holder turns up.
type audit struct {
	now     time.Time
	ofPods  map[string][]Leak
	ofNodes []Leak
}

func newAudit(now time.Time) *audit { return &audit{now: now, ofPods: map[string][]Leak{}} }

func (a *audit) addBlock(b *block) {
	for address, held := range b.held() {
		owner := held.Owner
		since, err := time.Parse(timestampLayout, owner.Timestamp)
		young := err == nil && a.now.Sub(since) < leakGrace
		switch {
		case young, owner.Service != "", owner.VM != "", strings.EqualFold(held.Handle, windowsReserved):
		case owner.Pod != "":
			pod := owner.Namespace + "/" + owner.Pod
			a.ofPods[pod] = append(a.ofPods[pod], Leak{Address: address, Node: owner.Node, Pod: pod, Reason: "the pod is gone"})
		case owner.Node != "":
			a.ofNodes = append(a.ofNodes, Leak{Address: address, Node: owner.Node, Reason: "the node is gone"})
		}
	}
}

func (a *audit) addPod(pod *corev1.Pod) {
	key := pod.Namespace + "/" + pod.Name
	finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	suspects := slices.DeleteFunc(a.ofPods[key], func(suspect Leak) bool { return !finished && mayUse(pod, suspect.Address) })
	for i := range suspects {
		suspects[i].Reason = "the pod has another address"
		if finished {
			suspects[i].Reason = "the pod has finished"
		}
	}
	if a.ofPods[key] = suspects; len(suspects) == 0 {
		delete(a.ofPods, key)
	}
}

// mayUse gives the benefit of the doubt to a pod that reports no address yet, and to the further networks that Multus records.
func mayUse(pod *corev1.Pod, address netip.Addr) bool {
	return len(pod.Status.PodIPs) == 0 ||
		strings.Contains(pod.Annotations["k8s.v1.cni.cncf.io/network-status"], `"`+address.String()+`"`) ||
		slices.ContainsFunc(pod.Status.PodIPs, func(ip corev1.PodIP) bool {
			reported, _ := calico.ParseAddress(ip.IP)
			return reported == address
		})
}

func (a *audit) leaks(nodes sets.Set[string]) []Leak {
	leaks := slices.DeleteFunc(append([]Leak{}, a.ofNodes...), func(suspect Leak) bool { return nodes.Has(suspect.Node) })
	for _, suspects := range a.ofPods {
		leaks = append(leaks, suspects...)
	}
	slices.SortFunc(leaks, func(a, b Leak) int { return a.Address.Compare(b.Address) })
	return leaks
}
