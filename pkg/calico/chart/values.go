// Package chart is the Go side of charts/calico: its values as types, and what a rendering holds.
package chart

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/release"
)

// Values are those of the chart's values that commands read or derive. values.schema.json describes each.
type Values struct {
	Version          string            `json:"version"`
	Registry         string            `json:"registry"`
	Images           map[string]Image  `json:"images,omitempty"`
	ImagePullPolicy  corev1.PullPolicy `json:"imagePullPolicy,omitempty"`
	ImagePullSecrets []string          `json:"imagePullSecrets,omitempty"`
	Datastore        string            `json:"datastore"`
	Etcd             Etcd              `json:"etcd,omitzero"`
	Encapsulation    string            `json:"encapsulation"`
	Backend          string            `json:"backend,omitempty"`
	CreatePools      bool              `json:"createPools"`
	IPv4             Family            `json:"ipv4"`
	IPv6             Family            `json:"ipv6,omitzero"`
	MTU              int               `json:"mtu"`
	Dataplane        string            `json:"dataplane,omitempty"`
	APIServer        APIServer         `json:"apiServer,omitzero"`
	HostPaths        map[string]string `json:"hostPaths,omitempty"`
	Config           map[string]string `json:"config,omitempty"`
	CNI              CNI               `json:"cni"`
	Node             NodeValues        `json:"node"`
	Controllers      Deployment        `json:"controllers"`
	Typha            Deployment        `json:"typha,omitzero"`
	RBAC             map[string]Role   `json:"rbac,omitempty"`
}

// The values of "datastore".
const (
	DatastoreKubernetes = "kubernetes"
	DatastoreEtcd       = "etcd"
)

// Image is where one image comes from.
type Image struct {
	Registry   string `json:"registry,omitempty"`
	Repository string `json:"repository,omitempty"`
	Tag        string `json:"tag,omitempty"`
	Digest     string `json:"digest,omitempty"`
}

// Etcd is the etcd datastore.
type Etcd struct {
	Endpoints      []string `json:"endpoints,omitempty"`
	ExistingSecret string   `json:"existingSecret,omitempty"`
}

// Family is the first pool and the address detection of one IP family.
type Family struct {
	Enabled     bool   `json:"enabled"`
	CIDR        string `json:"cidr,omitempty"`
	BlockSize   int    `json:"blockSize,omitempty"`
	NATOutgoing bool   `json:"natOutgoing"`
	Detection   string `json:"detection"`
}

// Families returns the two families by their keys.
func (v *Values) Families() map[string]*Family {
	return map[string]*Family{"ipv4": &v.IPv4, "ipv6": &v.IPv6}
}

// APIServer is the API server's own address.
type APIServer struct {
	Host string `json:"host"`
	Port int    `json:"port"`
}

// Container customises one container.
type Container struct {
	// Env holds scalars, and maps with the key valueFrom.
	Env                release.Values               `json:"env,omitempty"`
	UnsetEnv           []string                     `json:"unsetEnv,omitempty"`
	Resources          *corev1.ResourceRequirements `json:"resources,omitempty"`
	ExtraVolumeMounts  []corev1.VolumeMount         `json:"extraVolumeMounts,omitempty"`
	ContainerOverrides release.Values               `json:"containerOverrides,omitempty"`
}

// Pod customises one workload's pods and their main container.
type Pod struct {
	Container
	NodeSelector        map[string]string   `json:"nodeSelector,omitempty"`
	Tolerations         []corev1.Toleration `json:"tolerations,omitempty"`
	Affinity            *corev1.Affinity    `json:"affinity,omitempty"`
	PodLabels           map[string]string   `json:"podLabels,omitempty"`
	PodAnnotations      map[string]string   `json:"podAnnotations,omitempty"`
	ExtraVolumes        []corev1.Volume     `json:"extraVolumes,omitempty"`
	ExtraInitContainers []corev1.Container  `json:"extraInitContainers,omitempty"`
	ExtraContainers     []corev1.Container  `json:"extraContainers,omitempty"`
	PodOverrides        release.Values      `json:"podOverrides,omitempty"`
}

// CNI is the plugin's configuration and its installer.
type CNI struct {
	Container
	Install  string `json:"install"`
	ConfName string `json:"confName,omitempty"`
	Config   string `json:"config,omitempty"`
}

// NodeValues are the DaemonSet's.
type NodeValues struct {
	Pod
	MaxUnavailable intstr.IntOrString `json:"maxUnavailable"`
	UpdateStrategy string             `json:"updateStrategy"`
	UpgradeIPAM    bool               `json:"upgradeIPAM,omitempty"`
	BPFBootstrap   bool               `json:"bpfBootstrap,omitempty"`
}

// Deployment holds the values of Typha or the controllers.
type Deployment struct {
	Pod
	Enabled  bool  `json:"enabled"`
	Replicas int32 `json:"replicas,omitempty"`
}

// Role holds rights beyond the chart's.
type Role struct {
	ExtraRules    []rbacv1.PolicyRule `json:"extraRules,omitempty"`
	ExtraSubjects []rbacv1.Subject    `json:"extraSubjects,omitempty"`
}

// Roles maps the keys under "rbac" to the name that an account, its role and its binding share.
var Roles = map[string]string{"node": "calico-node", "cniPlugin": "calico-cni-plugin", "controllers": "calico-kube-controllers"}

// Effective returns the given values over the chart's defaults, with the version filled in.
func Effective(values release.Values) (*Values, error) {
	info, err := Info()
	if err != nil {
		return nil, err
	}
	effective := &Values{}
	if err := info.Effective(values).Decode(effective); err != nil {
		// The schema words it better, if it objects too.
		_, refusal := Render(values, release.Target{})
		return nil, cmp.Or(refusal, fmt.Errorf("chart calico refuses these values: %w", err))
	}
	if effective.Version == "" {
		effective.Version = info.AppVersion
	}
	return effective, nil
}

// RunningBackend returns the backend, with "auto" resolved as the chart does.
func (v *Values) RunningBackend() string {
	switch {
	case v.Backend != "" && v.Backend != "auto":
		return v.Backend
	case strings.HasPrefix(v.Encapsulation, "VXLAN"):
		return calico.BackendVXLAN
	default:
		return calico.BackendBIRD
	}
}
