package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/kubestead/kubestead/krew"
)

func (r release) writeIndex() error {
	if r.url == "" {
		return errors.New("-url is not set")
	}
	dist := os.DirFS(r.dir)
	var checksums []byte
	for i := range r.plugins {
		plugin := &r.plugins[i]
		plugin.Spec.Version = "v" + r.version
		prefix := r.archivePrefix(*plugin)
		archives, _ := fs.Glob(dist, prefix+"*.tar.gz")
		if len(archives) == 0 {
			return fmt.Errorf("%s holds no %s*.tar.gz", r.dir, prefix)
		}
		for _, archive := range archives {
			content, err := fs.ReadFile(dist, archive)
			if err != nil {
				return err
			}
			sum := fmt.Sprintf("%x", sha256.Sum256(content))
			checksums = fmt.Appendf(checksums, "%s  %s\n", sum, archive)
			system, arch, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(archive, prefix), ".tar.gz"), "-")
			plugin.Add(system, arch, r.url, archive, sum)
		}
	}
	return errors.Join(
		os.WriteFile(filepath.Join(r.dir, "checksums.txt"), checksums, 0o644),
		krew.Write(filepath.Join(r.dir, "krew"), r.plugins),
		krew.WriteIndex(filepath.Join(r.dir, "krew-index"), "v"+r.version, r.plugins),
	)
}
