package probe

import (
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These stand in for BusyBox, and send nothing: .1 works, .2 is unreachable, .3 loses large packets, .4 enforces no policy.
var standIns = map[string]string{
	"timeout":  `shift; exec "$@"`,
	"wget":     `case "$*" in *.4:8081/*) ;; *:8081/* | *.2:* | *.3:*/full4) exit 1 ;; esac`,
	"nslookup": `echo "Address: 192.0.2.10"; exit 1`,
}

func TestClientScript(t *testing.T) {
	dir := t.TempDir()
	for name, body := range standIns {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+body), 0o700))
	}
	ip := func(last string) netip.Addr { return netip.MustParseAddr("192.0.2." + last) }
	want := map[Test]bool{
		Reach(ip("1")): true, FullMTU(ip("1")): true, Denied(ip("1")): true, FullMTU(netip.MustParseAddr("2001:db8::1")): true,
		Reach(ip("2")): false, Reach(ip("3")): true, FullMTU(ip("3")): false, Denied(ip("4")): false,
		Resolve("name", ip("10")): true, Resolve("name", ip("1")): false,
	}
	command := exec.Command("sh", "-c", clientScript, RoleClient)
	var tests []Test
	for test := range want {
		tests, command.Args = append(tests, test), append(command.Args, string(test))
	}
	results := filepath.Join(dir, "results")
	command.Env = []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "RESULTS=" + results, "PATIENCE=0"}
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)

	message, err := os.ReadFile(results)
	require.NoError(t, err)
	passed, err := parseResults(string(message), tests)
	require.NoError(t, err)
	assert.Equal(t, want, passed)
}

func TestAMissingResultIsNoVerdict(t *testing.T) {
	_, err := parseResults("10 ok\n1 ok\n", []Test{"first", "second"})
	assert.ErrorContains(t, err, "no result for the test first")
}
