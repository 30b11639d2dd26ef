package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Consolidate returns the file as one kubeconfig: its Parts merged, and exact copies of an entry dropped.
// The part that kubectl used keeps its names. A different entry of the same name in another part is renamed,
// along with that part's references to it.
func (d *Document) Consolidate() ([]byte, error) {
	// The merge changes nodes, so it works on a copy.
	scratch, err := parseText(d.text)
	if err != nil || len(scratch.Parts) == 0 {
		return nil, ErrUneditable
	}
	parts := scratch.Parts
	used := max(scratch.inFirstDocument-1, 0)
	byPriority := slices.Concat(parts[used:used+1], parts[:used], parts[used+1:])
	for _, kind := range Kinds {
		separateNames(byPriority, kind)
	}

	merged := Map{&yaml.Node{Kind: yaml.MappingNode}}
	for i, part := range parts {
		merged.absorb(part, i == used)
	}
	if kept := contents(merged); slices.ContainsFunc(slices.Collect(maps.Keys(contents(d.Parts...))), func(body string) bool { return !kept[body] }) {
		return nil, ErrUneditable
	}
	if scratch.Root.isFlow() && len(jsonValues(strings.ReplaceAll(d.text, "\n---", "\n"))) > 0 {
		return d.encodeJSON(merged)
	}
	return d.encodeYAML(merged)
}

// contents returns what the clusters and users hold, none of which a merge may lose.
func contents(parts ...Map) map[string]bool {
	bodies := map[string]bool{}
	for _, part := range parts {
		for _, entry := range append(part.Entries(Cluster), part.Entries(User)...) {
			var body map[string]any
			_ = entry.Body.Decode(&body)
			// Printing sorts the keys.
			bodies[fmt.Sprint(body)] = true
		}
	}
	return bodies
}

func separateNames(parts []Map, kind Kind) {
	taken := map[string]bool{}
	for _, part := range parts {
		for _, entry := range part.Entries(kind) {
			taken[entry.Name] = true
		}
	}
	earlier := map[string]Entry{}
	for _, part := range parts {
		own := map[string][]Entry{}
		var kept []*yaml.Node
		for i, entry := range part.Entries(kind) {
			same := func(other Entry) bool { return other.Item.Equal(entry.Item) }
			rival, clash := earlier[entry.Name]
			if clash && same(rival) || slices.ContainsFunc(own[entry.Name], same) {
				continue
			}
			own[entry.Name] = append(own[entry.Name], entry)
			kept = append(kept, part.value(kind.listKey()).Content[i])
		}
		references := part.References(kind)
		for _, entry := range part.Entries(kind) {
			namesakes := own[entry.Name]
			delete(own, entry.Name)
			if _, clash := earlier[entry.Name]; !clash {
				earlier[entry.Name] = entry
			} else if len(namesakes) > 0 {
				name := FreeName(entry.Name, taken)
				for _, place := range references[entry.Name] {
					place.Map.replace(place.Key, name)
				}
			}
		}
		if list := part.value(kind.listKey()); list != nil {
			list.Content = kept
		}
	}
}

func (m Map) replace(name, text string) {
	if _, value := m.own(name); value != nil {
		*value = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, LineComment: value.LineComment}
	}
}

// absorb joins lists. For other keys the preferred part wins, and else the first that has a value.
func (m Map) absorb(part Map, preferred bool) {
	keep := func(comment string) { m.node.HeadComment = strings.TrimSpace(m.node.HeadComment + "\n" + comment) }
	keep(part.node.HeadComment)
	keep(part.node.FootComment)
	for key, value := range part.pairs() {
		_, have := m.own(key.Value)
		if have == nil {
			m.node.Content = append(m.node.Content, key, value)
			continue
		}
		keep(key.HeadComment)
		keep(key.FootComment)
		switch {
		case have.Kind == yaml.SequenceNode && value.Kind == yaml.SequenceNode:
			have.Style, have.Content = value.Style&have.Style, append(have.Content, value.Content...)
		case len(have.Content) == 0 && m.Text(key.Value) == "", preferred && part.Text(key.Value) != "":
			*have = *value
		}
	}
}

func (d *Document) encodeJSON(merged Map) ([]byte, error) {
	compact, err := merged.json()
	var text bytes.Buffer
	if err != nil || json.Indent(&text, compact, "", "    ") != nil {
		return nil, ErrUneditable
	}
	return d.replaceText(text.String() + "\n")
}

func (d *Document) encodeYAML(merged Map) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if cmp.Or(encoder.Encode(merged.node), encoder.Close()) != nil {
		return nil, ErrUneditable
	}
	return d.replaceText(text.String())
}

func (d *Document) replaceText(text string) ([]byte, error) {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", d.lineEnd)
	return d.Apply(Splice{0, len(d.text), text, true})
}
