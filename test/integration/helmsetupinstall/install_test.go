// Package helmsetupinstall tests `kubectl helm-setup install` against a loopback mirror. It needs no cluster.
package helmsetupinstall

import (
	"encoding/pem"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/fixtures/helmmirror"
)

const plugin = "kubectl-helm-setup"

// laptop is a user whose default mirror is the test's, and whose PATH holds only the default folder.
type laptop struct {
	blackbox.User
	mirror    *helmmirror.Mirror
	dir, helm string
}

func newLaptop(t *testing.T) laptop {
	user, mirror := blackbox.NewUser(t, ""), helmmirror.New(t)
	dir := filepath.Join(user.Home, ".local", "bin")
	return laptop{User: user.With("KUBESTEAD_HELM_MIRROR="+mirror.URL, "PATH="+dir), mirror: mirror, dir: dir, helm: filepath.Join(dir, "helm")}
}

func (l laptop) install(args ...string) blackbox.Result {
	l.T.Helper()
	return l.Run(plugin, append([]string{"install"}, args...)...)
}

// script stands in for Helm where only its version matters.
func script(version string) string { return "#!/bin/sh\necho '" + version + "+g0000000'\n" }

func scripted(t *testing.T, version string, more ...helmmirror.Entry) []byte {
	return helmmirror.TarGz(t, append([]helmmirror.Entry{{Name: helmmirror.Platform + "/helm", Content: []byte(script(version))}}, more...)...)
}

func (l laptop) writeProgram(path, content string) {
	require.NoError(l.T, os.Chmod(l.WriteFile(path, content), 0o755))
}

// requireOnly requires that the folder holds this helm and nothing else.
func (l laptop) requireOnly(content string) {
	l.T.Helper()
	entries, err := os.ReadDir(l.dir)
	require.NoError(l.T, err)
	require.Len(l.T, entries, 1)
	require.Equal(l.T, content, blackbox.ReadFile(l.T, l.helm))
}

func TestInstallsAndRunsRealHelm(t *testing.T) {
	l := newLaptop(t)
	for _, version := range []string{helmmirror.Helm3, helmmirror.Helm4} {
		l.mirror.Release(version, helmmirror.Real(t, version))
	}
	for _, step := range []struct{ ask, version, prints string }{{"3", helmmirror.Helm3, "v3.15"}, {"4", helmmirror.Helm4, "v4.2.0"}} {
		result := l.install("--version", step.ask).OK("Installed Helm " + step.version + " at " + l.helm)
		require.NotContains(t, result.Output(), "warning")
		l.Run(l.helm, "version", "--short").OK(step.prints)
		installed, err := os.Stat(l.helm)
		require.NoError(t, err)
		require.Equal(t, fs.FileMode(0o755), installed.Mode())

		l.mirror.Requested()
		require.False(t, l.install("--version", step.version, "-o", "json").OK().Changed())
		require.Empty(t, l.mirror.Requested(), "the right version needs no request")
		l.install().OK("Helm " + step.version + " is already at")
		require.Equal(t, []string{"helm" + step.ask + "-latest-version"}, l.mirror.Requested(), "without --version the installed line is kept")
		after, err := os.Stat(l.helm)
		require.NoError(t, err)
		require.True(t, os.SameFile(installed, after))
	}
}

func TestComparesVersions(t *testing.T) {
	for name, test := range map[string]struct {
		installed string
		args      []string
		want      string
	}{
		"nothing installed":             {"", nil, "v4.1.0"},
		"an older patch":                {script("v3.19.0"), nil, "v3.19.2"},
		"a build without a patch":       {script("v3.19"), []string{"--version", "3.19.2"}, "v3.19.2"},
		"a release candidate":           {script("v4.1.0-rc.1"), nil, "v4.1.0"},
		"newer than the mirror":         {script("v3.20.0"), nil, "v3.20.0"},
		"newer, and without a patch":    {script("v3.20"), nil, "v3.20"},
		"a pinned downgrade":            {script("v3.20.0"), []string{"--version", "v3.19.2"}, "v3.19.2"},
		"Helm 2":                        {script("Client: v2.17.0"), nil, "v4.1.0"},
		"a file that is not executable": {"junk", nil, "v4.1.0"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLaptop(t)
			l.mirror.Release("v3.19.2", scripted(t, "v3.19.2"))
			l.mirror.Release("v4.1.0", scripted(t, "v4.1.0"))
			if test.installed != "" {
				l.writeProgram(".local/bin/helm", test.installed)
			}
			l.install(test.args...).OK(test.want)
			l.requireOnly(script(test.want))
		})
	}
}

func TestDryRunDownloadsAndWritesNothing(t *testing.T) {
	l := newLaptop(t)
	l.mirror.Release("v4.1.0", scripted(t, "v4.1.0"))
	l.install("--dry-run").OK("Would install Helm v4.1.0 from " + l.mirror.URL)
	require.Equal(t, []string{"helm4-latest-version"}, l.mirror.Requested())

	archive := scripted(t, "v4.1.0")
	require.True(t, l.install("--dry-run", "-o", "json", "--archive", l.WriteFile("a.tgz", string(archive)), "--sha256", helmmirror.Sum(archive)).OK().Changed())
	require.NoDirExists(t, l.dir)
}

func TestSaysWhenHelmIsNotFoundFirst(t *testing.T) {
	l := newLaptop(t)
	l.mirror.Release("v4.1.0", scripted(t, "v4.1.0"))
	other := filepath.Join(l.Home, "other")
	l.writeProgram("other/helm", script("v3.1.0"))

	l.With("PATH="+other).Run(plugin, "install").OK(l.dir+": is not on PATH", "export PATH="+l.dir, "still runs "+other+"/helm")
	l.With("PATH="+other+":"+l.dir).Run(plugin, "install").OK(other + "/helm: comes first on PATH, so it shadows " + l.helm)
	require.NotContains(t, l.With("PATH="+l.dir+"/:"+other).Run(plugin, "install").OK().Output(), "warning")
}

func TestReplacesALinkAndNotItsTarget(t *testing.T) {
	l := newLaptop(t)
	l.mirror.Release("v4.1.0", scripted(t, "v4.1.0"))
	l.writeProgram("packaged/helm", script("v4.0.0"))
	packaged := filepath.Join(l.Home, "packaged", "helm")
	require.NoError(t, os.MkdirAll(l.dir, 0o755))
	require.NoError(t, os.Symlink(packaged, l.helm))
	l.install().OK("replacing v4.0.0")
	l.Run(packaged).OK("v4.0.0")
}

func TestInstallsAWindowsZip(t *testing.T) {
	l := newLaptop(t)
	l.mirror.Publish("helm-v4.1.0-windows-arm64.zip", helmmirror.Zip(t, helmmirror.Entry{Name: "windows-arm64/helm.exe", Content: []byte("MZ")}))
	args := []string{"--version", "v4.1.0", "--os", "windows", "--arch", "arm64"}
	l.install(args...).Exits(2, "--dir")

	args = append(args, "--dir=~/usb", "-o", "json")
	require.True(t, l.install(args...).OK().Changed())
	require.Equal(t, "MZ", blackbox.ReadFile(t, filepath.Join(l.Home, "usb", "helm.exe")))
	l.mirror.Requested()
	require.False(t, l.install(args...).OK().Changed())
	require.Empty(t, l.mirror.Requested())
}

func TestInstallsALocalArchive(t *testing.T) {
	archive := scripted(t, "v4.1.0")
	sum := helmmirror.Sum(archive)
	powershell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ToUpper(sum) + "\r\n")
	require.NoError(t, err)
	for name, sidecar := range map[string][2]string{
		"sha256sum":             {".sha256sum", sum + "  helm.tgz\n"},
		"bare hash":             {".sha256", sum},
		"PowerShell":            {".sha256", powershell},
		"BSD":                   {".sha256sum", "SHA256 (helm.tgz) = " + sum + "\n"},
		"a list":                {".sha256sum", helmmirror.Sum(nil) + "  old-helm.tgz\r\n" + sum + " *./helm.tgz\r\n"},
		"CR, and Windows paths": {".sha256sum", helmmirror.Sum(nil) + "  C:\\old-helm.tgz\r" + sum + "  C:\\helm.tgz\r"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLaptop(t)
			path := l.WriteFile("helm.tgz", string(archive))
			l.install("--archive", path).Exits(1, "cannot be verified: pass --sha256")
			l.WriteFile("helm.tgz"+sidecar[0], sidecar[1])
			l.install("--archive", path).OK("Installed Helm v4.1.0")
			l.install("--archive", path).OK("nothing to change")
			l.requireOnly(script("v4.1.0"))
			require.Empty(t, l.mirror.Requested())
		})
	}
}

func TestPinnedChecksumNeedsNoChecksumFile(t *testing.T) {
	l := newLaptop(t)
	archive := scripted(t, "v4.1.0")
	l.mirror.Handle(helmmirror.Name("v4.1.0"), func(response http.ResponseWriter, _ *http.Request) {
		response.Header().Set("Content-Encoding", "gzip") // As some servers do for every .gz file.
		_, _ = response.Write(archive)
	})
	l.install("--version", "4.1.0", "--mirror", l.mirror.URL+"/helm/", "--sha256", "sha256:"+strings.ToUpper(helmmirror.Sum(archive))).OK()
	l.requireOnly(script("v4.1.0"))
}

func TestDownloadsThroughAProxy(t *testing.T) {
	l := newLaptop(t)
	l.mirror.Release("v4.1.0", scripted(t, "v4.1.0"))
	l.With("HTTP_PROXY="+l.mirror.URL).Run(plugin, "install", "--mirror", "http://mirror.invalid").OK("Installed Helm v4.1.0", "plain http")
}

func TestMirrorWithPasswordAndOwnAuthority(t *testing.T) {
	const password = "planted-password-77"
	l := newLaptop(t)
	l.mirror.Release("v4.1.0", scripted(t, "v4.1.0"))
	server := httptest.NewTLSServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		switch _, given, _ := request.BasicAuth(); {
		case given != password:
			response.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(request.URL.Path, "v4.0.0"):
			http.Redirect(response, request, l.mirror.URL, http.StatusFound)
		default:
			l.mirror.ServeHTTP(response, request)
		}
	}))
	defer server.Close()
	l.User = l.With("KUBESTEAD_HELM_MIRROR=" + strings.Replace(server.URL, "//", "//ci:"+password+"@", 1))
	untrusted := l.install().Exits(1, "certificate")
	l.User = l.With("SSL_CERT_FILE=" + l.WriteFile("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))))
	l.install("--mirror", server.URL).Exits(1, "401 Unauthorized")
	for _, result := range []blackbox.Result{
		untrusted,
		l.install("--debug", "-o", "json").OK(),
		l.install("--version", "v4.0.1").Exits(1, "404"),
		l.install("--version", "v4.0.0").Exits(1, "redirects from https to plain http"),
		l.With("KUBESTEAD_HELM_MIRROR=https://ci:"+password+"%zz@127.0.0.1").Run(plugin, "install").Exits(2, "http or https URL"),
	} {
		require.NotContains(t, result.Output(), password)
	}
}

func TestRefusesWrongUsage(t *testing.T) {
	l := newLaptop(t)
	l.install("--version", "3.19").Exits(2, "not a Helm version")
	l.install("--version", "../v4.0.0").Exits(2, "not a Helm version")
	l.install("--version", "v2.17.0").Exits(2, "needs Tiller")
	l.install("--sha256", "abc").Exits(2, "64 hex digits")
	l.install("--sha256", "").Exits(2, "--sha256 is empty")
	l.install("--archive", "").Exits(2, "--archive is empty")
	l.install("--mirror", "/srv/helm").Exits(2, "use --archive")
	l.install("--os", "../x", "--dir", "x").Exits(2, "--os and --arch")
	require.Empty(t, l.mirror.Requested())
}
