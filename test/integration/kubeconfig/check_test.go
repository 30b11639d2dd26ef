package kubeconfig_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	fixtures "github.com/kubestead/kubestead/test/fixtures/kubeconfig"
)

// fault is a way to spoil a working admin.conf.
type fault struct {
	code    string
	content string
	// at is text on the line that the finding must name, or "" for any line.
	at string
	// mendable says that kubectl must work after repair. Otherwise repair must leave the file alone.
	mendable bool
}

func faults(c, other *fixtures.ControlPlane, home string) map[string]fault {
	good := working(c)
	swap := func(pattern, replacement string) string {
		return regexp.MustCompile(`(?m)`+pattern).ReplaceAllString(good, replacement)
	}
	extraUser := func(body string) string { return good + "- name: extra\n  user:\n    " + body + "\n" }
	ours := good[strings.Index(good, "- name: kubernetes-admin\n"):]
	cluster, user := c.Current("admin.conf")
	_, stranger := other.Current("admin.conf")
	otherCluster, _ := other.Current("admin.conf")
	const ca, plugin = `certificate-authority-data: .*`, "exec:\n      command: /bin/false\n      env: [{name: PW, value: " + fixtures.Password + "}]\n      apiVersion: client.authentication.k8s.io/"
	c.Age(-fixtures.Day, "super-admin.conf")
	wrapped := fixtures.Base64(cluster.CertificateAuthorityData)

	return map[string]fault{
		"second document":        {"second-document", good + "---\n" + working(other), "", true},
		"cat a b":                {"concatenated", working(other) + good, "", true},
		"cat without newline":    {"joined-files", strings.TrimSpace(working(other)) + good, "", true},
		"cat of JSON":            {"joined-files", indentedJSON(good) + indentedJSON(working(other)), "", true},
		"cat with BOMs":          {"stray-bom", "\ufeff" + working(other) + "\ufeff" + good, "", true},
		"UTF-16 without BOM":     {"utf16-without-bom", utf16(unicode.LittleEndian, unicode.IgnoreBOM)(good), "", true},
		"tab indent":             {"tab-indent", swap(`^    `, "\t"), "\tcertificate-authority-data", true},
		"no-break spaces":        {"no-break-space", swap(`^    (\S+:) `, "\u00a0 \u00a0 ${1}\u00a0"), "\u00a0", true},
		"no-break space as text": {"no-break-space", extraUser("token:\u00a0" + fixtures.Token), "\u00a0", true},
		"stray tail":             {"stray-tail", good + "S0tCg==\n", "", true},
		"cut base64":             {"bad-base64", swap(`(client-key-data: .{41}).*`, "$1"), "client-key-data", false},
		"wrapped base64":         {"bad-base64", strings.Replace(good, wrapped, wrapped[:64]+"\n      "+wrapped[64:], 1), "certificate-authority-data", true},
		"key in place of path":   {"content-for-path", swap(`client-key-data`, "client-key"), "client-key:", true},
		"exact duplicate":        {"duplicate-name", good + ours, "", true},
		"differing duplicate":    {"duplicate-name", good + "- name: kubernetes-admin # again\n  user: {token: " + fixtures.Token + "}\n", "# again", false},
		"empty":                  {"empty-file", "\n", "", false},
		"no current-context":     {"no-current-context", swap(`^current-context.*\n`, ""), "", true},
		"empty current-context":  {"no-current-context", swap(`^current-context.*`, "current-context:"), "current-context", true},
		"dangling current":       {"dangling-current-context", swap(`^current-context.*`, "current-context: gone"), "current-context", true},
		"missing cluster":        {"dangling-cluster", swap(`^    cluster: .*`, "    cluster: gone"), "cluster: gone", false},
		"missing user":           {"dangling-user", swap(`^    user: .*`, "    user: gone"), "user: gone", false},
		"capital Server":         {"key-case", swap(`server:`, "Server:"), "Server:", true},
		"missing CA file":        {"named-file-missing", swap(ca, "certificate-authority: gone.crt"), "gone.crt", false},
		"tilde":                  {"named-file-missing", swap(ca, "certificate-authority: ~/ca.crt"), "~/ca.crt", true},
		"CA file and data":       {"file-and-data", swap(`^    server`, "    certificate-authority: "+home+"/ca.crt\n$0"), "/ca.crt", true},
		"CA and insecure":        {"ca-and-insecure", swap(`^    server`, "    insecure-skip-tls-verify: true\n$0"), "insecure", false},
		"no scheme":              {"server-without-scheme", swap(`https://`, ""), "server:", true},
		"wrong CA":               {"wrong-ca", swap(ca, "certificate-authority-data: "+fixtures.Base64(otherCluster.CertificateAuthorityData)), "server:", false},
		"wrong name":             {"wrong-name", swap(`127.0.0.1`, "localhost"), "server:", false},
		"down":                   {"down", c.Read("admin.conf"), "server:", false},
		"password in URL":        {"down", swap(`https://.*`, "https://me:"+fixtures.Password+"@127.0.0.1:1"), "server:", false},
		"bad credential":         {"bad-credential", swap(`client-certificate-data: .*\n.*`, "token: revoked"), "- name: kubernetes-admin", false},
		"line break in token":    {"bad-credential", swap(`client-certificate-data: .*\n.*`, "token: |\n      "+fixtures.Token), "- name: kubernetes-admin", false},
		"key mismatch":           {"key-mismatch", strings.Replace(good, fixtures.Base64(user.ClientKeyData), fixtures.Base64(stranger.ClientKeyData), 1), "client-key-data", false},
		"expired":                {"certificate-expired", strings.Replace(c.Read("super-admin.conf"), fixtures.DeadURL, c.Own, 1), "client-certificate-data", false},
		"expired token":          {"token-expired", extraUser("token: e30.eyJleHAiOjF9." + fixtures.Token), "token:", false},
		"password":               {"basic-auth", extraUser("password: " + fixtures.Password), "password:", false},
		"exec v1alpha1":          {"exec-v1alpha1", extraUser(plugin + "v1alpha1"), "v1alpha1", true},
		"exec v1":                {"exec-interactive-mode", extraUser(plugin + "v1"), "k8s.io/v1", true},
		"gcp":                    {"auth-provider-removed", extraUser("auth-provider: {name: gcp, config: {access-token: " + fixtures.Token + "}}"), "gcp", false},
		"openstack":              {"auth-provider-removed", extraUser("auth-provider: {name: openstack}"), "openstack", false},
		"dead proxy":             {"proxy-failed", swap(`^    server`, "    proxy-url: http://me:"+fixtures.Password+"@127.0.0.1:1\n$0"), "server:", false},
		"number for text":        {"wrong-type", extraUser("token: 12345"), "12345", false},
		"secret taken for alias": {"syntax", extraUser("token: *" + fixtures.Token), "", false},
		"Latin-1":                {"syntax", good + "# Z\xfcrich\n", "rich", false},
		"another kind":           {"not-a-kubeconfig", swap(`kind: Config`, "kind: Pod"), "kind:", false},
	}
}

func TestCheckExplainsEachFaultAndRepairMendsThoseWithOneAnswer(t *testing.T) {
	c, other, shared := fixtures.NewControlPlane(t, ecdsa), fixtures.NewControlPlane(t, ecdsa), newPerson(t)
	shared.Write("ca.crt", c.Read("pki/ca.crt"))
	for name, fault := range faults(c, other, shared.Home) {
		t.Run(name, func(t *testing.T) {
			p := withConfig(t, fault.content)
			p.Write("ca.crt", c.Read("pki/ca.crt"))
			found := p.findings()
			require.Contains(t, found, fault.code)
			line := `\d+`
			if fault.at != "" {
				line = fmt.Sprint(1 + strings.Count(fault.content[:strings.Index(fault.content, fault.at)], "\n"))
			}
			assert.Regexp(t, `/\.kube/config:`+line+`$`, found[fault.code].Object)
			require.Equal(t, fault.content, p.Read(config))

			p.fix("repair").OK()
			if !fault.mendable {
				require.Equal(t, fault.content, p.Read(config))
				return
			}
			assert.Empty(t, p.findings())
			p.Run("kubectl", "version").OK("Server Version")
			assert.False(t, p.changes("repair"))
			p.fix("undo").OK()
			require.Equal(t, fault.content, p.Read(config))
		})
	}
}

// servers returns the server that kubectl would use for each context.
func servers(p person) map[string]string {
	byContext := map[string]string{}
	for name := range strings.FieldsSeq(p.Run("kubectl", "config", "get-contexts", "-o", "name").OK().Stdout) {
		p.Run("kubectl", "version", "--context", name).OK("Server Version")
		byContext[name] = p.Run("kubectl", "config", "view", "--minify", "--context", name, "-o", "jsonpath={.clusters[0].cluster.server}").OK().Stdout
	}
	return byContext
}

func TestRepairKeepsBothOfTwoStockAdminConfs(t *testing.T) {
	first, second := fixtures.NewControlPlane(t, ecdsa), fixtures.NewControlPlane(t, ecdsa)
	const name = "kubernetes-admin@kubernetes"

	joined := withConfig(t, "# first\n"+working(first)+"# second\n"+working(second))
	joined.fix("repair").OK()
	assert.Equal(t, map[string]string{name: second.Own, name + "-2": first.Own}, servers(joined))
	assert.Equal(t, second.Own, joined.Server(config))
	assert.Contains(t, joined.Read(config), "# first")
	assert.Contains(t, joined.Read(config), "# second")

	listed := newPerson(t).with("KUBECONFIG=a:b:copy")
	listed.Write("a", working(first))
	listed.Write("b", working(second))
	listed.Write("copy", working(first))
	listed.fix("check").Exits(3, `/b:6: cluster "kubernetes" is shadowed by a different one at `+listed.Path("a")+":6")
	listed.fix("repair").OK()
	assert.Equal(t, map[string]string{name: first.Own, name + "-2": second.Own}, servers(listed))
	assert.Equal(t, working(first), listed.Read("a"))
	assert.Equal(t, working(first), listed.Read("copy"))
	assert.Empty(t, listed.findings())
}

func TestAMendThatCannotBeMadeDoesNotHoldBackTheOthers(t *testing.T) {
	text := func(mended bool) string {
		text := "current-context: c\ncontexts:\n- {name: c, context: {cluster: c0}}\nclusters:\n"
		for i := range 2000 {
			server := map[bool]string{true: "https://"}[mended] + "a.invalid"
			text += fmt.Sprintf("- name: c%d\n  cluster:\n    server: %s\n", i, server)
			if i%1000 == 0 {
				// Only a key that begins its line can be removed.
				text += fmt.Sprintf("- name: both%d\n  cluster:\n    ? certificate-authority\n    : gone\n    certificate-authority-data: eA==\n    server: https://a.invalid\n", i)
			}
		}
		return text
	}
	p := withConfig(t, text(false))
	p.fix("repair", "--offline", "--timeout=10s").OK("Edit the file by hand to remove the path")
	require.Equal(t, text(true), p.Read(config))
}

func TestOneUnloadableFileDoesNotHideTheOthers(t *testing.T) {
	c, p := fixtures.NewControlPlane(t, ecdsa), newPerson(t).with("KUBECONFIG=broken:gone:good")
	p.Write("broken", "users:\n- name: a\n  user: {token: '"+fixtures.Token+"\n")
	p.Write("good", working(c))
	p.fix().Exits(3, "/broken:", "/gone: the file does not exist", "kubernetes-admin  364        ok")
}

func TestRepairMendsWhatLiesAroundTheFile(t *testing.T) {
	c, p := fixtures.NewControlPlane(t, ecdsa), newPerson(t).with("KUBECONFIG=link")
	p.Write("real/ca.crt", c.Read("pki/ca.crt"))
	p.Write("real/config", regexp.MustCompile(`certificate-authority-data: .*`).ReplaceAllString(working(c), "certificate-authority: ca.crt"))
	require.NoError(t, os.Chmod(p.Path("real/config"), 0o666))
	require.NoError(t, os.Symlink("real/config", p.Path("link")))
	p.Write("link.lock", "")
	p.fix("endpoint", fixtures.DeadURL, "--no-probe").Exits(1, "link.lock exists")
	assert.NotContains(t, p.findings(), "stale-lock")
	require.NoError(t, os.Chtimes(p.Path("link.lock"), time.Time{}, time.Now().Add(-time.Hour)))

	p.fix("check").Exits(3, "beside the symlink", "its mode is 0666", "link.lock: a program that died")
	p.fix("repair").OK()
	assert.Empty(t, p.findings())
	fixtures.RequireSecretsPrivate(t, p.Home)
	p.Run("kubectl", "config", "set-context", "--current", "--namespace=x").OK()
}

func TestAnExecPluginRunsOnlyWhenAsked(t *testing.T) {
	c, p := fixtures.NewControlPlane(t, ecdsa), newPerson(t)
	p.program("helper", `touch `+p.Path("ran")+`; echo '{"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": {"token": "`+fixtures.Token+`"}}'`)
	good := working(c)
	p.Write(config, good[:strings.Index(good, "client-certificate-data")]+"exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: ../bin/helper}\n")
	p.fix("check").OK("(exec plugin)  -          reachable")
	p.fix("endpoint", c.Serve(fixtures.Answers{})).OK("the credential was not tried")
	p.fix("repair").OK()
	require.NoFileExists(t, p.Path("ran"))

	p.fix("check", "--exec").OK("(exec plugin)  -          ok")
	p.program("helper", "echo "+fixtures.Token)
	assert.Contains(t, p.findings("--exec"), "plugin-failed")
}

func TestContextsAreProbedTogetherAndNoneIsDropped(t *testing.T) {
	c := fixtures.NewControlPlane(t, ecdsa)
	content := c.Contexts(c.Own, fixtures.DeadURL, fixtures.Hanging(t), fixtures.Hanging(t))
	p := withConfig(t, content)
	p.fix("check", "--request-timeout=2s").OK("gave no answer within 2s", "connection refused")
	p.fix("check", "--context=context-1").Exits(3, "connection refused")
	p.fix("check", "--offline").OK("No problems found")
	assert.False(t, p.changes("repair", "--request-timeout=100ms"))
	assert.Equal(t, content, p.Read(config))

	// Each answer waits until all have been asked for.
	const count = 30
	var arrived sync.WaitGroup
	arrived.Add(count)
	gate := c.Serve(fixtures.Answers{Before: func() { arrived.Done(); arrived.Wait() }})
	p.Write(config, c.Contexts(slices.Repeat([]string{gate}, count)...))
	p.fix("check", "--request-timeout=1m").OK("No problems found")
}

// The server's name is never looked up: the request ends at the dead proxy.
func TestAProxyFromTheEnvironmentIsNamed(t *testing.T) {
	c := fixtures.NewControlPlane(t, ecdsa)
	p := withConfig(t, c.Contexts("https://api.invalid:6443")).with("HTTPS_PROXY=http://me:" + fixtures.Password + "@127.0.0.1:1")
	p.fix("check").Exits(3, "through the proxy http://127.0.0.1:1", "NO_PROXY")
}
