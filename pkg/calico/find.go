package calico

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
)

// ErrNotInstalled is Find's error when no DaemonSet runs calico-node.
var ErrNotInstalled = errors.New("no Calico was found")

// Find returns the Calico in a namespace, or for "" the only one in the cluster.
func Find(ctx context.Context, client *kube.Client, namespace string) (*Install, error) {
	daemonSet, err := findDaemonSet(ctx, client, namespace)
	if err != nil {
		return nil, err
	}
	install := &Install{Namespace: daemonSet.Namespace, Name: daemonSet.Name, DaemonSet: daemonSet}
	if install.ConfigMaps, err = referencedConfigMaps(ctx, client, daemonSet); err != nil {
		return nil, err
	}
	env := install.Env(NodeContainer)
	install.Release = daemonSet.Annotations["meta.helm.sh/release-name"]
	install.Flavour = install.flavour(env)
	install.Version = PodVersion(&daemonSet.Spec.Template.Spec)
	install.Backend = strings.ToLower(cmp.Or(env["CALICO_NETWORKING_BACKEND"], BackendBIRD))
	_, secretEndpoints := install.SecretRef("ETCD_ENDPOINTS")
	install.Datastore = datastoreOf(cmp.Or(env["CALICO_DATASTORE_TYPE"], env["DATASTORE_TYPE"]),
		secretEndpoints || env["ETCD_ENDPOINTS"] != "" || env["ETCD_DISCOVERY_SRV"] != "")
	if service := env["FELIX_TYPHAK8SSERVICENAME"]; service != "" && !strings.EqualFold(service, "none") {
		install.Typha = &Typha{Namespace: cmp.Or(env["FELIX_TYPHAK8SNAMESPACE"], metav1.NamespaceSystem), Service: service}
	}
	return install, nil
}

// findDaemonSet goes by the container, because the DaemonSet's name and labels differ between flavours.
func findDaemonSet(ctx context.Context, client *kube.Client, namespace string) (*appsv1.DaemonSet, error) {
	all, err := kube.List(ctx, client.AppsV1().DaemonSets(namespace), kube.Query[*appsv1.DaemonSet]{})
	if apierrors.IsForbidden(err) && namespace == "" {
		for _, usual := range []string{metav1.NamespaceSystem, "calico-system"} {
			if found, err := findDaemonSet(ctx, client, usual); err == nil {
				return found, nil
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot look for Calico: %w", err)
	}
	found := slices.DeleteFunc(all, func(d *appsv1.DaemonSet) bool {
		pod := &d.Spec.Template.Spec
		return ContainerNamed(pod, NodeContainer) == nil || pod.NodeSelector[corev1.LabelOSStable] == string(corev1.Windows)
	})
	switch len(found) {
	case 0:
		where := "the cluster"
		if namespace != "" {
			where = "namespace " + namespace
		}
		return nil, fmt.Errorf("%w: no DaemonSet in %s has a %s container. Check the context, or run `kubectl calico install`", ErrNotInstalled, where, NodeContainer)
	case 1:
		return found[0], nil
	}
	names := make([]string, len(found))
	for i, daemonSet := range found {
		names[i] = daemonSet.Namespace + "/" + daemonSet.Name
	}
	return nil, fmt.Errorf("several DaemonSets run %s: %s. Let a migration between them finish, or choose one with --namespace", NodeContainer, strings.Join(names, ", "))
}

func (i *Install) flavour(env map[string]string) Flavour {
	daemonSet := i.DaemonSet
	owner := metav1.GetControllerOf(daemonSet)
	switch {
	case owner != nil && owner.Kind == "Installation", strings.Contains(env["CLUSTER_TYPE"], "operator"):
		return Operator
	case strings.Contains(daemonSet.Name, "canal"), daemonSet.Spec.Template.Labels["k8s-app"] == "canal":
		return Canal
	case i.Release != "":
		return Helm
	case daemonSet.Annotations["kismatic/version"] != "", daemonSet.Spec.Template.Annotations["kismatic/version"] != "":
		return Kismatic
	case strings.Contains(env["CLUSTER_TYPE"], "kubespray"):
		return Kubespray
	case slices.ContainsFunc(daemonSet.Spec.Template.Spec.Volumes, func(v corev1.Volume) bool {
		return v.HostPath != nil && strings.HasPrefix(v.HostPath.Path, "/var/snap/microk8s")
	}):
		return MicroK8s
	default:
		return Manifest
	}
}

// datastoreOf decides as Calico does: a stated type wins, and otherwise etcd is used if its address is given.
func datastoreOf(stated string, namesEtcd bool) Datastore {
	if stated == string(Kubernetes) || stated == "" && !namesEtcd {
		return Kubernetes
	}
	return Etcd
}
