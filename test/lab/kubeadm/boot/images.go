package boot

import (
	"context"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kubestead/kubestead/test/lab/kubeadm"
)

const pauseImage = "registry.k8s.io/pause:3.10.1"

func (l *lab) tool(name string) string { return filepath.Join(l.Tools, name) }

// imageArchives returns the archives that every node needs, and those that the control plane starts from.
func (l *lab) imageArchives(ctx context.Context) (everywhere, controlPlaneOnly []string, err error) {
	applets, err := kubeadm.Output(exec.CommandContext(ctx, "busybox", "--list"))
	if err != nil {
		return nil, nil, err
	}
	pause := image{Name: pauseImage, Programs: []string{"busybox"}, Command: []string{"busybox", "sleep", "inf"}}
	everywhere, err = l.pack(ctx,
		pause,
		image{Name: kubeadm.BusyboxImage, Programs: []string{"busybox"}, Aliases: strings.Fields(applets), Command: []string{"sh"}},
		l.component("kube-proxy", "nft"),
	)
	if err != nil {
		return nil, nil, err
	}
	controlPlaneOnly, err = l.pack(ctx,
		pause,
		image{Name: "registry.k8s.io/etcd:" + l.EtcdTag, Programs: []string{l.tool("etcd")}},
		l.component("kube-apiserver"),
		l.component("kube-controller-manager"),
		l.component("kube-scheduler"),
	)
	return everywhere, controlPlaneOnly, err
}

func (l *lab) component(name string, helpers ...string) image {
	return image{Name: "registry.k8s.io/" + name + ":" + l.KubernetesVersion, Programs: append([]string{l.tool(name)}, helpers...)}
}

func (l *lab) pack(ctx context.Context, images ...image) ([]string, error) {
	cache := filepath.Join(filepath.Dir(l.Tools), "images")
	archives := make([]string, len(images))
	for i, img := range images {
		var err error
		if archives[i], err = img.archive(ctx, cache); err != nil {
			return nil, err
		}
	}
	return archives, nil
}

var libraryPath = regexp.MustCompile(`(/\S+) \(0x`)

// libraries returns the shared libraries that a program loads.
func libraries(ctx context.Context, program string) []string {
	// ldd fails for a program that loads none.
	out, _ := exec.CommandContext(ctx, "ldd", program).Output()
	var paths []string
	for _, match := range libraryPath.FindAllSubmatch(out, -1) {
		paths = append(paths, string(match[1]))
	}
	return paths
}
