package document

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// offset turns the parser's position, in lines and characters, into one in bytes.
func (d *Document) offset(node *yaml.Node) int {
	if d.lines == nil {
		d.lines = []int{0}
		for i, r := range d.text {
			if isBreak(r) && !strings.HasPrefix(d.text[i:], "\r\n") {
				d.lines = append(d.lines, i+utf8.RuneLen(r))
			}
		}
	}
	if node.Line < 1 || node.Line > len(d.lines) {
		return len(d.text)
	}
	at := d.lines[node.Line-1]
	for range node.Column - 1 {
		_, size := utf8.DecodeRuneInString(d.text[at:])
		at += size
	}
	return at
}

var properties = regexp.MustCompile(`^([&!]\S*\s+)+`)

// span finds a scalar or an alias in the text, without its anchor and tag.
func (d *Document) span(node *yaml.Node) (start, end int, found bool) {
	if node == nil || node.Kind != yaml.ScalarNode && node.Kind != yaml.AliasNode {
		return 0, 0, false
	}
	start = d.offset(node)
	start += len(properties.FindString(d.text[start:]))
	switch {
	case node.Kind == yaml.AliasNode:
		end, found = matchWords(d.text, start, "*"+node.Value)
	case node.Style&yaml.DoubleQuotedStyle != 0:
		end, found = closingQuote(d.text, start, '"', `\`)
	case node.Style&yaml.SingleQuotedStyle != 0:
		end, found = closingQuote(d.text, start, '\'', `''`)
	case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		end, found = matchWords(d.text, endOfLine(d.text, start), node.Value)
	default:
		end, found = matchWords(d.text, start, node.Value)
	}
	return start, end, found
}

// matchWords follows a value through the text, which may fold it over several lines.
func matchWords(text string, at int, value string) (end int, found bool) {
	for word := range strings.FieldsFuncSeq(value, isSpace) {
		if at = skipSpace(text, at); !strings.HasPrefix(text[at:], word) {
			return at, false
		}
		at += len(word)
	}
	return at, true
}

func closingQuote(text string, start int, quote byte, escape string) (end int, found bool) {
	for at := start + 1; at < len(text) && text[start] == quote; at++ {
		if strings.HasPrefix(text[at:], escape) {
			at++
		} else if text[at] == quote {
			return at + 1, true
		}
	}
	return start, false
}

func skipSpace(text string, at int) int {
	return len(text) - len(strings.TrimLeftFunc(text[at:], isSpace))
}

func endOfLine(text string, at int) int {
	if length := strings.IndexFunc(text[at:], isBreak); length >= 0 {
		return at + length
	}
	return len(text)
}

func isBreak(r rune) bool {
	return r == '\n' || r == '\r' || r == '\u0085' || r == '\u2028' || r == '\u2029'
}

func isSpace(r rune) bool { return r == ' ' || r == '\t' || isBreak(r) }
