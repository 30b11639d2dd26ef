package kubeconfig_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	fixtures "github.com/kubestead/kubestead/test/fixtures/kubeconfig"
)

func utf16(order unicode.Endianness, mark unicode.BOMPolicy) func(string) string {
	return func(text string) string {
		encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
		return encoded
	}
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func compactJSON(text string) string {
	data, _ := yaml.YAMLToJSON([]byte(text))
	return string(data)
}

func indentedJSON(text string) string {
	var indented bytes.Buffer
	_ = json.Indent(&indented, []byte(compactJSON(text)), "", "\t")
	return indented.String() + "\n"
}

// forms are the ways in which people save a kubeconfig that kubectl reads.
var forms = map[string]func(string) string{
	"clean":        func(text string) string { return text },
	"BOM":          func(text string) string { return "\ufeff" + text },
	"CRLF":         crlf,
	"UTF-16LE":     func(text string) string { return utf16(unicode.LittleEndian, unicode.UseBOM)(crlf(text)) },
	"UTF-16BE":     utf16(unicode.BigEndian, unicode.UseBOM),
	"JSON":         indentedJSON,
	"compact JSON": compactJSON,
	"UTF-16 JSON":  func(text string) string { return utf16(unicode.LittleEndian, unicode.UseBOM)(indentedJSON(text)) },
	"comments":     func(text string) string { return "# Zürich, was server: old\n---\n" + text + "# end" },
}

func TestEveryFormGivesTheSameResultAndIsKept(t *testing.T) {
	c := fixtures.NewControlPlane(t, ecdsa)
	stale, good := c.Read("admin.conf"), working(c)
	want := withConfig(t, good).fix().OK("No problems found").Stdout
	for name, form := range forms {
		t.Run(name, func(t *testing.T) {
			p := withConfig(t, form(stale))
			p.fix("endpoint", c.Own).OK("Context \"kubernetes-admin@kubernetes\", server "+fixtures.DeadURL, "Done.")
			require.Equal(t, form(good), p.Read(config))
			assert.Equal(t, want, p.fix("check").OK().Stdout)
			assert.False(t, p.changes("repair"))
			p.fix("undo").OK()
			require.Equal(t, form(stale), p.Read(config))

			p.Write(config, form(strings.Replace(good, "server: https://", "Server: ", 1)))
			p.fix("repair").OK()
			repaired := p.Read(config)
			assert.Equal(t, form(good)[:2], repaired[:2])
			assert.Equal(t, strings.Count(form(good), "\r"), strings.Count(repaired, "\r"))
			p.Run("kubectl", "version").OK("v1.34.3")
		})
	}
}

func TestASymlinkedFileKeepsItsLinkModeAndOwner(t *testing.T) {
	c, p := fixtures.NewControlPlane(t, ecdsa), newPerson(t)
	p.Write("dotfiles/kube", c.Read("admin.conf"))
	require.NoError(t, os.Chmod(p.Path("dotfiles/kube"), 0o400))
	if os.Getuid() == 0 {
		require.NoError(t, os.Chown(p.Path("dotfiles/kube"), 1234, 5678))
	}
	require.NoError(t, os.Symlink("dotfiles/kube", p.Path("link")))
	state := func() string {
		return p.Run("/usr/bin/stat", "--format=%N %a %u %g", "link", "dotfiles/kube").OK().Stdout
	}
	before := state()

	p.fix("endpoint", c.Own, "--kubeconfig=link").OK()
	assert.Equal(t, working(c), p.Read("dotfiles/kube"))
	assert.Equal(t, before, state())
	p.fix("undo", "--kubeconfig=dotfiles/kube").OK()
	assert.Equal(t, c.Read("admin.conf"), p.Read("link"))
	assert.Equal(t, before, state())
}

func TestANodesFileWithTwoNamesIsChangedOnce(t *testing.T) {
	c, p := fixtures.NewControlPlane(t, ecdsa), newPerson(t)
	require.NoError(t, os.Remove(c.Path("super-admin.conf")))
	require.NoError(t, os.Symlink("admin.conf", c.Path("super-admin.conf")))
	p.fix("endpoint", c.Own, "--kube-dir", c.Dir).OK()
	c.Age(-fixtures.Day, "admin.conf")
	expired := c.Read("admin.conf")

	p.fix("renew", "--kube-dir", c.Dir).OK()
	p.fix("check", "--kube-dir", c.Dir).OK("No problems found")
	p.fix("undo", "--kube-dir", c.Dir).OK()
	assert.Equal(t, expired, c.Read("super-admin.conf"))
}

func TestAHugeFileIsRefused(t *testing.T) {
	p := withConfig(t, "")
	require.NoError(t, os.Truncate(p.Path(config), 1<<32))
	p.fix("check").Exits(3, "larger than the limit of 16 MiB")
	p.fix("endpoint", fixtures.DeadURL).Exits(1, "larger than the limit of 16 MiB")
}
