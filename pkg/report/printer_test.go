package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFindingsPutErrorsFirstWithTheirFix(t *testing.T) {
	var out strings.Builder
	NewPrinter(&out).Findings(Findings{
		{Severity: Warning, Message: "the pool is nearly full"},
		{Severity: Error, Object: "node-1", Message: "its pod is not ready", Fix: "first\nsecond"},
	})
	assert.Equal(t, "error   node-1: its pod is not ready\n        fix: first\n             second\nwarning the pool is nearly full\n", out.String())
}

func TestPipeGetsOnePlainLineForEachEvent(t *testing.T) {
	var out strings.Builder
	progress := Progress(NewDisplay(&out, false).Show)
	progress.Startf("node-1", "restarting")
	progress.Warnf("%s is slow", Some([]string{"a", "b", "c"}, 2))
	progress.Failf("node-1", "%s failed", Count(2, "address"))
	assert.Equal(t, "... node-1: restarting\nwarning: a, b and 1 more is slow\nfailed: node-1: 2 addresses failed\n", out.String())
}
