package release

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/renameio/v2/maybe"
)

// Folder is what WriteFolder did.
type Folder struct {
	Changed bool     `json:"changed"`
	Written []string `json:"written"`
	Removed []string `json:"removed"`
}

var (
	unsafeInFileName = regexp.MustCompile(`[^a-z0-9.-]+`)
	renderedFileName = regexp.MustCompile(`^\d-[a-z0-9._-]+\.yaml$`)
	// temporaryFileName is what a killed run leaves of a file that it had yet to rename.
	temporaryFileName = regexp.MustCompile(`^\.\d-[a-z0-9._-]+\.yaml\d{4,}$`)
)

// WriteFolder writes one file for each object, named so that `kubectl apply -f` takes them in a working order.
// It removes the files of an earlier rendering that no longer apply, unless someone has edited them.
func WriteFolder(dir, releaseName string, objects []Object, dryRun bool) (Folder, error) {
	folder := Folder{Written: []string{}, Removed: []string{}}
	contents := map[string]string{}
	for _, object := range objects {
		name := strings.ToLower(fmt.Sprintf("%d-%s-%s", object.Wave(), object.GetKind(), object.GetName()))
		path := filepath.Join(dir, unsafeInFileName.ReplaceAllString(name, "_")+".yaml")
		if _, taken := contents[path]; taken {
			path = strings.TrimSuffix(path, "yaml") + object.GetNamespace() + ".yaml"
		}
		contents[path] = stamp(releaseName, object.YAML)
		if existing, _ := os.ReadFile(path); string(existing) != contents[path] {
			folder.Written = append(folder.Written, path)
		}
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return folder, err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if temporaryFileName.MatchString(entry.Name()) {
			folder.Removed = append(folder.Removed, path)
		}
		if _, current := contents[path]; current || !renderedFileName.MatchString(entry.Name()) {
			continue
		}
		existing, _ := os.ReadFile(path)
		if _, body, _ := strings.Cut(string(existing), "\n"); string(existing) == stamp(releaseName, body) {
			folder.Removed = append(folder.Removed, path)
		}
	}
	if folder.Changed = len(folder.Written)+len(folder.Removed) > 0; dryRun {
		return folder, nil
	}

	errs := []error{os.MkdirAll(dir, 0o755)}
	for _, path := range folder.Written {
		if err := maybe.WriteFile(path, []byte(contents[path]), 0o644); err != nil {
			return folder, errors.Join(append(errs, err)...)
		}
	}
	for _, path := range folder.Removed {
		errs = append(errs, os.Remove(path))
	}
	return folder, errors.Join(errs...)
}

// stamp adds the first line by which a later run knows its own, unedited file.
func stamp(releaseName, body string) string {
	return fmt.Sprintf("# Rendered by Kubestead for release %s (%.4x)\n%s", releaseName, sha256.Sum256([]byte(body)), body)
}
