// Package kubeconfig_test runs kubeconfig-fix on files that kubeadm wrote, against TLS servers of its own.
package kubeconfig_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/report"
	"github.com/kubestead/kubestead/test/blackbox"
	fixtures "github.com/kubestead/kubestead/test/fixtures/kubeconfig"
)

const (
	plugin = "kubectl-kubeconfig-fix"
	ecdsa  = "ECDSA-P256"
)

// person is a user with kubeadm on PATH, and a home that serves as a folder of files.
type person struct {
	blackbox.User
	fixtures.Folder
}

func newPerson(t *testing.T) person {
	user := blackbox.NewUser(t, "")
	path := strings.Join([]string{filepath.Join(user.Home, "bin"), blackbox.Tool(""), os.Getenv("PATH")}, ":")
	return person{user.With("PATH="+path, "TMPDIR="+t.TempDir()), fixtures.Folder{T: t, Dir: user.Home}}
}

const config = ".kube/config"

// withConfig returns a person whose ~/.kube/config has some content.
func withConfig(t *testing.T, content string) person {
	p := newPerson(t)
	p.Write(config, content)
	return p
}

// working returns the control plane's admin.conf, pointed at its live server.
func working(c *fixtures.ControlPlane) string {
	return strings.Replace(c.Read("admin.conf"), fixtures.DeadURL, c.Own, 1)
}

func (p person) with(env ...string) person {
	p.User = p.With(env...)
	return p
}

// program puts a shell script on the person's PATH.
func (p person) program(name, script string) {
	p.Write("bin/"+name, "#!/bin/sh\n"+script+"\n")
	require.NoError(p.User.T, os.Chmod(p.Path("bin/"+name), 0o700))
}

// fix runs the plugin at its most talkative, and requires that it prints no secret.
func (p person) fix(args ...string) blackbox.Result {
	p.User.T.Helper()
	result := p.Run(plugin, append(args[:len(args):len(args)], "--debug")...)
	fixtures.RequireNoSecret(p.User.T, result.Output())
	return result
}

func (p person) changes(args ...string) bool {
	p.User.T.Helper()
	return p.fix(append(args[:len(args):len(args)], "-o", "json")...).OK().Changed()
}

// findings runs check, and returns its findings by code.
func (p person) findings(args ...string) map[string]report.Finding {
	p.User.T.Helper()
	result := p.fix(append([]string{"check", "-o", "json"}, args...)...)
	var output struct{ Findings report.Findings }
	result.JSON(&output)
	result.Exits(map[bool]int{true: 3, false: 0}[output.Findings.HasError()])
	byCode := map[string]report.Finding{}
	for _, finding := range output.Findings {
		byCode[finding.Code] = finding
	}
	return byCode
}

func TestTheBinaryLinksNoHelmCode(t *testing.T) {
	path, err := blackbox.Plugin(plugin)
	require.NoError(t, err)
	modules, err := exec.Command("go", "version", "-m", path).Output()
	require.NoError(t, err)
	require.Contains(t, string(modules), "k8s.io/client-go")
	require.NotContains(t, string(modules), "helm.sh/")
}

func TestWrongUsageExitsWith2(t *testing.T) {
	p := newPerson(t)
	for cause, args := range map[string][]string{
		"give one URL":           {"endpoint"},
		"does not begin with":    {"endpoint", "127.0.0.1:1"},
		"must begin with https":  {"endpoint", "http://127.0.0.1:1"},
		"is not a port":          {"endpoint", "https://127.0.0.1:99999"},
		"no user":                {"endpoint", "https://me:" + fixtures.Password + "@127.0.0.1:1"},
		"no path":                {"endpoint", fixtures.DeadURL + "/k8s", "--cluster-objects"},
		"not an ssh destination": {"check", "--ssh=-oProxyCommand=true"},
		"ssh destination: use":   {"renew", "--from=a;b"},
		"must not be empty":      {"endpoint", fixtures.DeadURL, "--ssh="},
		"need --all-nodes":       {"check", "-l", "a=b"},
		"with --context":         {"endpoint", fixtures.DeadURL, "--no-probe", "--cluster=other"},
		"above zero":             {"renew", "--batch-size=0"},
		"unknown command":        {"chekc"},
	} {
		p.fix(args...).Exits(2, cause)
	}
}
