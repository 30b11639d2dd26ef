package objects

import (
	"cmp"
	"errors"
	"net"
	"net/url"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/report"
)

// Stage says when in a move an object changes.
type Stage int

// The stages, in order. The pods come last, since they restart only where the kubelet reaches the API server.
const (
	// BeforeNodes comes first, so that a join or an upgrade in the meantime does not bring the old endpoint back.
	BeforeNodes Stage = iota
	// AfterControlPlanes has a working controller-manager, which signs cluster-info.
	AfterControlPlanes
	AfterWorkers
)

// holder is a ConfigMap that holds the endpoint.
type holder struct {
	namespace, name string
	stage           Stage
	format
}

type format interface {
	// read returns the endpoint's URL, or "" if none is set.
	read(data map[string]string) (string, error)
	write(data map[string]string, endpoint *url.URL) error
}

const calicoEndpoint = "kubernetes-services-endpoint"

var holders = []holder{
	{"kube-system", "kubeadm-config", BeforeNodes, kubeadmSettings{}},
	{"kube-public", "cluster-info", AfterControlPlanes, embeddedKubeconfig("kubeconfig")},
	{"kube-system", "kube-proxy", AfterWorkers, embeddedKubeconfig("kubeconfig.conf")},
	{"kube-system", calicoEndpoint, AfterWorkers, serviceVariables{}},
	{"tigera-operator", calicoEndpoint, AfterWorkers, serviceVariables{}},
}

func (h holder) String() string { return report.Title("ConfigMap", h.namespace, h.name) }

type kubeadmSettings struct{}

const settingsKey, endpointKey = "ClusterConfiguration", "controlPlaneEndpoint"

func (kubeadmSettings) read(data map[string]string) (string, error) {
	doc, err := document.Parse([]byte(data[settingsKey]))
	if err != nil || doc.Root.Text(endpointKey) == "" {
		return "", err
	}
	address := doc.Root.Text(endpointKey)
	if _, _, err := net.SplitHostPort(address); err != nil {
		address = net.JoinHostPort(address, "6443")
	}
	return "https://" + address, nil
}

func (kubeadmSettings) write(data map[string]string, endpoint *url.URL) error {
	doc, err := document.Parse([]byte(data[settingsKey]))
	if err != nil {
		return err
	}
	edited, err := doc.Apply(doc.Set(doc.Root, endpointKey, access.Address(endpoint)))
	if err == nil {
		data[settingsKey] = string(edited)
	}
	return err
}

// KubeadmConfigPath is where the API serves kubeadm's settings, which nodes may read too.
const KubeadmConfigPath = "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"

// KubeadmEndpoint returns the URL that kubeadm's settings give to joining nodes, or "".
func KubeadmEndpoint(settings *corev1.ConfigMap) string {
	endpoint, _ := kubeadmSettings{}.read(settings.Data)
	return endpoint
}

// embeddedKubeconfig is the key of a kubeconfig with one cluster.
type embeddedKubeconfig string

func (key embeddedKubeconfig) cluster(data map[string]string) (*document.Document, document.Entry, error) {
	doc, err := document.Parse([]byte(data[string(key)]))
	if err != nil {
		return nil, document.Entry{}, err
	}
	clusters := doc.Root.Entries(document.Cluster)
	if len(clusters) != 1 {
		return nil, document.Entry{}, errors.New("its key " + string(key) + " is not a kubeconfig with one cluster")
	}
	return doc, clusters[0], nil
}

func (key embeddedKubeconfig) read(data map[string]string) (string, error) {
	_, cluster, err := key.cluster(data)
	return cluster.Body.Text("server"), err
}

func (key embeddedKubeconfig) write(data map[string]string, endpoint *url.URL) error {
	doc, cluster, err := key.cluster(data)
	if err != nil {
		return err
	}
	edited, err := doc.SetServer(cluster, endpoint.String())
	if err == nil {
		data[string(key)] = string(edited)
	}
	return err
}

// serviceVariables replace the address of the kubernetes Service for Calico's pods.
type serviceVariables struct{}

const hostVariable, portVariable = "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"

func (serviceVariables) read(data map[string]string) (string, error) {
	if data[hostVariable] == "" {
		return "", nil
	}
	return "https://" + net.JoinHostPort(data[hostVariable], cmp.Or(data[portVariable], "443")), nil
}

func (serviceVariables) write(data map[string]string, endpoint *url.URL) error {
	data[hostVariable], data[portVariable] = endpoint.Hostname(), access.Port(endpoint)
	return nil
}
