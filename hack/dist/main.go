// Command dist packages a release. Run it from the repository's root, through the targets in hack/dist.mk.
//
// Its arguments are the steps to take:
//
//	clean     remove what an earlier run wrote
//	helm      write each plugin's files for Helm, for goreleaser to pack
//	archives  pack this machine's plugins, from bin/stamped
//	charts    package the charts
//	index     write the checksums, the krew manifests and the krew index for the archives that are there
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kubestead/kubestead/krew"
)

// semanticVersion is what both krew and Helm accept, and what needs no escaping in a URL.
var semanticVersion = regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)

type release struct {
	// version has no leading v: Helm refuses one, and krew demands it.
	version, url, dir string
	plugins           []krew.Manifest
}

func main() {
	log.SetFlags(0)
	var r release
	flag.StringVar(&r.version, "version", "", "the release's version")
	flag.StringVar(&r.url, "url", "", "where the archives will be served")
	flag.StringVar(&r.dir, "dir", "dist", "the folder to write to")
	flag.Parse()
	if err := r.run(flag.Args()); err != nil {
		log.Fatalf("dist: %v", err)
	}
}

func (r release) run(names []string) (err error) {
	if r.version = strings.TrimPrefix(r.version, "v"); !semanticVersion.MatchString(r.version) {
		return fmt.Errorf("%q is not a version such as v1.2.3 or v1.2.3-rc.1", r.version)
	}
	if r.plugins, err = krew.Sources(); err != nil {
		return err
	}
	steps := map[string]func() error{
		"clean": r.clean, "helm": r.writeHelmFiles, "archives": r.writeArchives, "charts": r.writeCharts, "index": r.writeIndex,
	}
	for _, name := range names {
		if steps[name] == nil {
			return fmt.Errorf("there is no step %q", name)
		}
		if err := steps[name](); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// clean names what it removes, since the folder is the user's choice.
func (r release) clean() error {
	patterns := []string{"checksums.txt", "krew-index/.git"}
	for _, plugin := range r.plugins {
		patterns = append(patterns, plugin.Metadata.Name+"-[0-9]*.tar.gz")
	}
	charts, err := chartNames()
	if err != nil {
		return err
	}
	for _, chart := range charts {
		patterns = append(patterns, "charts/"+chart+"-[0-9]*.tgz")
	}
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(filepath.Join(r.dir, pattern))
		for _, path := range paths {
			if err := os.RemoveAll(path); err != nil {
				return err
			}
		}
	}
	return nil
}
