package lint

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"strings"

	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/report"
)

// checkMaterial reports whether the entry has content under the key that is worth a closer look.
func (l *linter) checkMaterial(entry access.Entry, key string) (material access.Material, usable bool) {
	material = entry.Material(key)
	path, embedded := entry.Body.Text(key), entry.Body.Text(key+access.DataSuffix)
	if path != "" && embedded != "" {
		l.reportBoth(entry, key, material)
	}
	switch {
	case errors.Is(material.Problem, access.ErrBadBase64):
		issue := l.add(report.Error, "bad-base64", entry.At(material.Key), "%s of %s is not valid base64, so kubectl cannot load the file", material.Key, entry).
			advise("It is cut short or has stray characters: copy it again from its source")
		if encoded := reencode(embedded); encoded != "" {
			issue.mend(entry.File, "encode it properly", entry.File.Doc.Set(entry.Body, material.Key, encoded))
		}
	case material.Problem != nil && document.LooksLikeContent(path):
		issue := l.add(report.Error, "content-for-path", entry.At(key), "%s of %s holds content, where kubectl expects a path", key, entry).
			advise("Put it under %s, in base64", key+access.DataSuffix)
		if encoded := reencode(path); encoded != "" && key != "tokenFile" {
			doc := entry.File.Doc
			issue.mend(entry.File, "move it to "+key+access.DataSuffix, doc.RenameKey(entry.Body, key, key+access.DataSuffix), doc.Set(entry.Body, key, encoded))
		}
	case material.Problem != nil:
		l.reportUnreadable(entry, material, path)
	default:
		return material, material.Key != ""
	}
	return material, false
}

func (l *linter) reportBoth(entry access.Entry, key string, embedded access.Material) {
	issue := l.add(report.Error, "file-and-data", entry.At(key), "%s has both %s and %s, which kubectl refuses", entry, key, embedded.Key).
		advise("The two differ: remove the one that is wrong")
	path := entry.Body.Text(key)
	named := entry.File.Named(path)
	nowhere := named.Missing && entry.File.Named(entry.File.Intended(path)).Missing && !document.LooksLikeContent(path)
	if embedded.Problem == nil && (nowhere || bytes.Equal(bytes.TrimSpace(named.Data), bytes.TrimSpace(embedded.Data))) {
		issue.mend(entry.File, "remove the path, which adds nothing to the data", entry.File.Doc.Remove(entry.Body, key))
	}
}

func (l *linter) reportUnreadable(entry access.Entry, material access.Material, path string) {
	issue := l.add(report.Error, "named-file-missing", entry.At(material.Key), "%s of %s: %v", material.Key, entry, material.Problem).
		advise("Restore that file, or correct the path")
	if !material.Source.Missing {
		issue.Code = "named-file-unreadable"
		return
	}
	intended := entry.File.Named(entry.File.Intended(path))
	if strings.HasPrefix(path, "~") {
		issue.Message += "; kubectl does not expand ~"
	} else if !intended.Missing {
		issue.Message += "; kubectl looks beside the symlink, not beside its target"
	}
	if !intended.Missing {
		issue.mend(entry.File, "write it as "+intended.Path, entry.File.Doc.Set(entry.Body, material.Key, intended.Path))
	}
}

// reencode returns proper base64 for PEM that was pasted bare, wrapped or without padding, or "" for anything else.
func reencode(text string) string {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(text), ""), "="))
	if err != nil {
		data = []byte(text)
	}
	block, rest := pem.Decode(data)
	for next := block; next != nil; {
		next, rest = pem.Decode(rest)
	}
	if block == nil || len(bytes.TrimSpace(rest)) > 0 {
		return ""
	}
	return base64.StdEncoding.EncodeToString(data)
}
