package ceph

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const (
	fsid        = "0b7e6f0a-5c1d-4a52-9d3e-7f1c2a9b8e44"
	minimalConf = "# minimal ceph.conf for " + fsid + "\n[global]\n\tfsid = " + fsid +
		"\n\tmon_host = [v2:10.0.0.1:3300/0,v1:10.0.0.1:6789/0] [v2:10.0.0.2:3300/0,v1:10.0.0.2:6789/0]\n"
)

var monitorSpellings = map[string]string{
	"10.0.0.1":                                "10.0.0.1:6789",
	"10.0.0.1, 10.0.0.2;10.0.0.3 10.0.0.1":    "10.0.0.1:6789 10.0.0.2:6789 10.0.0.3:6789",
	"10.0.0.1:6789/0":                         "10.0.0.1:6789",
	"10.0.0.1:3300":                           "10.0.0.1:3300",
	"10.0.0.1:3300,10.0.0.1:6789":             "10.0.0.1:6789",
	"v2:10.0.0.1":                             "10.0.0.1:3300",
	"[v2:10.0.0.1:3300/0]":                    "10.0.0.1:3300",
	"[v1:10.0.0.1:6790,v2:10.0.0.1:3301]":     "10.0.0.1:6790",
	"[ v2:10.0.0.1:3300 , v1:10.0.0.1 ]":      "10.0.0.1:6789",
	"[v2:a:3300,v1:a:6789],[v2:b,v1:b]":       "a:6789 b:6789",
	"any:10.0.0.1:6789/0":                     "10.0.0.1:6789",
	"Mon1.Example.com":                        "mon1.example.com:6789",
	`["10.0.0.1:6789", "10.0.0.2:6789"]`:      "10.0.0.1:6789 10.0.0.2:6789",
	"fd00::1":                                 "[fd00::1]:6789",
	"[FD00:0::1],[fd00::2]:6790":              "[fd00::1]:6789 [fd00::2]:6790",
	"v2:[fd00::1]":                            "[fd00::1]:3300",
	"[v2:[fd00::1]:3300/0,v1:[fd00::1]:6789]": "[fd00::1]:6789",
	"[v2:[fd00::1],v1:[fd00::1]]":             "[fd00::1]:6789",
}

func TestParseMonitors(t *testing.T) {
	for list, want := range monitorSpellings {
		monitors, err := ParseMonitors(list)
		require.NoError(t, err, list)
		assert.Equal(t, strings.Fields(want), monitors, list)
	}
	for list, cause := range map[string]string{
		" , ":                       "empty",
		"[v2:10.0.0.1:3300/0,v1:10": "cut short",
		"10.0.0":                    "not a monitor's address",
		"10.0.0.1,v1":               "not a monitor's address",
		"10.0.0.256":                "not a monitor's address",
		"http://mon:6789":           "not a monitor's address",
		"mon:99999":                 "no valid port",
		strings.Repeat("a ", 65):    "limit of 64",
		goodKey:                     `"(hidden)" is not`,
	} {
		_, err := ParseMonitors(list)
		assert.ErrorContains(t, err, cause, list)
	}
}

func TestShareMonitor(t *testing.T) {
	assert.True(t, ShareMonitor([]string{"a:6789", "b:6789"}, []string{"b:3300"}))
	assert.False(t, ShareMonitor([]string{"a:6789"}, []string{"a:6790", "b:6789"}))
}

func TestConfAsPeopleSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(minimalConf)
	require.NoError(t, err)
	head := "[global]\nfsid=" + fsid + "\n"
	for name, text := range map[string]string{
		"generated":     minimalConf,
		"CRLF":          strings.ReplaceAll(minimalConf, "\n", "\r\n"),
		"CR":            strings.ReplaceAll(minimalConf, "\n", "\r"),
		"BOM":           "\ufeff" + minimalConf,
		"UTF-16":        utf16,
		"prompt":        "[root@mon1 ~]# ceph config generate-minimal-conf\nInferring fsid " + fsid + "\n" + minimalConf + "[root@mon1 ~]#",
		"spaces":        head + "mon host = 10.0.0.1,10.0.0.2 # both",
		"dash":          head + "mon-host=10.0.0.1 10.0.0.2 ; both",
		"capitals":      strings.ToUpper(head) + "Mon  Host = 10.0.0.1 10.0.0.2",
		"quoted":        head + `mon_host = "10.0.0.1;10.0.0.2"`,
		"continued":     head + "mon_host = 10.0.0.1, \\\n   10.0.0.2\n",
		"no section":    "fsid = " + fsid + "\nmon_host = 10.0.0.1 10.0.0.2",
		"commented out": head + "#mon_host = 10.9.9.9\nmon_host = 10.0.0.1 10.0.0.2\n[osd]\nmon_host = 10.9.9.9",
		"client wins":   "[client]\nmon_host = 10.0.0.1 10.0.0.2\n" + head + "mon_host = 10.9.9.9",
		"per daemon":    head + "[mon.a]\nmon addr = 10.0.0.1:6789\n[mon.b]\nmon addr = 10.0.0.2:6789",
	} {
		conf, err := ReadConf(saved(t, text))
		require.NoError(t, err, name)
		assert.Equal(t, Conf{FSID: fsid, Monitors: []string{"10.0.0.1:6789", "10.0.0.2:6789"}}, conf, name)
	}
}

func TestConfRefusals(t *testing.T) {
	for text, cause := range map[string]string{
		goodKeyring:                           "no mon_host",
		"[global\nmon_host = a":               "not closed",
		minimalConf + "[global]\nfsid = else": "two different fsids",
		strings.Repeat("#", FileLimit+1):      "larger than the limit of 1 MiB",
	} {
		_, err := ReadConf(saved(t, text))
		assert.ErrorContains(t, err, cause)
	}
}

func FuzzParseConf(f *testing.F) {
	f.Add(minimalConf)
	for list := range monitorSpellings {
		f.Add("mon host = " + list)
	}
	f.Fuzz(func(t *testing.T, text string) {
		conf, err := ParseConf(text)
		if err != nil {
			return
		}
		require.NotEmpty(t, conf.Monitors)
		for _, monitor := range conf.Monitors {
			again, err := ParseMonitors(monitor)
			require.NoError(t, err)
			require.Equal(t, []string{monitor}, again, "a stored monitor must read back as itself")
		}
	})
}

func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
