package userfile

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// noBreakSpace comes with text that was copied from a web page. YAML takes it for a letter, and JSON refuses it.
const noBreakSpace = "\u00a0"

// lineHead matches what precedes a line's value: its indentation, dash and key.
var lineHead = regexp.MustCompile(`(?m)^[ \x{a0}-]*(?:[\w"'./-]+:[ \x{a0}]*)?`)

// PlainSpaces replaces the no-break spaces before each line's value in YAML or JSON. One inside a value may be meant.
func PlainSpaces(text string) string {
	return lineHead.ReplaceAllStringFunc(text, strings.NewReplacer(noBreakSpace, " ").Replace)
}

// LineOfMisreadSpace returns the first line on which a no-break space has made an indentation, dash or key
// part of unquoted text, or 0. Such a file is valid YAML, but does not say what it shows.
func LineOfMisreadSpace(node *yaml.Node) int {
	if node.Style == 0 && strings.Contains(node.Value, noBreakSpace) && PlainSpaces(node.Value) != node.Value {
		return node.Line
	}
	for _, child := range node.Content {
		if line := LineOfMisreadSpace(child); line > 0 {
			return line
		}
	}
	return 0
}
