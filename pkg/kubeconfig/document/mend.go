package document

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/kubestead/kubestead/pkg/userfile"
)

// Damage is a fault in a file's text that has one right mend.
type Damage struct {
	Code        string
	Line        int
	Cause, Mend string
}

var (
	innerMark  = regexp.MustCompile(`(?m)^\x{feff}+`)
	tabIndent  = regexp.MustCompile(`(?m)^[ -]*\t[ \t]*`)
	gluedStart = regexp.MustCompile(`([^\s#])(apiVersion: v1\r?\n)`)
	strayTail  = regexp.MustCompile(`\n([A-Za-z0-9+/=]+\s*)$`)
)

// parseLeniently accepts a mend only if it yields a kubeconfig with every key in its proper place.
func parseLeniently(text string) (*Document, error) {
	var damage []Damage
	if at := strings.Index("\n"+text, "\n\ufeff"); at >= 0 {
		damage = []Damage{{"stray-bom", lineAt(text, at), "a byte order mark stands inside the file", "remove it"}}
		text = innerMark.ReplaceAllString(text, "")
	}
	doc, err := parseText(text)
	var candidates []mend
	if err != nil {
		candidates = mends(text)
	} else if slices.ContainsFunc(doc.Parts, func(part Map) bool { return userfile.LineOfMisreadSpace(part.node) > 0 }) {
		candidates = spaceMends(text)
	}
	for _, mend := range candidates {
		if doc, err := parseText(mend.text); err == nil && doc.wellPlaced() {
			doc.Damage = append(damage, mend.Damage)
			return doc, nil
		}
	}
	if err != nil {
		return nil, err
	}
	doc.Damage = damage
	return doc, nil
}

type mend struct {
	Damage
	text string
}

func mends(text string) []mend {
	var found []mend
	if at := tabIndent.FindStringIndex(text); at != nil {
		damage := Damage{"tab-indent", lineAt(text, at[0]), "it is indented with tabs, which YAML forbids", "indent with spaces"}
		for _, width := range []int{2, 4, 8} {
			found = append(found, mend{damage, tabIndent.ReplaceAllStringFunc(text, func(indent string) string { return expandTabs(indent, width) })})
		}
	}
	found = append(found, spaceMends(text)...)
	joined := Damage{"joined-files", 1, "another file begins here, with nothing between the two", "part them"}
	if at := gluedStart.FindStringIndex(text); at != nil {
		joined.Line = lineAt(text, at[0])
		found = append(found, mend{joined, gluedStart.ReplaceAllString(text, "$1"+lineEnd(text)+"$2")})
	}
	if values := jsonValues(text); len(values) > 1 {
		joined.Line = lineAt(values[0], len(values[0]))
		found = append(found, mend{joined, strings.Join(values, lineEnd(text)+"---"+lineEnd(text))})
	}
	if at := strayTail.FindStringSubmatchIndex(text); at != nil {
		damage := Damage{"stray-tail", lineAt(text, at[2]), "a scrap of text follows the end, as two programs writing at once leave it", "turn it into a comment"}
		found = append(found, mend{damage, text[:at[2]] + "# " + text[at[2]:]})
	}
	return found
}

func spaceMends(text string) []mend {
	spaced := userfile.PlainSpaces(text)
	if spaced == text {
		return nil
	}
	first := 0
	for spaced[first] == text[first] {
		first++
	}
	damage := Damage{"no-break-space", lineAt(text, first), "it has no-break spaces, as a copy from a web page does, and YAML takes them for letters", "use plain spaces"}
	return []mend{{damage, spaced}}
}

func expandTabs(indent string, width int) string {
	var spaces strings.Builder
	for _, r := range indent {
		if r == '\t' {
			spaces.WriteString(strings.Repeat(" ", width-spaces.Len()%width))
		} else {
			spaces.WriteRune(r)
		}
	}
	return spaces.String()
}

// jsonValues returns nil unless the whole text is a row of JSON values.
func jsonValues(text string) []string {
	var values []string
	decoder := json.NewDecoder(strings.NewReader(text))
	for decoder.More() {
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return nil
		}
		values = append(values, string(value))
	}
	if strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		return nil
	}
	return values
}

func (d *Document) wellPlaced() bool {
	misplaced := func(m Map, proper []string) bool {
		return slices.ContainsFunc(m.Keys(), func(key string) bool { return isKnownKey(key) && !slices.Contains(proper, key) })
	}
	for _, part := range d.Parts {
		if misplaced(part, TopKeys) {
			return false
		}
		for _, kind := range Kinds {
			for _, entry := range part.Entries(kind) {
				if entry.Name == "" || misplaced(entry.Item, kind.ItemKeys()) || misplaced(entry.Body, kind.BodyKeys()) {
					return false
				}
			}
		}
	}
	return d.Root.Exists()
}
