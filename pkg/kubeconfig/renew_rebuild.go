package kubeconfig

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/kubeconfig/journal"
	"github.com/kubestead/kubestead/pkg/kubeconfig/node"
)

// ruin says why a file cannot be kept at all, or is "".
func (w *nodeRenewal) ruin(conf *node.Conf) string {
	if conf.Missing {
		return "it is missing"
	}
	if conf.Err != nil {
		return "it is corrupt (" + conf.Err.Error() + ")"
	}
	current := conf.Context
	_, serverErr := access.ParseServer(current.Server())
	_, editErr := conf.Doc.SetServer(current.Cluster.Entry, current.Server())
	authority := current.Cluster.Material(access.CAKey)
	switch {
	case serverErr != nil:
		return "it is corrupt (" + serverErr.Error() + ")"
	case errors.Is(editErr, document.ErrUnloadable):
		return "it is corrupt (" + editErr.Error() + ")"
	case current.Identity() == "" && current.User.Material(access.CertificateKey).Key == "":
		return "it has no credential"
	case authority.Key != "" && access.Leaf(authority.Data) == nil:
		return "its CA is corrupt"
	case authority.Key != "" && !access.ShareCA(authority.Data, w.trusted) && (!conf.IsAdmin() || w.foreign(current.User)):
		// Admins may rightly reach the server under a certificate from another CA.
		return "its CA is not this cluster's"
	default:
		return ""
	}
}

// rebuild returns a whole new kubeconfig in kubeadm's layout, which embeds a pair or else names a file that holds one.
func (w *nodeRenewal) rebuild(conf *node.Conf, server, user string, pair access.Pair, pairFile string) (journal.Edit, error) {
	cluster := cmp.Or(conf.Context.Cluster.Name, "kubernetes")
	name := user + "@" + cluster
	data, err := clientcmd.Write(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: cluster, AuthInfo: user}},
		Clusters:       map[string]*clientcmdapi.Cluster{cluster: {Server: server, CertificateAuthorityData: w.trusted}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{user: {
			ClientCertificateData: pair.Certificate, ClientKeyData: pair.Key, ClientCertificate: pairFile, ClientKey: pairFile,
		}},
	})
	edit := journal.Replace(conf.File.File, data)
	if len(conf.Data) == 0 {
		// In place of a missing file that a pod mounts, the kubelet leaves an empty one that everyone can read.
		edit.After.Mode &= 0o700
	}
	return edit, err
}

// serverFor returns the server of a file that is made anew: its old one if that is legible, and else the one for its role.
func (w *nodeRenewal) serverFor(ctx context.Context, conf *node.Conf) (string, error) {
	candidates := []string{conf.Context.Server(), document.SalvageServer(conf.Data)}
	if w.node.ControlPlane && !conf.IsAdmin() {
		candidates = append(candidates, w.node.OwnServer())
	}
	candidates = append(candidates, w.Server)
	for _, site := range slices.Concat([]*Site{w.plan.site, w.From}, w.Sites) {
		if site == nil {
			continue
		}
		for _, other := range site.node.Confs {
			if !site.node.StaysLocal(other) {
				candidates = append(candidates, w.sharedServer(other.Context, site == w.plan.site))
			}
		}
	}
	if user, err := UserSite(w.Kubeconfig); err == nil && user.observe(ctx) == nil {
		current, _ := user.set.Resolve(w.Context)
		candidates = append(candidates, w.sharedServer(current, w.plan.site.machine.Name() == ""))
	}
	for _, server := range append(candidates, w.node.OwnServer()) {
		if _, err := access.ParseEndpoint(server); err == nil {
			return server, nil
		}
	}
	return "", errors.New("it must be made anew, and nothing tells which server it used: pass --endpoint URL")
}

// sharedServer returns another file's server if that can serve this node too, or "".
func (w *nodeRenewal) sharedServer(other access.Context, sameMachine bool) string {
	if access.ShareCA(other.Cluster.Material(access.CAKey).Data, w.trusted) && (sameMachine || !access.IsLoopback(other.Server())) {
		return other.Server()
	}
	return ""
}
