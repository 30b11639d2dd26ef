// Package calico finds Calico in a cluster, however it was installed, and reads its state.
package calico

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The names of the agent's container and of the one that installs the CNI plugin, in every flavour.
const (
	NodeContainer = "calico-node"
	CNIContainer  = "install-cni"
)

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
