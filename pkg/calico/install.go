// Package calico finds Calico in a cluster, however it was installed, and reads its state.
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

// The names of the agent's container and of the one that installs the CNI plugin, in every flavour.
const (
	NodeContainer = "calico-node"
	CNIContainer  = "install-cni"
)

// ErrNotInstalled is Find's error when no DaemonSet runs calico-node.
var ErrNotInstalled = errors.New("no Calico was found")

// Flavour says what installed Calico.
type Flavour string

// The flavours that Find tells apart.
const (
	Manifest  Flavour = "manifest"
	Kubespray Flavour = "kubespray"
	Kismatic  Flavour = "kismatic"
	MicroK8s  Flavour = "microk8s"
	Operator  Flavour = "operator"
	Canal     Flavour = "canal"
	Helm      Flavour = "helm"
)

// Datastore is where Calico keeps its state, spelled as Calico does.
type Datastore string

// Calico's datastores.
const (
	Kubernetes Datastore = "kubernetes"
	Etcd       Datastore = "etcdv3"
)

// Backends, as CALICO_NETWORKING_BACKEND names them.
const (
	BackendBIRD  = "bird"
	BackendVXLAN = "vxlan"
	BackendNone  = "none"
)

// Install is one installation of Calico.
type Install struct {
	Flavour   Flavour `json:"flavour"`
	Namespace string  `json:"namespace"`
	// Name is the DaemonSet's.
	Name string `json:"daemonSet"`
	// Release is the Helm release that owns the DaemonSet, if one does.
	Release string `json:"release,omitempty"`
	// Version is the tag of the template's calico-node image, or "" if that has only a digest.
	Version   string    `json:"version,omitempty"`
	Datastore Datastore `json:"datastore"`
	Backend   string    `json:"backend"`
	// Typha is nil where calico-node reads the datastore directly.
	Typha *Typha `json:"typha,omitempty"`

	DaemonSet *appsv1.DaemonSet `json:"-"`
	// ConfigMaps holds the data of each existing ConfigMap that the pod's environment refers to.
	ConfigMaps map[string]map[string]string `json:"-"`
}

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

func (i *Install) String() string {
	return fmt.Sprintf("%s (%s), DaemonSet %s/%s", strings.TrimSpace("Calico "+i.Version), i.Flavour, i.Namespace, i.Name)
}

// Selector is the label selector of the calico-node pods.
func (i *Install) Selector() string { return metav1.FormatLabelSelector(i.DaemonSet.Spec.Selector) }

// UsesBGP reports whether BIRD runs on the nodes.
func (i *Install) UsesBGP() bool { return i.Backend != BackendVXLAN && i.Backend != BackendNone }

// Container returns the template's container or init container of that name, or nil.
func (i *Install) Container(name string) *corev1.Container {
	return ContainerNamed(&i.DaemonSet.Spec.Template.Spec, name)
}

// datastoreOf decides as Calico does: a stated type wins, and otherwise etcd is used if its address is given.
func datastoreOf(stated string, namesEtcd bool) Datastore {
	if stated == string(Kubernetes) || stated == "" && !namesEtcd {
		return Kubernetes
	}
	return Etcd
}

// PodVersion returns the tag of a pod's calico-node image, or "" if it has none.
func PodVersion(pod *corev1.PodSpec) string {
	container := ContainerNamed(pod, NodeContainer)
	if container == nil {
		return ""
	}
	return ImageTag(container.Image)
}

// ImageTag returns the tag of an image reference, or "" if it has none.
func ImageTag(image string) string {
	image, _, _ = strings.Cut(image, "@")
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return tag
}

// ContainerNamed returns a pod's container or init container of that name, or nil.
func ContainerNamed(pod *corev1.PodSpec, name string) *corev1.Container {
	for _, containers := range [][]corev1.Container{pod.Containers, pod.InitContainers} {
		if i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
			return &containers[i]
		}
	}
	return nil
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
