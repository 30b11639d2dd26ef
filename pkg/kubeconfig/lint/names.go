package lint

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/report"
)

// checkNames looks at how entries refer to each other, within and across files.
func (l *linter) checkNames() {
	for _, kind := range document.Kinds {
		taken := map[string]bool{}
		for _, file := range l.set.Files {
			for _, entry := range file.Entries(kind) {
				taken[entry.Name] = true
			}
		}
		for _, file := range l.set.Files {
			references := file.Root().References(kind)
			for _, entry := range file.Entries(kind) {
				l.checkShadowing(entry, references[entry.Name], taken)
			}
		}
	}
	// A missing name may well be in the file that could not be read.
	if slices.ContainsFunc(l.set.Files, func(file *access.File) bool { return file.Problem != nil && !file.Missing }) {
		return
	}
	for _, name := range l.set.Contexts {
		l.checkReferences(l.set.Find(document.Context, name))
	}
	l.checkCurrent()
}

func (l *linter) checkShadowing(entry access.Entry, references []document.Place, taken map[string]bool) {
	winner := l.set.Find(entry.Kind, entry.Name)
	if winner.File == entry.File || sameMeaning(winner, entry) {
		return
	}
	if entry.Kind == document.Context && winner.Body.Equal(entry.Body, "namespace", "extensions") {
		l.add(report.Info, "overridden-context", entry.At(""), "%s is overridden at %s, with the same cluster and user", entry, winner.At(""))
		return
	}
	name := document.FreeName(entry.Name, taken)
	var splices []document.Splice
	for _, place := range references {
		splices = append(splices, entry.File.Doc.Set(place.Map, place.Key, name))
	}
	l.add(report.Error, "shadowed-name", entry.At(""), "%s is shadowed by a different one at %s, which kubectl uses in its place", entry, winner.At("")).
		mend(entry.File, "rename it to "+name+", here and wherever this file refers to it", splices...)
}

// sameMeaning also compares paths as they resolve, since "ca.crt" in two folders is two files.
func sameMeaning(a, b access.Entry) bool {
	keys := access.PathKeys[a.Kind]
	return a.Body.Equal(b.Body, keys...) && !slices.ContainsFunc(keys, func(key string) bool {
		first, second := a.Body.Text(key), b.Body.Text(key)
		return first+second != "" && filepath.Clean(a.File.Named(first).Target) != filepath.Clean(b.File.Named(second).Target)
	})
}

func (l *linter) checkReferences(context access.Entry) {
	if name := context.Body.Text("cluster"); l.set.Find(document.Cluster, name).File == nil {
		l.add(report.Error, "dangling-cluster", context.At("cluster"), "%s names cluster %q, which does not exist, so kubectl falls back to localhost:8080", context, name).
			advise("Add that cluster, or name another")
	}
	if name := context.Body.Text("user"); name != "" && l.set.Find(document.User, name).File == nil {
		l.add(report.Error, "dangling-user", context.At("user"), "%s names user %q, which does not exist, so kubectl asks for a user name", context, name).
			advise("Add that user, or name another")
	}
}

func (l *linter) checkCurrent() {
	set := l.set
	first := slices.IndexFunc(set.Files, func(file *access.File) bool { return file.Root().Exists() })
	if l.Context != "" || first < 0 || set.Current != "" && set.Find(document.Context, set.Current).File != nil {
		return
	}
	file, code, message := set.Files[first], "no-current-context", "no current-context is set, so kubectl falls back to localhost:8080"
	if set.Current != "" {
		file, code, message = set.CurrentIn, "dangling-current-context", fmt.Sprintf("current-context names %q, which does not exist", set.Current)
	}
	issue := l.add(report.Error, code, file.At(file.Root().Line("current-context")), "%s", message).
		advise("Choose one with `kubectl config use-context NAME`")
	// With a file missing, the name may be right, and another cluster must not take its place.
	if len(set.Contexts) == 1 && !slices.ContainsFunc(set.Files, func(file *access.File) bool { return file.Missing }) {
		issue.mend(file, "set it to the only context, "+set.Contexts[0], file.Doc.Set(file.Root(), "current-context", set.Contexts[0]))
	}
}
