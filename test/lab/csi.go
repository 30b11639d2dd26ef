package lab

import (
	"context"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
)

// registerDriver lists a CSI driver on a node while its registrar is ready. The driver is named by its socket's folder.
func (k *kubelets) registerDriver(ctx context.Context, pod *corev1.Pod, ready bool) error {
	var driver string
	for _, container := range pod.Spec.Containers {
		for _, arg := range container.Args {
			if socket, found := strings.CutPrefix(arg, "--kubelet-registration-path="); found {
				driver = path.Base(path.Dir(socket))
			}
		}
	}
	if driver == "" {
		return nil
	}
	nodes := k.client.StorageV1().CSINodes()
	return kube.Retry(ctx, func() error {
		node, err := nodes.Get(ctx, pod.Spec.NodeName, metav1.GetOptions{})
		if apierrors.IsNotFound(err) && ready {
			node, err = nodes.Create(ctx, &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: pod.Spec.NodeName}}, metav1.CreateOptions{})
		} else if apierrors.IsNotFound(err) {
			return nil
		}
		if err != nil {
			return err
		}
		node.Spec.Drivers = slices.DeleteFunc(node.Spec.Drivers, func(listed storagev1.CSINodeDriver) bool { return listed.Name == driver })
		if ready {
			node.Spec.Drivers = append(node.Spec.Drivers, storagev1.CSINodeDriver{Name: driver, NodeID: pod.Spec.NodeName})
		}
		_, err = nodes.Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
}
