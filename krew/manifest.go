// Package krew holds each plugin's krew manifest, and completes them into an index for a release.
package krew

import (
	"embed"
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"
)

//go:embed *.yaml
var sources embed.FS

// Manifest is krew's description of a plugin. The sources leave out the version and the platforms.
type Manifest struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Version          string     `json:"version"`
		ShortDescription string     `json:"shortDescription"`
		Description      string     `json:"description"`
		Caveats          string     `json:"caveats,omitempty"`
		Platforms        []Platform `json:"platforms"`
	} `json:"spec"`
}

// Platform is one archive of a plugin.
type Platform struct {
	Selector struct {
		MatchLabels struct {
			OS   string `json:"os"`
			Arch string `json:"arch"`
		} `json:"matchLabels"`
	} `json:"selector"`
	URI    string `json:"uri"`
	SHA256 string `json:"sha256"`
	Bin    string `json:"bin"`
}

// Sources returns the manifest of every plugin.
func Sources() ([]Manifest, error) {
	files, err := sources.ReadDir(".")
	if err != nil {
		return nil, err
	}
	manifests := make([]Manifest, len(files))
	for i, file := range files {
		text, err := sources.ReadFile(file.Name())
		if err == nil {
			err = yaml.UnmarshalStrict(text, &manifests[i])
		}
		if err != nil {
			return nil, fmt.Errorf("krew/%s: %w", file.Name(), err)
		}
	}
	return manifests, nil
}

// Program returns the plugin's file name on an operating system.
func (m *Manifest) Program(os string) string {
	if os == "windows" {
		return "kubectl-" + m.Metadata.Name + ".exe"
	}
	return "kubectl-" + m.Metadata.Name
}

// Add lists an archive that will be served under releaseURL.
func (m *Manifest) Add(os, arch, releaseURL, archive, sha256 string) {
	platform := Platform{URI: strings.TrimSuffix(releaseURL, "/") + "/" + archive, SHA256: sha256, Bin: m.Program(os)}
	platform.Selector.MatchLabels.OS, platform.Selector.MatchLabels.Arch = os, arch
	m.Spec.Platforms = append(m.Spec.Platforms, platform)
}
