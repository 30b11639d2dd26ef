// Package access works out what a kubeconfig context connects to and as whom, and tries it.
package access

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
)

// ErrMissing is the Problem of a file that does not exist.
var ErrMissing = errors.New("it does not exist")

// File is one kubeconfig.
type File struct {
	host.File
	// Doc is nil if there is a Problem.
	Doc     *document.Document
	Problem error

	remote bool
	// named holds the certificates, keys and token files that the kubeconfig names.
	named map[string]host.File
}

// Load reads kubeconfigs and the files that they name.
func Load(ctx context.Context, machine host.Host, paths ...string) ([]*File, error) {
	stored, err := machine.Read(ctx, paths...)
	if err != nil {
		return nil, err
	}
	return Open(ctx, machine, stored...)
}

// Open is Load for content that is at hand, or only planned.
func Open(ctx context.Context, machine host.Host, stored ...host.File) ([]*File, error) {
	named := map[string]host.File{}
	files := make([]*File, len(stored))
	for i, one := range stored {
		file := &File{File: one, Problem: one.Err, remote: machine.Name() != "", named: named}
		if one.Missing {
			file.Problem = ErrMissing
		} else if one.Err == nil {
			file.Doc, file.Problem = document.Parse(one.Data)
		}
		for _, path := range file.namedPaths() {
			named[path] = host.File{}
		}
		files[i] = file
	}
	read, err := machine.Read(ctx, slices.Collect(maps.Keys(named))...)
	for _, one := range read {
		named[one.Path] = one
	}
	return files, err
}

// PathKeys are the keys whose values name files.
var PathKeys = map[document.Kind][]string{
	document.Cluster: {CAKey},
	document.User:    {CertificateKey, KeyKey, "tokenFile"},
}

func (f *File) namedPaths() []string {
	var paths []string
	for kind, keys := range PathKeys {
		for _, entry := range f.Entries(kind) {
			for _, key := range keys {
				if value := entry.Body.Text(key); value != "" && !document.LooksLikeContent(value) && !strings.ContainsRune(value, 0) {
					paths = append(paths, f.locate(f.Path, value), f.Intended(value))
				}
			}
		}
	}
	return paths
}

// locate resolves a path beside a kubeconfig.
func (f *File) locate(kubeconfig, value string) string {
	switch {
	case path.IsAbs(value) || filepath.IsAbs(value):
		return value
	case f.remote:
		return path.Join(path.Dir(kubeconfig), value)
	default:
		return filepath.Join(filepath.Dir(kubeconfig), value)
	}
}

// Intended returns what the author of a path most likely meant. kubectl does not expand "~",
// and looks beside a symlink, not beside its target.
func (f *File) Intended(value string) string {
	if home, err := os.UserHomeDir(); err == nil && !f.remote && (strings.HasPrefix(value, "~/") || strings.HasPrefix(value, `~\`)) {
		return filepath.Join(home, value[2:])
	}
	return f.locate(f.Target, value)
}

// Named returns the file that kubectl would read for a path in this kubeconfig.
func (f *File) Named(value string) host.File {
	located := f.locate(f.Path, value)
	if file, read := f.named[located]; read {
		return file
	}
	return host.Absent(located)
}

// Involves reports whether a path, with its symlinks resolved, is this kubeconfig or a file that it names.
func (f *File) Involves(target string) bool {
	return f.Target == target || slices.ContainsFunc(f.namedPaths(), func(path string) bool { return f.named[path].Target == target })
}

// Root returns the top level, which is empty for a file with a Problem.
func (f *File) Root() document.Map {
	if f.Doc == nil {
		return document.Map{}
	}
	return f.Doc.Root
}

// Entries returns the file's entries of a kind.
func (f *File) Entries(kind document.Kind) []Entry {
	var entries []Entry
	for _, entry := range f.Root().Entries(kind) {
		entries = append(entries, Entry{entry, f})
	}
	return entries
}

// At names a line of the file.
func (f *File) At(line int) string { return fmt.Sprintf("%s:%d", f.Path, line) }

// Entry is an entry with its file. For one that does not exist, File is nil.
type Entry struct {
	document.Entry
	File *File
}

// At names the line of a key in the entry's body, or else that of the entry.
func (e Entry) At(key string) string {
	if slices.Contains(e.Body.Keys(), key) {
		return e.File.At(e.Body.Line(key))
	}
	return e.File.At(e.Line())
}

// String names the entry for a message.
func (e Entry) String() string { return fmt.Sprintf("%s %q", e.Kind, e.Name) }

// Set is files as kubectl merges them: for each name, the first entry wins.
type Set struct {
	Files []*File
	// Current is the first current-context, and CurrentIn the file that has it.
	Current   string
	CurrentIn *File
	// Contexts lists the names of all contexts in order.
	Contexts []string

	winners map[document.Kind]map[string]Entry
}

// Merge returns the Set of some files.
func Merge(files ...*File) *Set {
	set := &Set{Files: files, winners: map[document.Kind]map[string]Entry{}}
	for _, kind := range document.Kinds {
		set.winners[kind] = map[string]Entry{}
	}
	for _, file := range files {
		if current := file.Root().Text("current-context"); set.Current == "" && current != "" {
			set.Current, set.CurrentIn = current, file
		}
		for kind, winners := range set.winners {
			for _, entry := range file.Entries(kind) {
				if _, taken := winners[entry.Name]; taken {
					continue
				}
				winners[entry.Name] = entry
				if kind == document.Context {
					set.Contexts = append(set.Contexts, entry.Name)
				}
			}
		}
	}
	return set
}

// Find returns the entry that kubectl would use for a name.
func (s *Set) Find(kind document.Kind, name string) Entry { return s.winners[kind][name] }
