package boot

import (
	"bytes"
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/kubestead/kubestead/test/lab/kubeadm"
)

// files/lab is rendered into the state folder, and files/node into each node's root.
//
//go:embed files
var files embed.FS

var constants = map[string]string{
	"APIName":           kubeadm.APIName,
	"APIPort":           kubeadm.APIPort,
	"BridgeIP":          kubeadm.BridgeIP,
	"CgroupName":        cgroupName,
	"ListedSpareName":   kubeadm.ListedSpareName,
	"NodePath":          kubeadm.NodePath,
	"PauseImage":        pauseImage,
	"PodCIDR":           kubeadm.PodCIDR,
	"SSHUser":           kubeadm.SSHUser,
	"ServiceCIDR":       kubeadm.ServiceCIDR,
	"SpareIP":           kubeadm.SpareIP,
	"StateDir":          kubeadm.StateDir,
	"UnlistedSpareName": kubeadm.UnlistedSpareName,
}

// renderTree renders each template under from to the same place under to. A file that begins with #! becomes executable.
func renderTree(from, to string, data any) error {
	funcs := template.FuncMap{}
	for name, value := range constants {
		funcs[name] = func() string { return value }
	}
	return fs.WalkDir(files, from, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := filepath.Join(to, strings.TrimPrefix(name, from))
		if entry.IsDir() {
			return os.MkdirAll(target, 0o755)
		}
		tmpl, err := template.New(entry.Name()).Funcs(funcs).ParseFS(files, name)
		if err != nil {
			return err
		}
		var out bytes.Buffer
		if err := tmpl.Execute(&out, data); err != nil {
			return err
		}
		mode := fs.FileMode(0o644)
		if bytes.HasPrefix(out.Bytes(), []byte("#!")) {
			mode = 0o755
		}
		return os.WriteFile(target, out.Bytes(), mode)
	})
}
