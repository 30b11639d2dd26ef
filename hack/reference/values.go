package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// schema is the part of JSON Schema that the charts use.
type schema struct {
	Description string             `json:"description"`
	Type        json.RawMessage    `json:"type"`
	Enum        []json.RawMessage  `json:"enum"`
	Properties  map[string]*schema `json:"properties"`
	Additional  *schema            `json:"additionalProperties"`
	Items       *schema            `json:"items"`
}

// UnmarshalJSON reads the schemas true and false as empty ones.
func (s *schema) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		return nil
	}
	type plain schema
	return json.Unmarshal(data, (*plain)(s))
}

func (s *schema) kind() string {
	if len(s.Enum) == 0 {
		return strings.Join(strings.FieldsFunc(string(s.Type), func(r rune) bool { return r < 'a' || r > 'z' }), " or ")
	}
	var words []string
	for _, value := range s.Enum {
		words = append(words, code(value))
	}
	return strings.Join(words, ", ")
}

// valuesPage is a table of a chart's values, with descriptions from its schema and defaults from values.yaml.
func valuesPage(dir string) (string, error) {
	var root schema
	var defaults json.RawMessage
	for name, into := range map[string]any{"values.schema.json": &root, "values.yaml": &defaults} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err == nil {
			err = yaml.Unmarshal(text, into)
		}
		if err != nil {
			return "", fmt.Errorf("%s of %s: %w", name, dir, err)
		}
	}
	var page strings.Builder
	fmt.Fprintf(&page, "# Values of the %s chart\n\n", filepath.Base(dir))
	page.WriteString("Set them with `-f FILE` or `--set KEY=VALUE`. In a key, `NAME` is one that you choose and `[]` is an item of a list.\n\n")
	page.WriteString("| Value | Type | Default | Meaning |\n|---|---|---|---|\n")
	if err := root.writeRows(&page, "", defaults); err != nil {
		return "", fmt.Errorf("%s: %w", dir, err)
	}
	return page.String(), nil
}

func (s *schema) writeRows(page *strings.Builder, prefix string, defaults json.RawMessage) error {
	if s == nil {
		return nil
	}
	var byKey map[string]json.RawMessage
	_ = json.Unmarshal(defaults, &byKey) // What is no map has no defaults inside.
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		value, path := s.Properties[key], strings.TrimPrefix(prefix+"."+key, ".")
		if value.Description == "" {
			return fmt.Errorf("the schema does not describe %s", path)
		}
		shown := ""
		if len(value.Properties) == 0 && byKey[key] != nil {
			shown = code(byKey[key])
		}
		cells := []string{"`" + path + "`", value.kind(), shown, value.Description}
		for _, cell := range cells {
			page.WriteString("| " + strings.NewReplacer("|", `\|`, "\n", " ").Replace(cell) + " ")
		}
		page.WriteString("|\n")
		if err := value.writeRows(page, path, byKey[key]); err != nil {
			return err
		}
	}
	if err := s.Additional.writeRows(page, prefix+".NAME", nil); err != nil {
		return err
	}
	return s.Items.writeRows(page, prefix+"[]", nil)
}

func code(value json.RawMessage) string { return "`" + string(value) + "`" }
