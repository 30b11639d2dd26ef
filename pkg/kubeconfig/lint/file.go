package lint

import (
	"errors"
	"regexp"
	"slices"

	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/report"
)

// checkFile reports whether there is content to look at.
func (l *linter) checkFile(file *access.File) bool {
	var syntax *document.SyntaxError
	switch {
	case file.Missing && (l.MustExist || len(l.set.Contexts) == 0):
		l.add(report.Error, "file-missing", file.Path, "the file does not exist").advise("Check the path, or restore the file")
	case file.Missing:
		l.add(report.Warning, "file-missing", file.Path, "the file does not exist, and kubectl skips it without a word").
			advise("Correct the path in KUBECONFIG, or remove it")
	case errors.As(file.Problem, &syntax):
		l.add(report.Error, "syntax", file.At(syntax.Line), "kubectl cannot load the file: %s", syntax.Cause).
			advise("Correct this line or the one after it, or restore the file")
	case file.Problem != nil:
		l.add(report.Error, "unreadable", file.Path, "the file cannot be read: %v", file.Problem).advise("Check the path and its permissions")
	case len(file.Doc.Parts) == 0 && len(l.set.Contexts) > 0:
		l.add(report.Warning, "empty-file", file.At(1), "the file is empty")
	case len(file.Doc.Parts) == 0:
		l.add(report.Error, "empty-file", file.At(1), "the file is empty, so kubectl falls back to localhost:8080").
			advise("Restore it, or get a new one from the cluster's admin")
	default:
		return true
	}
	return false
}

func (l *linter) checkStructure(file *access.File) {
	doc := file.Doc
	for _, damage := range doc.Damage {
		l.add(report.Error, damage.Code, file.At(damage.Line), "%s", damage.Cause).mend(file, damage.Mend)
	}
	if len(doc.Parts) > 1 {
		code, message := "second-document", "a second YAML document begins here; kubectl ignores it, and drops it at its next write"
		if doc.Concatenated() {
			code, message = "concatenated", "a second file begins here; kubectl sees only the last one, and drops the rest at its next write"
		}
		l.add(report.Error, code, file.At(doc.Parts[1].Line("")), "%s", message).
			mend(file, "merge them, and rename entries whose names clash").consolidate = true
	} else {
		l.checkKeys(file, doc.Root, document.TopKeys)
	}
	for _, kind := range document.Kinds {
		first := map[string]access.Entry{}
		for _, entry := range file.Entries(kind) {
			l.checkKeys(file, entry.Item, kind.ItemKeys())
			l.checkKeys(file, entry.Body, kind.BodyKeys())
			if original, repeated := first[entry.Name]; repeated {
				l.reportDuplicate(original, entry)
			} else {
				first[entry.Name] = entry
			}
		}
	}
}

func (l *linter) reportDuplicate(original, again access.Entry) {
	issue := l.add(report.Error, "duplicate-name", again.At(""), "%s is already defined on line %d, so kubectl cannot load the file", again, original.Line())
	if original.Item.Equal(again.Item) {
		issue.mend(again.File, "drop the exact copy of "+again.String()).consolidate = true
	} else {
		issue.advise("The two differ: rename one, and point each context at the one that it should use")
	}
}

func (l *linter) checkKeys(file *access.File, m document.Map, known []string) {
	keys := m.Keys()
	seen := map[string]bool{}
	for _, key := range keys {
		switch proper := document.ProperKey(key, known); {
		case proper == "":
		case seen[key]:
			l.add(report.Warning, "duplicate-key", file.At(m.Line(key)), "%s is set twice, and kubectl uses this one", key).advise("Remove the one that is wrong")
		case proper != key && !slices.Contains(keys, proper):
			l.add(report.Error, "key-case", file.At(m.Line(key)), "kubectl ignores %q, since letter case matters", key).
				mend(file, "write it as "+proper, file.Doc.RenameKey(m, key, proper))
		}
		seen[key] = true
	}
}

var wrongType = regexp.MustCompile(`Go struct field \S*?([\w-]+) of type (\S+)$`)

// reportUnloadable covers whatever client-go refuses and no other rule has explained. Its message is never passed on.
func (l *linter) reportUnloadable(file *access.File, err error, found []*Issue) {
	explains := []string{"duplicate-name", "bad-base64"}
	if slices.ContainsFunc(found, func(issue *Issue) bool { return slices.Contains(explains, issue.Code) }) {
		return
	}
	if match := wrongType.FindStringSubmatch(err.Error()); match != nil {
		l.add(report.Error, "wrong-type", file.At(file.Doc.LineOfMistyped(match[1], match[2])), "kubectl cannot load the file: %s must be of type %s", match[1], match[2]).
			advise("Put quotes around text that looks like a number, and none around true and false")
		return
	}
	l.add(report.Error, "not-a-kubeconfig", file.At(file.Root().Line("kind")), "kubectl cannot load the file as a kubeconfig").
		advise("Check that it is the right file, with `apiVersion: v1` and `kind: Config`")
}
