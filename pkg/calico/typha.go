package calico

import (
	"context"
	"fmt"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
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

// AwaitEndpoint waits until the Service has a ready endpoint, which its controller adds some time after a pod is ready.
// An account that may not see endpoints does not wait.
func (t *Typha) AwaitEndpoint(ctx context.Context, client *kube.Client, progress report.Progress) error {
	watcher := kube.NewWatcher(ctx)
	defer watcher.Stop()
	endpoints := kube.Watch(watcher, client.DiscoveryV1().EndpointSlices(t.Namespace), t.EndpointQuery())
	subject := "Service " + t.String()
	err := watcher.Sync(ctx)
	if err == nil && !AnyReady(endpoints.List()) {
		progress.Startf(subject, "waiting for a ready endpoint")
		if err = watcher.Until(ctx, func() (bool, error) { return AnyReady(endpoints.List()), nil }); err == nil {
			progress.Donef(subject, "has a ready endpoint")
		}
	}
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("%s shows no ready endpoint: %w", subject, err)
	}
	return nil
}

// AnyReady reports whether one of a Service's endpoints is ready.
func AnyReady(endpoints []*discoveryv1.EndpointSlice) bool {
	return slices.ContainsFunc(endpoints, func(slice *discoveryv1.EndpointSlice) bool {
		return slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) })
	})
}
