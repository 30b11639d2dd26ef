package document

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// Splice replaces one stretch of a Document's text. The zero Splice stands for an edit that cannot be placed.
type Splice struct {
	start, end int
	text       string
	placed     bool
}

// ErrUneditable says that an edit cannot be made without touching anything else.
var ErrUneditable = errors.New("it cannot be edited without changing something else, as when YAML anchors share the value; edit it by hand")

// Apply returns the file, in its own encoding, with the splices made and every other byte as it was.
func (d *Document) Apply(splices ...Splice) ([]byte, error) {
	text, err := d.spliced(splices)
	if err == nil {
		_, err = parseText(text)
	}
	if err != nil {
		return nil, ErrUneditable
	}
	return d.form.encode(text), nil
}

func (d *Document) spliced(splices []Splice) (string, error) {
	splices = slices.Clone(splices)
	slices.SortStableFunc(splices, func(a, b Splice) int { return cmp.Compare(a.start, b.start) })
	var pieces []string
	done := 0
	for _, splice := range slices.Compact(splices) {
		if !splice.placed || splice.start < done {
			return "", ErrUneditable
		}
		pieces, done = append(pieces, d.text[done:splice.start], splice.text), splice.end
	}
	return strings.Join(append(pieces, d.text[done:]), ""), nil
}

// Set gives a key a text value, in the quotes that it had, and adds the key if it is missing.
func (d *Document) Set(m Map, name, value string) Splice {
	key, old := m.own(name)
	if key == nil {
		return d.insert(m, name, value)
	}
	if old.Kind == yaml.ScalarNode && old.Value == "" && old.Style == 0 {
		_, keyEnd, found := d.span(key)
		colon := strings.IndexByte(d.text[keyEnd:], ':')
		return Splice{keyEnd + colon + 1, keyEnd + colon + 1, " " + render(value, old, m), found && colon >= 0}
	}
	start, end, found := d.span(old)
	if found && old.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 && !strings.HasSuffix(old.Value, "\n") {
		return Splice{min(end, skipSpace(d.text, endOfLine(d.text, start))), end, value, true}
	}
	return Splice{start, end, render(value, old, m), found}
}

// RenameKey changes a key, and leaves its value.
func (d *Document) RenameKey(m Map, name, newName string) Splice {
	key, _ := m.own(name)
	start, end, found := d.span(key)
	if !found {
		return Splice{}
	}
	return Splice{start, end, render(newName, key, Map{}), true}
}

// Remove takes out a key with a scalar value.
func (d *Document) Remove(m Map, name string) Splice {
	key, value := m.own(name)
	start, _, keyFound := d.span(key)
	_, end, found := d.span(value)
	if !keyFound || !found {
		return Splice{}
	}
	if !m.isFlow() {
		lineStart := d.lines[key.Line-1]
		_, rest, _ := strings.Cut(d.text[end:], "\n")
		return Splice{lineStart, len(d.text) - len(rest), "", strings.TrimSpace(d.text[lineStart:start]) == ""}
	}
	if after := skipSpace(d.text, end); strings.HasPrefix(d.text[after:], ",") {
		return Splice{start, skipSpace(d.text, after+1), "", true}
	}
	return Splice{len(strings.TrimSuffix(strings.TrimRightFunc(d.text[:start], isSpace), ",")), end, "", true}
}

func (m Map) isFlow() bool { return m.node != nil && m.node.Style&yaml.FlowStyle != 0 }

// insert puts a pair before the map's last key, the one place whose position and indent are always known.
func (d *Document) insert(m Map, name, value string) Splice {
	if len(m.Keys()) == 0 {
		return Splice{}
	}
	last := m.node.Content[len(m.node.Content)-2]
	at := d.offset(last)
	separator := d.lineEnd + strings.Repeat(" ", last.Column-1)
	if m.isFlow() {
		separator = ", "
	}
	return Splice{at, at, render(name, last, Map{}) + ": " + render(value, &yaml.Node{}, m) + separator, true}
}

var (
	plainText   = regexp.MustCompile(`^[A-Za-z/]([\w./:@+=\[\]-]*[\w/=\]])?$`)
	specialWord = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)

func render(value string, like *yaml.Node, within Map) string {
	switch {
	case like.Style&yaml.SingleQuotedStyle != 0 && !strings.ContainsFunc(value, unicode.IsControl):
		return "'" + strings.ReplaceAll(value, "'", "''") + "'"
	case like.Style&yaml.DoubleQuotedStyle != 0 || within.isFlow() || !plainText.MatchString(value) || specialWord.MatchString(value):
		return doubleQuoted(value)
	default:
		return value
	}
}

// doubleQuoted suits both JSON and YAML.
func doubleQuoted(value string) string {
	quoted, _ := json.Marshal(value)
	return string(quoted)
}
