package document

import "go.yaml.in/yaml/v3"

// LineOfMistyped returns the line of the first key of that name whose value is not of a Go type, or else 1.
func (d *Document) LineOfMistyped(name, goType string) int {
	want := map[string]string{"string": "!!str", "bool": "!!bool"}[goType]
	for queue := []*yaml.Node{d.Root.node}; len(queue) > 0 && queue[0] != nil; queue = queue[1:] {
		if key, value := (Map{queue[0]}).own(name); queue[0].Kind == yaml.MappingNode && key != nil && follow(value).Tag != want {
			return key.Line
		}
		queue = append(queue, queue[0].Content...)
	}
	return 1
}
