package krew

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"sigs.k8s.io/yaml"
)

// Write puts each manifest into dir, as NAME.yaml.
func Write(dir string, manifests []Manifest) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, manifest := range manifests {
		text, err := yaml.Marshal(manifest)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, manifest.Metadata.Name+".yaml"), text, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// WriteIndex makes dir a git repository that `kubectl krew index add` accepts.
func WriteIndex(dir, version string, manifests []Manifest) error {
	if err := Write(filepath.Join(dir, "plugins"), manifests); err != nil {
		return err
	}
	for _, args := range [][]string{{"init", "--initial-branch=main"}, {"add", "plugins"}, {"commit", "--allow-empty", "--message", "Kubestead " + version}} {
		git := exec.Command("git", append([]string{"-c", "user.name=Kubestead", "-c", "user.email="}, args...)...)
		git.Dir = dir
		// The user's hooks, signing and GIT_DIR are meant for other repositories.
		git.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		if output, err := git.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", git, err, output)
		}
	}
	return nil
}
