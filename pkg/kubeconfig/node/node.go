// Package node knows a kubeadm node: its files, what uses them, how to restart that, and how to have kubeadm sign.
package node

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
)

// Where kubeadm and the kubelet keep their files.
const (
	DefaultDir            = "/etc/kubernetes"
	DefaultKubeletCertDir = "/var/lib/kubelet/pki"
	kubeletFlagsFile      = "/var/lib/kubelet/kubeadm-flags.env"
)

// The kubeconfigs of a node.
const (
	AdminConf      = "admin.conf"
	SuperAdminConf = "super-admin.conf"
	ControllerConf = "controller-manager.conf"
	SchedulerConf  = "scheduler.conf"
	KubeletConf    = "kubelet.conf"
	BootstrapConf  = "bootstrap-kubelet.conf"
)

var confNames = []string{AdminConf, SuperAdminConf, ControllerConf, SchedulerConf, KubeletConf, BootstrapConf}

// Conf is one of a node's kubeconfigs.
type Conf struct {
	*access.File
	Name string
	// Context is the current one. It is of no use if Err is set.
	Context access.Context
	Err     error
}

// IsAdmin reports whether people use the file, as opposed to a component.
func (c *Conf) IsAdmin() bool { return c.Name == AdminConf || c.Name == SuperAdminConf }

// Node is a node as it was observed.
type Node struct {
	Host host.Host
	host.Identity
	Dir string
	// Name is the name of its Node object.
	Name string
	// Live is false for a copy of the folder, which no running component reads.
	Live         bool
	ControlPlane bool
	// Confs holds the kubeconfigs that exist, and those that the node's role requires.
	Confs []*Conf
	// Rotating is the certificate that the kubelet renews by itself. Its Path is "" if its place is unknown.
	Rotating host.File

	pods []*staticPod
	// present holds the paths in the node's folders, and pki those of its certificates that were read.
	present map[string]bool
	pki     map[string]host.File
}

// Observe reads a node. It never reads a CA's key. kubeletCertDir may be "".
func Observe(ctx context.Context, machine host.Host, dir, kubeletCertDir string) (*Node, error) {
	n := &Node{Host: machine, Dir: dir, present: map[string]bool{}, pki: map[string]host.File{}}
	var err error
	if n.Identity, err = machine.Identify(ctx); err != nil {
		return nil, err
	}
	paths, err := machine.List(ctx, dir, dir+"/manifests", dir+"/pki", dir+"/pki/etcd")
	if err != nil {
		return nil, err
	}
	for _, one := range paths {
		n.present[one] = true
	}
	if err := n.readFiles(ctx); err != nil {
		return nil, err
	}
	n.ControlPlane = n.pod(APIServer) != nil || slices.ContainsFunc([]string{ControllerConf, SchedulerConf, "pki/apiserver.crt"}, n.has)
	if !n.has("pki/ca.crt") && !slices.ContainsFunc(confNames, n.has) {
		return nil, fmt.Errorf("%s holds none of kubeadm's files, such as %s: pass the right folder with --kube-dir", dir, KubeletConf)
	}
	if err := n.readConfs(ctx); err != nil {
		return nil, err
	}
	return n, n.readKubelet(ctx, kubeletCertDir)
}

func (n *Node) has(name string) bool { return n.present[n.Dir+"/"+name] }

func (n *Node) readFiles(ctx context.Context) error {
	isManifest := func(one string) bool {
		return strings.HasPrefix(one, n.Dir+"/manifests/") && !strings.HasPrefix(path.Base(one), ".")
	}
	wanted := slices.DeleteFunc(slices.Sorted(maps.Keys(n.present)), func(one string) bool { return !isManifest(one) && !strings.HasSuffix(one, ".crt") })
	// The two folders are read only to learn where their symlinks lead.
	files, err := n.Host.Read(ctx, append([]string{n.Dir, DefaultDir}, wanted...)...)
	if err != nil {
		return err
	}
	n.Live = files[0].Target == files[1].Target
	for _, file := range files[2:] {
		if !isManifest(file.Path) {
			n.pki[strings.TrimSuffix(strings.TrimPrefix(file.Path, n.Dir+"/pki/"), ".crt")] = file
		} else if pod := parseStaticPod(file.Data); pod != nil {
			n.pods = append(n.pods, pod)
		}
	}
	return nil
}

func (n *Node) readConfs(ctx context.Context) error {
	var paths []string
	for _, name := range confNames {
		required := n.ControlPlane && name != SuperAdminConf && name != BootstrapConf || name == KubeletConf && !n.has(AdminConf)
		if n.has(name) || required {
			paths = append(paths, n.Dir+"/"+name)
		}
	}
	files, err := access.Load(ctx, n.Host, paths...)
	for _, file := range files {
		conf := &Conf{File: file, Name: path.Base(file.Path)}
		conf.Context, conf.Err = file.Current()
		n.Confs = append(n.Confs, conf)
	}
	return err
}

// Conf returns the kubeconfig of that name, or nil.
func (n *Node) Conf(name string) *Conf {
	if i := slices.IndexFunc(n.Confs, func(conf *Conf) bool { return conf.Name == name }); i >= 0 {
		return n.Confs[i]
	}
	return nil
}

// Route makes connections leave from the node.
func (n *Node) Route() access.Route { return access.Route{Dial: n.Host.Dial} }
