package blackbox

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Result is what a program printed, and its exit status: -1 if a signal ended it.
type Result struct {
	Stdout, Stderr string
	Code           int

	t       testing.TB
	command string
}

func (r Result) String() string {
	return fmt.Sprintf("%s\nexit status %d\n--- stdout\n%s--- stderr\n%s", r.command, r.Code, r.Stdout, r.Stderr)
}

// Output is standard output followed by standard error.
func (r Result) Output() string { return r.Stdout + r.Stderr }

// Exits requires an exit status, and that the output holds each of the texts.
func (r Result) Exits(code int, texts ...string) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("want exit status %d from %s", code, r)
	}
	for _, text := range texts {
		if !strings.Contains(r.Output(), text) {
			r.t.Fatalf("want %q in the output of %s", text, r)
		}
	}
	return r
}

// OK is Exits with status 0.
func (r Result) OK(texts ...string) Result {
	r.t.Helper()
	return r.Exits(0, texts...)
}

// JSON decodes standard output into a value.
func (r Result) JSON(into any) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.Stdout), into), r.String())
}

// Changed returns the top-level "changed" of a command that ran with -o json.
func (r Result) Changed() bool {
	r.t.Helper()
	var result struct{ Changed *bool }
	r.JSON(&result)
	require.NotNil(r.t, result.Changed, "no \"changed\" in the output of %s", r)
	return *result.Changed
}
