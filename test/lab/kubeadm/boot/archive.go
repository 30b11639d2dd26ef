package boot

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/kubestead/kubestead/test/lab/kubeadm"
)

// image is a one-layer container image made from programs of this machine.
type image struct {
	Name string
	// Programs go into /usr/local/bin, and their libraries where this machine has them.
	Programs []string
	// Aliases are links in /bin to the first program.
	Aliases []string
	Command []string
}

// The documents of an archive in the format of "docker save".
type (
	imageManifest struct {
		Config   string
		RepoTags []string
		Layers   []string
	}
	imageConfig struct {
		Architecture string      `json:"architecture"`
		OS           string      `json:"os"`
		Config       imageStart  `json:"config"`
		RootFS       imageRootFS `json:"rootfs"`
	}
	imageStart struct {
		Env []string
		Cmd []string
	}
	imageRootFS struct {
		Type    string   `json:"type"`
		DiffIDs []string `json:"diff_ids"`
	}
)

// archive returns the image's uncompressed archive in cache, and builds it if the image or a program has changed.
func (img image) archive(ctx context.Context, cache string) (string, error) {
	identity := fmt.Sprint(img)
	programs := make([]string, len(img.Programs))
	for i, name := range img.Programs {
		var err error
		if programs[i], err = exec.LookPath(name); err != nil {
			return "", err
		}
		info, err := os.Stat(programs[i])
		if err != nil {
			return "", err
		}
		identity += fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	}
	name, _, _ := strings.Cut(path.Base(img.Name), ":")
	dir := filepath.Join(cache, name)
	file := filepath.Join(dir, fmt.Sprintf("%.8x.tar", sha256.Sum256([]byte(identity))))
	if _, err := os.Stat(file); err == nil {
		return file, nil
	}

	layer, err := img.layer(ctx, programs)
	if err != nil {
		return "", err
	}
	data, err := img.wrap(layer)
	if err != nil {
		return "", err
	}
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755), os.WriteFile(file+".part", data, 0o644)); err != nil {
		return "", err
	}
	return file, os.Rename(file+".part", file)
}

func (img image) layer(ctx context.Context, programs []string) ([]byte, error) {
	layer := newTarball()
	layer.add(tar.Header{Name: "tmp/", Typeflag: tar.TypeDir, Mode: 0o1777}, nil)
	layer.file("etc/passwd", []byte("root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"))
	layer.file("etc/group", []byte("root:x:0:\nnobody:x:65534:\n"))

	// conda-forge's Kubernetes programs load no library, yet they name the loader that the shell uses.
	shared := slices.DeleteFunc(libraries(ctx, "/bin/sh"), func(library string) bool { return !strings.Contains(library, "/ld-") })
	for _, program := range programs {
		layer.copy("usr/local/bin/"+filepath.Base(program), program)
		shared = append(shared, libraries(ctx, program)...)
	}
	slices.Sort(shared)
	for _, library := range slices.Compact(shared) {
		layer.copy(library[1:], library)
	}
	for _, alias := range img.Aliases {
		layer.add(tar.Header{Name: "bin/" + alias, Typeflag: tar.TypeSymlink, Linkname: "/usr/local/bin/" + filepath.Base(programs[0])}, nil)
	}
	return layer.bytes()
}

func (img image) wrap(layer []byte) ([]byte, error) {
	archive := newTarball()
	archive.file("layer.tar", layer)
	archive.json("config.json", imageConfig{
		Architecture: runtime.GOARCH,
		OS:           "linux",
		Config:       imageStart{Env: []string{"PATH=" + kubeadm.NodePath}, Cmd: img.Command},
		RootFS:       imageRootFS{Type: "layers", DiffIDs: []string{fmt.Sprintf("sha256:%x", sha256.Sum256(layer))}},
	})
	archive.json("manifest.json", []imageManifest{{Config: "config.json", RepoTags: []string{img.Name}, Layers: []string{"layer.tar"}}})
	return archive.bytes()
}

// tarball is a tar file in memory. It keeps its errors until bytes is called.
type tarball struct {
	buffer bytes.Buffer
	writer *tar.Writer
	err    error
}

func newTarball() *tarball {
	t := &tarball{}
	t.writer = tar.NewWriter(&t.buffer)
	return t
}

func (t *tarball) add(header tar.Header, data []byte) {
	header.Size = int64(len(data))
	t.err = errors.Join(t.err, t.writer.WriteHeader(&header))
	_, err := t.writer.Write(data)
	t.err = errors.Join(t.err, err)
}

func (t *tarball) file(name string, data []byte) { t.add(tar.Header{Name: name, Mode: 0o755}, data) }

func (t *tarball) copy(name, source string) {
	data, err := os.ReadFile(source)
	t.err = errors.Join(t.err, err)
	t.file(name, data)
}

func (t *tarball) json(name string, document any) {
	data, err := json.Marshal(document)
	t.err = errors.Join(t.err, err)
	t.file(name, data)
}

func (t *tarball) bytes() ([]byte, error) {
	err := errors.Join(t.err, t.writer.Close())
	return t.buffer.Bytes(), err
}
