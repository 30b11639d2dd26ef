package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/kubestead/kubestead/krew"
)

const (
	// pluginYAML has only the keys that both Helm 3 and Helm 4 accept.
	pluginYAML = `name: %[1]s
version: %[2]q
usage: %[3]q
description: %[3]q
command: $HELM_PLUGIN_DIR/kubectl-%[1]s
`
	// pluginComplete drops standard error, which Helm 4 would offer as a completion.
	pluginComplete = `#!/bin/sh
exec "$HELM_PLUGIN_DIR/kubectl-%s" __complete "$@" 2>/dev/null
`
)

// helmFiles make the folder of a plugin's program a Helm plugin.
func (r release) helmFiles(plugin krew.Manifest) []file {
	name := plugin.Metadata.Name
	return []file{
		{"plugin.yaml", 0o644, fmt.Appendf(nil, pluginYAML, name, r.version, plugin.Spec.ShortDescription)},
		{"plugin.complete", 0o755, fmt.Appendf(nil, pluginComplete, name)},
	}
}

func (r release) writeHelmFiles() error {
	for _, plugin := range r.plugins {
		dir := filepath.Join(r.dir, plugin.Metadata.Name)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		for _, entry := range r.helmFiles(plugin) {
			if err := os.WriteFile(filepath.Join(dir, entry.name), entry.content, entry.mode); err != nil {
				return err
			}
		}
	}
	return nil
}

// archivePrefix is followed by OS-ARCH.tar.gz, here and in .goreleaser.yaml. Helm takes the plugin's folder from it.
func (r release) archivePrefix(plugin krew.Manifest) string {
	return plugin.Metadata.Name + "-" + r.version + "-"
}

// writeArchives packs flat archives, since Helm 3 reads no other.
func (r release) writeArchives() error {
	licence, err := os.ReadFile("LICENSE")
	if err != nil {
		return err
	}
	var packing errgroup.Group
	for _, plugin := range r.plugins {
		packing.Go(func() error {
			name := plugin.Program(runtime.GOOS)
			program, err := os.ReadFile(filepath.Join("bin", "stamped", name))
			if err != nil {
				return err
			}
			path := filepath.Join(r.dir, r.archivePrefix(plugin)+runtime.GOOS+"-"+runtime.GOARCH+".tar.gz")
			return writeTarGz(path, append(r.helmFiles(plugin), file{"LICENSE", 0o644, licence}, file{name, 0o755, program}))
		})
	}
	return packing.Wait()
}
