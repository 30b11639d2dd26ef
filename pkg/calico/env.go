package calico

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
)

// Env returns the environment of one of the pod's containers, with ConfigMap references resolved.
// Values that come from a Secret or from the pod's own fields are left out.
func (i *Install) Env(container string) map[string]string {
	env := map[string]string{}
	found := i.Container(container)
	if found == nil {
		return env
	}
	for _, source := range found.EnvFrom {
		if source.ConfigMapRef != nil {
			for key, value := range i.ConfigMaps[source.ConfigMapRef.Name] {
				env[source.Prefix+key] = value
			}
		}
	}
	for _, variable := range found.Env {
		if variable.ValueFrom == nil {
			env[variable.Name] = variable.Value
		} else if ref := variable.ValueFrom.ConfigMapKeyRef; ref != nil {
			if value, ok := i.ConfigMaps[ref.Name][ref.Key]; ok {
				env[variable.Name] = value
			}
		}
	}
	return env
}

// SecretRef returns the key of a Secret from which calico-node gets a variable, if it does.
func (i *Install) SecretRef(variable string) (*corev1.SecretKeySelector, bool) {
	for _, env := range i.Container(NodeContainer).Env {
		if env.Name == variable && env.ValueFrom != nil && env.ValueFrom.SecretKeyRef != nil {
			return env.ValueFrom.SecretKeyRef, true
		}
	}
	return nil, false
}

func referencedConfigMaps(ctx context.Context, client *kube.Client, daemonSet *appsv1.DaemonSet) (map[string]map[string]string, error) {
	names := map[string]bool{}
	pod := daemonSet.Spec.Template.Spec
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, source := range container.EnvFrom {
			if source.ConfigMapRef != nil {
				names[source.ConfigMapRef.Name] = true
			}
		}
		for _, variable := range container.Env {
			if variable.ValueFrom != nil && variable.ValueFrom.ConfigMapKeyRef != nil {
				names[variable.ValueFrom.ConfigMapKeyRef.Name] = true
			}
		}
	}

	data := map[string]map[string]string{}
	var mutex sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for name := range names {
		group.Go(func() error {
			configMap, err := client.CoreV1().ConfigMaps(daemonSet.Namespace).Get(ctx, name, metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				return nil
			} else if err != nil {
				return fmt.Errorf("cannot read Calico's settings: %w", err)
			}
			mutex.Lock()
			defer mutex.Unlock()
			data[name] = configMap.Data
			return nil
		})
	}
	return data, group.Wait()
}
