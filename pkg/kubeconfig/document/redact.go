package document

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubestead/kubestead/pkg/report"
)

const hidden = "(hidden)"

// These are the only keys whose values a diff shows: names as they are, and places as far as they are Printable.
var (
	nameKeys = []string{
		"apiVersion", "kind", "current-context", "name", "cluster", "user", "namespace", "tls-server-name", "insecure-skip-tls-verify", "interactiveMode",
	}
	placeKeys = []string{"server", "certificate-authority", "client-certificate", "client-key", "tokenFile"}
)

var (
	pairOrWord = regexp.MustCompile(`["']?([A-Za-z-]+)["']?[ \t]*:[ \t]*("(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|[^\s{\["'][^\s,}]*)?` +
		`|"(?:[^"\\]|\\.)*"|[^\s{}\[\],#-][^\s{}\[\],]*`)
	hiddenRun = regexp.MustCompile(`\(hidden\)([ \t]*\(hidden\))+`)
	userInfo  = regexp.MustCompile(`^(["']?(?:\w+://)?)[^/]*:[^/]*@|(://).*@`)
	query     = regexp.MustCompile(`\?[^"']*`)
)

// Diff returns a unified diff of two versions of a file. It hides everything that is not known to be public.
func Diff(name string, before, after []byte) string {
	text := func(data []byte) string {
		decoded, _, _, _ := decode(data)
		return strings.ReplaceAll(decoded, "\r\n", "\n")
	}
	lines := strings.SplitAfter(report.Diff(name, text(before), text(after)), "\n")
	for i, line := range lines {
		if i >= 2 && line != "" && strings.Contains(" +-", line[:1]) {
			lines[i] = line[:1] + redact(line[1:])
		}
	}
	return strings.Join(lines, "")
}

func redact(line string) string {
	if comment := strings.Index(" "+line, " #"); comment >= 0 {
		return redact(line[:comment]) + "# " + hidden + line[len(strings.TrimSuffix(line, "\n")):]
	}
	line = pairOrWord.ReplaceAllStringFunc(line, func(piece string) string {
		match := pairOrWord.FindStringSubmatch(piece)
		key, value := ProperKey(match[1], allKeys), match[2]
		switch {
		case key == "":
			return hidden
		case value == "" || slices.Contains(nameKeys, key):
			return piece
		case slices.Contains(placeKeys, key):
			return strings.TrimSuffix(piece, value) + Printable(value)
		default:
			return strings.TrimSuffix(piece, value) + hidden
		}
	})
	return hiddenRun.ReplaceAllString(line, hidden)
}

// LooksLikeContent reports whether a value that should be a path is a pasted certificate or key.
func LooksLikeContent(value string) bool {
	const longestPath = 400
	return len(value) > longestPath || strings.Contains(value, "LS0tLS1") || strings.Contains(value, "-----")
}

// Printable returns a path or URL without what could be secret in it.
func Printable(value string) string {
	if LooksLikeContent(value) {
		return hidden
	}
	return query.ReplaceAllString(userInfo.ReplaceAllString(value, "$1$2"+hidden+"@"), "?"+hidden)
}
