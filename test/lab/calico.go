package lab

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// AddIPPool creates the pool that a real calico-node makes when it first starts. Calico's CRDs must be there.
func (l *Lab) AddIPPool(ctx context.Context, cidr string) error {
	pools := schema.GroupVersionResource{Group: "crd.projectcalico.org", Version: "v1", Resource: "ippools"}
	_, err := l.Client.Dynamic.Resource(pools).Create(ctx, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": pools.GroupVersion().String(), "kind": "IPPool", "metadata": map[string]any{"name": "default-ipv4-ippool"},
		"spec": map[string]any{"cidr": cidr, "blockSize": 26, "vxlanMode": "Always", "ipipMode": "Never", "natOutgoing": true, "nodeSelector": "all()"},
	}}, metav1.CreateOptions{})
	return err
}
