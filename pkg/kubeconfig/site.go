// Package kubeconfig checks and repairs kubeconfigs: a user's own, or those of a cluster's nodes.
package kubeconfig

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/journal"
	"github.com/kubestead/kubestead/pkg/kubeconfig/node"
	"github.com/kubestead/kubestead/pkg/report"
)

// Site is the kubeconfigs of one machine.
type Site struct {
	machine host.Host
	// home holds the lock and the backups.
	home string
	// paths are the user's kubeconfigs. A node has none: its files are in home.
	paths          []string
	explicit       bool
	kubeletCertDir string

	// Observing fills in one of these.
	set  *access.Set
	node *node.Node
}

// UserSite returns the files that kubectl would read: explicit, or else those of KUBECONFIG, or else ~/.kube/config.
// It does not ask client-go, whose rules can move files.
func UserSite(explicit string) (*Site, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	site := &Site{machine: host.Local(), home: filepath.Join(home, ".kube")}
	listed := slices.DeleteFunc(filepath.SplitList(os.Getenv("KUBECONFIG")), func(path string) bool { return path == "" })
	if explicit != "" || len(listed) == 0 {
		listed = []string{cmp.Or(explicit, filepath.Join(site.home, "config"))}
	}
	site.explicit = len(listed) == 1
	for _, path := range listed {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		site.paths = append(site.paths, absolute)
	}
	return site, nil
}

// NodeSite returns the files in a node's folder. kubeletCertDir may be "".
func NodeSite(machine host.Host, dir, kubeletCertDir string) (*Site, error) {
	site := &Site{machine: machine, home: path.Clean(cmp.Or(dir, node.DefaultDir)), kubeletCertDir: kubeletCertDir}
	if kubeletCertDir != "" && !path.IsAbs(kubeletCertDir) {
		return nil, fmt.Errorf("%s is not an absolute path", kubeletCertDir)
	}
	if machine.Name() == "" {
		absolute, err := filepath.Abs(site.home)
		site.home = filepath.ToSlash(absolute)
		return site, err
	}
	if !path.IsAbs(site.home) {
		return nil, fmt.Errorf("%s is not an absolute path", dir)
	}
	return site, nil
}

// String names the site in messages.
func (s *Site) String() string {
	switch {
	case s.machine.Name() != "":
		return s.machine.Name()
	case s.paths != nil:
		return strings.Join(s.paths, string(filepath.ListSeparator))
	default:
		return s.home
	}
}

func (s *Site) store() journal.Store {
	return journal.Store{Host: s.machine, Dir: s.home + "/kubestead-backups"}
}

func (s *Site) lockPath() string { return s.home + "/.kubestead.lock" }

func (s *Site) isControlPlane() bool { return s.node != nil && s.node.ControlPlane }

func (s *Site) observe(ctx context.Context) (err error) {
	if s.paths == nil {
		s.node, err = node.Observe(ctx, s.machine, s.home, s.kubeletCertDir)
		return err
	}
	files, err := access.Load(ctx, s.machine, s.paths...)
	s.set = access.Merge(oncePerTarget(files, func(file *access.File) string { return file.Target })...)
	return err
}

// oncePerTarget keeps the first of the items that, through symlinks, are about one file.
func oncePerTarget[T any](items []T, target func(T) string) []T {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[target(item)]
		seen[target(item)] = true
		return repeated
	})
}

// sets returns the groups of files that are read together. Each file of a node stands alone.
func (s *Site) sets() []*access.Set {
	if s.node == nil {
		return []*access.Set{s.set}
	}
	var sets []*access.Set
	for _, conf := range s.node.Confs {
		sets = append(sets, access.Merge(conf.File))
	}
	return sets
}

func (s *Site) files() (files []*access.File) {
	for _, set := range s.sets() {
		files = append(files, set.Files...)
	}
	return files
}

func (s *Site) route() access.Route {
	if s.node == nil {
		return access.Route{}
	}
	return s.node.Route()
}

// currentContext returns the user's context, provided that kubectl would get as far.
func (s *Site) currentContext(name string) (access.Context, error) {
	for _, file := range s.set.Files {
		if file.Problem != nil && (s.explicit || !file.Missing) {
			return access.Context{}, unusable(file.Path, file.Problem, "check")
		}
	}
	resolved, err := s.set.Resolve(name)
	if err != nil {
		return resolved, fmt.Errorf("%w: pass --context, or run `%s check`", err, command)
	}
	return resolved, nil
}

func unusable(path string, cause error, remedy string) error {
	return fmt.Errorf("%s: %w. Run `%s %s` first", path, cause, command, remedy)
}

// about puts the machine's name before an error.
func (s *Site) about(err error) error {
	if err == nil || s.machine.Name() == "" {
		return err
	}
	return fmt.Errorf("%s: %w", s, err)
}

// place puts the machine's name before a path, as scp does.
func (s *Site) place(path string) string {
	return strings.TrimPrefix(s.machine.Name()+":"+path, ":")
}

func (s *Site) finding(severity report.Severity, code, path, message, fix string) report.Finding {
	return report.Finding{Severity: severity, Code: code, Object: s.place(path), Message: message, Fix: fix}
}

func (s *Site) placed(findings report.Findings) report.Findings {
	for i := range findings {
		findings[i].Object = s.place(findings[i].Object)
	}
	return findings
}
