// Package document reads a kubeconfig leniently, with line numbers, and edits it in place.
//
// It reads files that client-go refuses, and none of its errors quotes a file's content.
package document

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Kind is a kind of entry. It is also the key of an entry's body, and of a context's reference to such an entry.
type Kind string

// The kinds of entries.
const (
	Cluster Kind = "cluster"
	User    Kind = "user"
	Context Kind = "context"
)

// Kinds lists every Kind, those that others refer to first.
var Kinds = []Kind{Cluster, User, Context}

func (k Kind) listKey() string { return string(k) + "s" }

// Document is a parsed file.
type Document struct {
	// Root is the top level as kubectl sees it.
	Root Map
	// Parts has several elements for files that were joined together.
	Parts []Map
	// Damage is what had to be mended before the file could be parsed. Edits apply to the mended text.
	Damage []Damage

	text, lineEnd string
	form          form
	lines         []int
	// inFirstDocument counts the Parts before the first "---".
	inFirstDocument int
}

// Entry is a named cluster, user or context.
type Entry struct {
	Kind Kind
	Name string
	// Item holds the name and the Body.
	Item, Body Map
}

// Line is where the entry's name stands.
func (e Entry) Line() int { return e.Item.Line("name") }

// SyntaxError says why a file cannot be read at all.
type SyntaxError struct {
	Line  int
	Cause string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// Parse reads a file in any encoding that kubectl reads. Its error is a *SyntaxError.
func Parse(data []byte) (*Document, error) {
	text, form, damage, err := decode(data)
	if err != nil {
		return nil, err
	}
	doc, err := parseLeniently(text)
	if err != nil {
		return nil, err
	}
	doc.form, doc.Damage = form, append(damage, doc.Damage...)
	return doc, nil
}

// Bytes returns the file in its own encoding, with its Damage mended.
func (d *Document) Bytes() []byte { return d.form.encode(d.text) }

func parseText(text string) (*Document, error) {
	doc := &Document{text: text, lineEnd: lineEnd(text)}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for first := true; ; first = false {
		var tree yaml.Node
		if err := decoder.Decode(&tree); errors.Is(err, io.EOF) {
			return doc, nil
		} else if err != nil {
			return nil, syntaxError(err, text)
		}
		top := tree.Content[0]
		if isNull(top) {
			continue
		}
		if err := checkShape(top); err != nil {
			return nil, err
		}
		top.HeadComment, top.FootComment = tree.HeadComment, tree.FootComment
		doc.Parts = append(doc.Parts, splitAtRepeatedKeys(top)...)
		if first {
			doc.Root, doc.inFirstDocument = Map{top}, len(doc.Parts)
		}
	}
}

var (
	parserMessage = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	quotedContent = regexp.MustCompile(`(anchor) '.*'`)
)

func syntaxError(err error, text string) error {
	match := parserMessage.FindStringSubmatch(err.Error())
	if match == nil {
		return &SyntaxError{1, "it is not YAML or JSON"}
	}
	line, _ := strconv.Atoi(match[1])
	if control := strings.IndexFunc(text, func(r rune) bool { return r < ' ' && !isSpace(r) }); line == 0 && control >= 0 {
		line = lineAt(text, control)
	}
	return &SyntaxError{max(line, 1), quotedContent.ReplaceAllString(match[2], "$1")}
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

func checkShape(top *yaml.Node) error {
	if top.Kind != yaml.MappingNode {
		return &SyntaxError{top.Line, "it is not a kubeconfig: its top level has no keys"}
	}
	for key, value := range (Map{top}).pairs() {
		if !slices.ContainsFunc(Kinds, func(kind Kind) bool { return kind.listKey() == key.Value }) || isNull(value) {
			continue
		}
		list := follow(value)
		if list.Kind != yaml.SequenceNode {
			return &SyntaxError{key.Line, key.Value + ` is not a list: each entry must begin with "- "`}
		}
		for _, item := range list.Content {
			if follow(item).Kind != yaml.MappingNode {
				return &SyntaxError{item.Line, "an entry of " + key.Value + " has no keys"}
			}
		}
	}
	return nil
}

// splitAtRepeatedKeys finds the files of "cat a b", which YAML takes for one map.
func splitAtRepeatedKeys(top *yaml.Node) []Map {
	var parts []Map
	var seen map[string]bool
	for key, value := range (Map{top}).pairs() {
		if seen == nil || seen[key.Value] {
			seen = map[string]bool{}
			parts = append(parts, Map{&yaml.Node{Kind: yaml.MappingNode, Style: top.Style, Line: key.Line}})
		}
		seen[key.Value] = true
		part := parts[len(parts)-1].node
		part.Content = append(part.Content, key, value)
	}
	if len(parts) <= 1 {
		return []Map{{top}}
	}
	parts[0].node.HeadComment, parts[len(parts)-1].node.FootComment = top.HeadComment, top.FootComment
	return parts
}

// Concatenated reports whether one YAML document holds several files, of which kubectl sees only the last.
func (d *Document) Concatenated() bool { return d.inFirstDocument > 1 }

// Entries returns the entries of a kind under a top level, duplicates included.
func (m Map) Entries(kind Kind) []Entry {
	var entries []Entry
	if list := m.value(kind.listKey()); list != nil {
		for _, node := range list.Content {
			item := Map{follow(node)}
			entries = append(entries, Entry{Kind: kind, Name: item.Text("name"), Item: item, Body: item.Map(string(kind))})
		}
	}
	return entries
}
