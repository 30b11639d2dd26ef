// Package ctlconfig writes the file through which calicoctl finds Calico's datastore.
package ctlconfig

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/kube"
)

const redacted = "REDACTED"

// Spec is the spec of a CalicoAPIConfig.
type Spec struct {
	Datastore  calico.Datastore `json:"datastoreType"`
	Kubeconfig string           `json:"kubeconfig,omitempty"`
	Context    string           `json:"k8sCurrentContext,omitempty"`

	Endpoints    string `json:"etcdEndpoints,omitempty"`
	DiscoverySRV string `json:"etcdDiscoverySrv,omitempty"`
	Username     string `json:"etcdUsername,omitempty"`
	Password     string `json:"etcdPassword,omitempty"`
	CACertFile   string `json:"etcdCACertFile,omitempty"`
	CertFile     string `json:"etcdCertFile,omitempty"`
	KeyFile      string `json:"etcdKeyFile,omitempty"`
	CACert       string `json:"etcdCACert,omitempty"`
	Cert         string `json:"etcdCert,omitempty"`
	Key          string `json:"etcdKey,omitempty"`
}

// For returns the settings with which calicoctl reaches an install's datastore.
func For(ctx context.Context, client *kube.Client, install *calico.Install, loader clientcmd.ClientConfig) (Spec, error) {
	if install.Datastore == calico.Etcd {
		return forEtcd(ctx, client, install)
	}
	return forKubernetes(loader, client)
}

// forKubernetes points calicoctl at a context, and at the files that define it. It copies no credential.
func forKubernetes(loader clientcmd.ClientConfig, client *kube.Client) (Spec, error) {
	config, err := loader.RawConfig()
	if err != nil {
		return Spec{}, errors.New("the kubeconfig cannot be loaded")
	}
	context := config.Contexts[client.Context]
	if context == nil || config.Clusters[context.Cluster] == nil || config.Clusters[context.Cluster].Server != client.Config.Host {
		return Spec{}, errors.New("calicoctl needs a kubeconfig context that names this server: choose the cluster with --kubeconfig or --context alone")
	}
	origins := []string{context.LocationOfOrigin, config.Clusters[context.Cluster].LocationOfOrigin}
	if user := config.AuthInfos[context.AuthInfo]; user != nil {
		origins = append(origins, user.LocationOfOrigin)
	}
	// The first file to define a name wins, so the files keep the order that KUBECONFIG gives them.
	precedence := loader.ConfigAccess().GetLoadingPrecedence()
	slices.SortFunc(origins, func(a, b string) int { return slices.Index(precedence, a) - slices.Index(precedence, b) })
	origins = slices.Compact(origins)
	for i, origin := range origins {
		if origins[i], err = filepath.Abs(origin); err != nil {
			return Spec{}, err
		}
	}
	return Spec{Datastore: calico.Kubernetes, Kubeconfig: strings.Join(origins, string(filepath.ListSeparator)), Context: client.Context}, nil
}

// Redacted returns a copy that is safe to show.
func (s Spec) Redacted() Spec {
	for _, secret := range []*string{&s.Password, &s.CACert, &s.Cert, &s.Key} {
		if *secret != "" {
			*secret = redacted
		}
	}
	endpoints := strings.Split(s.Endpoints, ",")
	for i, endpoint := range endpoints {
		if parsed, err := url.Parse(endpoint); err == nil && parsed.User != nil {
			endpoints[i] = parsed.Redacted()
		} else if strings.Contains(endpoint, "@") {
			endpoints[i] = redacted
		}
	}
	s.Endpoints = strings.Join(endpoints, ",")
	return s
}

// Document returns the content of a calicoctl.cfg.
func (s Spec) Document() []byte {
	// Strings always marshal.
	document, _ := yaml.Marshal(struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Spec       Spec   `json:"spec"`
	}{calico.NativeGroup.String(), "CalicoAPIConfig", s})
	return document
}
