package document_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
)

const noBreakSpace = "\u00a0"

// No value in it has a space, and several maps have one key, which YAML can take for text.
const plainlySpaced = `apiVersion: v1
clusters:
- cluster:
    server: https://a:6443
  name: a
contexts:
- context:
    cluster: a
    user: b
  name: a
current-context: a
kind: Config
users:
- name: b
  user:
    token: ` + secret + `
- name: c
  user:
    exec:
      args:
      - login
      command: helper
- name: d
  user:
    token: "` + secret + `"
`

func TestEveryNoBreakSpaceBeforeAValueIsMended(t *testing.T) {
	requireMended := func(text string, at int) {
		doc, err := document.Parse([]byte(text))
		require.NoError(t, err, "%q", text)
		require.Len(t, doc.Damage, 1, "%q", text)
		assert.Equal(t, "no-break-space", doc.Damage[0].Code)
		assert.Equal(t, 1+strings.Count(text[:at], "\n"), doc.Damage[0].Line)
		assert.Equal(t, plainlySpaced, string(doc.Bytes()))
	}
	for at, char := range plainlySpaced {
		if char != ' ' {
			continue
		}
		before, rest := plainlySpaced[:at], plainlySpaced[at:]
		requireMended(before+noBreakSpace+rest[1:], at)
		requireMended(before+strings.ReplaceAll(rest, " ", noBreakSpace), at)
		line, after, _ := strings.Cut(rest, "\n")
		requireMended(before+strings.ReplaceAll(line, " ", noBreakSpace)+"\n"+after, at)
	}
}

func TestANoBreakSpaceInsideAValueStays(t *testing.T) {
	for _, value := range []string{"a~b", "prod:~eu", `"~a"`, "'a:~b'", "a #~b", "|\n        ~~run:~this"} {
		text := strings.Replace(plainlySpaced, "helper", strings.ReplaceAll(value, "~", noBreakSpace), 1)
		doc := parse(t, text)
		assert.Empty(t, doc.Damage, value)
		assert.Equal(t, text, string(doc.Bytes()))
	}
}
