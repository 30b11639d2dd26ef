package release

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func valuesFile(t *testing.T, content string) Sources {
	path := filepath.Join(t.TempDir(), "values.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return Sources{Files: []string{path}}
}

func TestValuesFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "mtu: 1400\ntypha:\n  enabled: true\n  name: café\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"clean":                clean,
		"CRLF":                 strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte order mark":      "\ufeff" + clean,
		"UTF-16":               utf16,
		"no final newline":     strings.TrimSpace(clean),
		"JSON":                 `{"mtu": 1400, "typha": {"enabled": true, "name": "café"}}`,
		"two documents":        "---\nmtu: 9000\ntypha: {enabled: yes}\n--- # site\nmtu: 1400\ntypha: {name: café}\n---\n",
		"directive":            "%YAML 1.1\n---\n" + clean + "...\n",
		"merge key":            "mtu: 1400\ntypha:\n  <<: {enabled: true, name: other}\n  name: café\n",
		"no-break spaces":      strings.ReplaceAll(clean, " ", "\u00a0"),
		"no-break indentation": strings.ReplaceAll(clean, "  ", "\u00a0 "),
		"one no-break space":   strings.Replace(clean, "name: ", "name: \u00a0", 1),
		"from helm get values": "USER-SUPPLIED VALUES:\n" + clean,
	} {
		t.Run(name, func(t *testing.T) {
			values, err := valuesFile(t, content).Over(nil)
			require.NoError(t, err)
			assert.Equal(t, Values{"mtu": 1400.0, "typha": map[string]any{"enabled": true, "name": "café"}}, values)
		})
	}
}

func TestNoBreakSpacesInsideValuesStay(t *testing.T) {
	values, err := ParseValues("plain: a\u00a0b\nquoted: '\u00a0a'\nblock: |\n  \u00a0a:\u00a0b\n")
	require.NoError(t, err)
	assert.Equal(t, Values{"plain": "a\u00a0b", "quoted": "\u00a0a", "block": "\u00a0a:\u00a0b\n"}, values)
}

func TestBadValuesFilesNameTheCause(t *testing.T) {
	for content, cause := range map[string]string{
		"typha: {a: 1}\nmtu: 1\ntypha: {b: 2}\n": `line 3: mapping key "typha" already defined at line 1`,
		"typha:\n\tenabled: true\n":              "line 2",
		"mtu: 1\ntypha: {env: {A:\u00a0b}}\n":    "line 2 has a no-break space",
		"- mtu\n":                                "not a list or plain text",
		"mtu=1400\n":                             "not a list or plain text",
		strings.Repeat("#", valuesFileLimit+1):   "larger than the limit of 1 MiB",
	} {
		_, err := valuesFile(t, content).Over(nil)
		assert.ErrorContains(t, err, cause)
		assert.ErrorContains(t, err, "values.yaml")
	}
}

func TestFlagsApplyOverFilesOverTheBase(t *testing.T) {
	base := Values{"kept": "yes", "list": []any{map[string]any{"a": "1"}}, "map": map[string]any{"old": true}}
	sources := valuesFile(t, "map: {file: 1, flag: 1}\ndropped: null\n")
	sources.Set, sources.SetString, sources.SetJSON = []string{"map.flag=2,list[0].b=x"}, []string{"text=007"}, []string{`json=[1]`}
	values, err := sources.Over(base)
	require.NoError(t, err)
	assert.Equal(t, Values{
		"kept": "yes", "dropped": nil, "text": "007", "json": []any{1.0},
		"list": []any{map[string]any{"a": "1", "b": "x"}}, "map": map[string]any{"old": true, "file": 1.0, "flag": 2.0},
	}, values)
	assert.Equal(t, []any{map[string]any{"a": "1"}}, base["list"], "the base must stay as it was")

	_, err = Sources{Set: []string{"mtu"}}.Over(nil)
	assert.ErrorContains(t, err, "--set takes KEY=VALUE")
}
