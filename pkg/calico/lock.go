package calico

import (
	"context"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// LeaseName is the Lease, in Calico's namespace, that every command holds while it may restart calico-node.
const LeaseName = "kubestead-calico"

// Lock takes that Lease. Under the context that it returns, taking it again does nothing.
func Lock(ctx context.Context, client *kube.Client, namespace, purpose string, progress report.Progress) (context.Context, func(), error) {
	return client.Lock(ctx, namespace, LeaseName, purpose, progress)
}
