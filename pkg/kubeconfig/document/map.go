package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Map is a YAML map that knows where it stands. The zero Map is empty.
type Map struct{ node *yaml.Node }

func follow(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return follow(node).Tag == "!!null" }

func (m Map) pairs() iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; m.node != nil && i+1 < len(m.node.Content); i += 2 {
			if !yield(m.node.Content[i], m.node.Content[i+1]) {
				return
			}
		}
	}
}

// own returns the last pair with that name, which is the one that kubectl uses.
func (m Map) own(name string) (key, value *yaml.Node) {
	for k, v := range m.pairs() {
		if k.Value == name {
			key, value = k, v
		}
	}
	return key, value
}

// value also looks through aliases and "<<" merges.
func (m Map) value(name string) *yaml.Node {
	const maxMerged = 64
	for queue, i := []*yaml.Node{m.node}, 0; i < min(len(queue), maxMerged); i++ {
		switch node := follow(queue[i]); {
		case node == nil:
		case node.Kind == yaml.SequenceNode:
			queue = append(queue, node.Content[:min(len(node.Content), maxMerged)]...)
		default:
			if _, value := (Map{node}).own(name); value != nil {
				return follow(value)
			}
			_, merged := Map{node}.own("<<")
			queue = append(queue, merged)
		}
	}
	return nil
}

// Exists is false for a map that the file lacks.
func (m Map) Exists() bool { return m.node != nil }

// Text returns a scalar, or "" for anything else.
func (m Map) Text(name string) string {
	if value := m.value(name); value != nil && value.Kind == yaml.ScalarNode && !isNull(value) {
		return value.Value
	}
	return ""
}

// Bool returns a truth value, in any spelling of YAML 1.1.
func (m Map) Bool(name string) (truth bool) {
	value := m.value(name)
	return value != nil && value.Kind == yaml.ScalarNode && value.Decode(&truth) == nil && truth
}

// Map returns a nested map.
func (m Map) Map(name string) Map {
	if value := m.value(name); value != nil && value.Kind == yaml.MappingNode {
		return Map{value}
	}
	return Map{}
}

// Line returns the line of a key, or else that of the map.
func (m Map) Line(name string) int {
	if key, _ := m.own(name); key != nil {
		return key.Line
	}
	if m.node == nil {
		return 1
	}
	return m.node.Line
}

// Keys returns the map's own keys in order, repeats included.
func (m Map) Keys() []string {
	var keys []string
	for key := range m.pairs() {
		keys = append(keys, key.Value)
	}
	return keys
}

// Decode fills a struct that has JSON tags.
func (m Map) Decode(into any) error {
	data, err := m.json()
	if err != nil || json.Unmarshal(data, into) != nil {
		return errors.New("a value has the wrong type")
	}
	return nil
}

// Equal reports whether two maps hold the same data, apart from the ignored keys.
func (m Map) Equal(other Map, ignored ...string) bool {
	var ours, theirs map[string]any
	if m.Decode(&ours) != nil || other.Decode(&theirs) != nil {
		return false
	}
	for _, key := range ignored {
		delete(ours, key)
		delete(theirs, key)
	}
	return reflect.DeepEqual(ours, theirs)
}

// json keeps the order of keys, which decoding into a Go map would lose.
func (m Map) json() ([]byte, error) {
	writer := jsonWriter{budget: 1 << 20}
	writer.write(m.node, 0)
	if writer.budget < 0 {
		return nil, errors.New("its aliases expand without bound")
	}
	return writer.Bytes(), nil
}

type jsonWriter struct {
	bytes.Buffer
	budget int
}

func (w *jsonWriter) write(node *yaml.Node, depth int) {
	const maxDepth = 100
	if w.budget--; w.budget < 0 || depth > maxDepth {
		w.budget = -1
		return
	}
	switch node = follow(node); {
	case node == nil || isNull(node):
		w.WriteString("null")
	case node.Kind != yaml.ScalarNode:
		brackets, separators := "[]", ",,"
		if node.Kind == yaml.MappingNode {
			brackets, separators = "{}", ",:"
		}
		w.WriteByte(brackets[0])
		for i, child := range node.Content {
			if i > 0 {
				w.WriteByte(separators[i%2])
			}
			w.write(child, depth+1)
		}
		w.WriteByte(brackets[1])
	case slices.Contains([]string{"!!bool", "!!int", "!!float"}, node.Tag) && json.Valid([]byte(node.Value)):
		w.WriteString(node.Value)
	default:
		w.budget -= len(node.Value) / 64
		w.WriteString(doubleQuoted(node.Value))
	}
}
