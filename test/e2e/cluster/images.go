package cluster

import (
	"archive/tar"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/lab/kubeadm"
)

// ImagesEnvVar names a folder of image archives, such as "docker save" writes.
const ImagesEnvVar = "KUBESTEAD_IMAGES"

// Busybox is on every node. It has a shell, ping, nc, httpd, wget and sha256sum.
const Busybox = kubeadm.BusyboxImage

// The repositories that tests ask [Get] for.
const (
	CalicoNode        = "quay.io/calico/node"
	CalicoCNI         = "quay.io/calico/cni"
	CalicoControllers = "quay.io/calico/kube-controllers"
	CalicoTypha       = "quay.io/calico/typha"
	CephCSI           = "quay.io/cephcsi/cephcsi"
	CSIProvisioner    = "registry.k8s.io/sig-storage/csi-provisioner"
	CSIRegistrar      = "registry.k8s.io/sig-storage/csi-node-driver-registrar"
	CSIResizer        = "registry.k8s.io/sig-storage/csi-resizer"
)

// Image names an image that is on every node.
type Image struct {
	Repository, Tag string

	archive string
}

func (i Image) String() string { return i.Repository + ":" + i.Tag }

// Image returns the image of a repository that [Get] was asked for.
func (c *Cluster) Image(repository string) Image {
	image, ok := c.images[repository]
	if !ok {
		panic(repository + " was not passed to cluster.Get")
	}
	return image
}

// TagImage gives an imported image another name on every node.
func (c *Cluster) TagImage(t testing.TB, image, name string) {
	t.Helper()
	for _, node := range c.Nodes {
		node.Run(t, "ctr", "--namespace=k8s.io", "images", "tag", "--force", image, name)
	}
}

// CalicoManifest returns the path of Calico's own manifest, which lies beside the images. It skips the test if there is none.
func CalicoManifest(t testing.TB) string {
	t.Helper()
	const name = "calico-upstream.yaml"
	file := filepath.Join(imagesDir(t, name), name)
	if _, err := os.Stat(file); err != nil {
		t.Skipf("needs Calico's own manifest in %s: %v", ImagesEnvVar, err)
	}
	return file
}

func imagesDir(t testing.TB, need string) string {
	t.Helper()
	dir := os.Getenv(ImagesEnvVar)
	if dir == "" {
		t.Skipf("needs %s, and %s is not set (see docs/testing.md)", need, ImagesEnvVar)
	}
	// A mistyped folder must not pass as a run in which everything was skipped.
	require.DirExists(t, dir, ImagesEnvVar)
	return dir
}

// requireImages finds each repository's image by the names inside the archives, and skips the test if one is missing.
func requireImages(t testing.TB, repositories []string) (images map[string]Image, archives []string) {
	t.Helper()
	if len(repositories) == 0 {
		return nil, nil
	}
	dir := imagesDir(t, "the images "+strings.Join(repositories, ", "))
	available, err := readArchives(dir)
	require.NoError(t, err)
	images = map[string]Image{}
	for _, repository := range repositories {
		found := available[repository]
		if len(found) == 0 {
			t.Skipf("needs the image %s, and no archive in %s=%s holds it", repository, ImagesEnvVar, dir)
		}
		require.Len(t, found, 1, "%s must hold one image of %s", dir, repository)
		images[repository] = found[0]
		archives = append(archives, found[0].archive)
	}
	return images, archives
}

// readArchives returns the images in a folder's archives, by repository.
func readArchives(dir string) (map[string][]Image, error) {
	archives, err := filepath.Glob(filepath.Join(dir, "*.tar"))
	if err != nil {
		return nil, err
	}
	images := map[string][]Image{}
	for _, archive := range archives {
		names, err := imageNames(archive)
		if err != nil {
			return nil, fmt.Errorf("read manifest.json in %s: %w", archive, err)
		}
		for _, name := range names {
			if colon := strings.LastIndex(name, ":"); colon > 0 {
				images[name[:colon]] = append(images[name[:colon]], Image{Repository: name[:colon], Tag: name[colon+1:], archive: archive})
			}
		}
	}
	return images, nil
}

func imageNames(archive string) ([]string, error) {
	file, err := os.Open(archive)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	reader := tar.NewReader(file)
	for {
		header, err := reader.Next()
		if err != nil {
			return nil, err
		}
		if header.Name == "manifest.json" {
			break
		}
	}
	var manifest []struct{ RepoTags []string }
	err = json.NewDecoder(reader).Decode(&manifest)
	var names []string
	for _, image := range manifest {
		names = append(names, image.RepoTags...)
	}
	return names, err
}
