package calico

import (
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/kube"
)

// Typha names the Service through which calico-node reaches Typha.
type Typha struct {
	Namespace string `json:"namespace"`
	Service   string `json:"service"`
}

func (t *Typha) String() string { return t.Namespace + "/" + t.Service }

// EndpointQuery selects the Service's EndpointSlices in its namespace.
func (t *Typha) EndpointQuery() kube.Query[*discoveryv1.EndpointSlice] {
	return kube.Query[*discoveryv1.EndpointSlice]{Labels: discoveryv1.LabelServiceName + "=" + t.Service}
}

// AnyReady reports whether one of a Service's endpoints is ready.
func AnyReady(endpoints []*discoveryv1.EndpointSlice) bool {
	return slices.ContainsFunc(endpoints, func(slice *discoveryv1.EndpointSlice) bool {
		return slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) })
	})
}
