package release

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"helm.sh/helm/v3/pkg/strvals"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/kubestead/kubestead/pkg/userfile"
)

// valuesFileLimit is also the most that a release record can hold.
const valuesFileLimit = userfile.MiB

// Values are a chart's values. They stay untyped here, so that a key which no struct names survives an upgrade.
type Values map[string]any

// ValuesOf turns a struct with JSON tags into Values.
func ValuesOf(typed any) (Values, error) {
	values := Values{}
	return values, convert(typed, &values)
}

// Decode fills a struct with JSON tags.
func (v Values) Decode(into any) error { return convert(v, into) }

func convert(from, into any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// Merge lays each layer over the ones before it, as Helm does with several files: maps merge, all else is replaced.
// A null is kept, and removes the chart's default. The layers are not changed.
func Merge(layers ...Values) Values {
	merged := Values{}
	for _, layer := range layers {
		for key, value := range layer {
			if over, isMap := asMap(value); isMap {
				under, _ := asMap(merged[key])
				value = map[string]any(Merge(under, over))
			}
			merged[key] = value
		}
	}
	return merged
}

func asMap(value any) (Values, bool) {
	if values, ok := value.(Values); ok {
		return values, true
	}
	values, ok := value.(map[string]any)
	return values, ok
}

// Sources are the arguments of Helm's -f, --set-json, --set and --set-string, which apply in that order.
type Sources struct{ Files, SetJSON, Set, SetString []string }

// Over returns base with the sources applied. As with Helm's files, "--set list[1].x=y" changes one item of base's list.
func (s Sources) Over(base Values) (Values, error) {
	values, err := ValuesOf(Merge(base))
	if err != nil {
		return nil, err
	}
	for _, path := range s.Files {
		text, err := userfile.ReadText(path, valuesFileLimit)
		if err != nil {
			return nil, fmt.Errorf("cannot read the values: %w", err)
		}
		layer, err := ParseValues(text)
		if err != nil {
			return nil, fmt.Errorf("%s is not a values file: %w", path, err)
		}
		values = Merge(values, layer)
	}
	for _, flag := range []struct {
		name     string
		settings []string
		parse    func(string, map[string]any) error
	}{{"--set-json", s.SetJSON, strvals.ParseJSON}, {"--set", s.Set, strvals.ParseInto}, {"--set-string", s.SetString, strvals.ParseIntoString}} {
		for _, setting := range flag.settings {
			if err := flag.parse(setting, values); err != nil {
				return nil, fmt.Errorf("%s takes KEY=VALUE, with commas in a value escaped: %w", flag.name, err)
			}
		}
	}
	// A stored release gives every number back as a float, and must render the same again.
	return ValuesOf(values)
}

// preamble is a YAML directive, or the heading that `helm get values` prints.
var preamble = regexp.MustCompile(`(?m)^(%YAML .*|(USER-SUPPLIED|COMPUTED) VALUES:\r?)$`)

// ParseValues reads YAML or JSON, and merges its documents.
func ParseValues(text string) (Values, error) {
	text = preamble.ReplaceAllString(text, "")
	// Only a faulty file is mended, since a block of text in a sound one may mean its no-break spaces.
	if checkValuesSyntax(text) != nil {
		text = userfile.PlainSpaces(text)
		if err := checkValuesSyntax(text); err != nil {
			return nil, err
		}
	}
	values := Values{}
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		var layer Values
		if err := yaml.Unmarshal(document, &layer); err != nil {
			return nil, err
		}
		values = Merge(values, layer)
	}
}

// checkValuesSyntax refuses a repeated key, whose earlier settings Helm's own parser would drop without a word.
func checkValuesSyntax(text string) error {
	decoder := yamlv3.NewDecoder(strings.NewReader(text))
	for {
		var tree yamlv3.Node
		if err := decoder.Decode(&tree); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if line := userfile.LineOfMisreadSpace(&tree); line > 0 {
			return fmt.Errorf("line %d has a no-break space, which YAML takes for a letter: use a plain space, or quote the text", line)
		}
		var document any
		if err := tree.Decode(&document); err != nil {
			return err
		}
		switch document.(type) {
		case nil, map[string]any, map[any]any:
		default:
			return errors.New(`it must hold "key: value" lines, not a list or plain text`)
		}
	}
}
