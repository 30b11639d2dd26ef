package client

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/fixtures/helmmirror"
)

func TestVersionAndItsKubernetes(t *testing.T) {
	for output, want := range map[string]struct {
		version string
		newest  uint64
	}{
		"Client: v2.17.0+ga690bad\n":        {"v2.17.0", 0},
		"v3.0.3+gac925eb\n":                 {"v3.0.3", 16},
		"v3.2.4+g0ad800e\n":                 {"v3.2.4", 18},
		"v3.3.4+ga61ce56\n":                 {"v3.3.4", 18},
		"v3.15+unreleased+g42423b2\n":       {"v3.15", 30},
		"a shim's notice\nv3.22.2+g1\r\n":   {"v3.22.2", 37},
		"v4.0.0-rc.1+g1\n":                  {"v4.0.0-rc.1", 34},
		"v4.2.0+conda-forge+g3e5ed4b\n":     {"v4.2.0", 36},
		"v5.0.0+g0000000 (not yet known)\n": {"v5.0.0", 0},
	} {
		version, err := parseVersion(output)
		require.NoError(t, err)
		_, newest := version.Kubernetes()
		require.Equal(t, want.version, version.String())
		require.Equal(t, want.newest, newest, output)
	}
}

func TestReleaseForSuitsTheCluster(t *testing.T) {
	for kubernetes := uint64(16); kubernetes < 45; kubernetes++ {
		for _, major := range []uint64{3, 4} {
			version, err := parseVersion(ReleaseFor(major, kubernetes))
			require.NoError(t, err)
			oldest, newest := version.Kubernetes()
			require.True(t, oldest <= kubernetes && kubernetes <= newest, "%s for 1.%d", version, kubernetes)
		}
	}
	require.Equal(t, "v4.0.0", ReleaseFor(4, 31), "Helm 4 is not sent back to Helm 3 while one of its own suits")
}

func FuzzVersions(f *testing.F) {
	for _, seed := range []string{"v3.19.0", " V4 \n", "3.15+unreleased", "Client: v2.17.0", "4.0.0-rc.1", "4.0.0-../x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if request, err := ParseRequest(text); err == nil && request.Exact != nil {
			require.Regexp(t, `^[\w.-]+$`, ThisPlatform().archive(request.Exact), "a version must stay one file name")
		}
		if version, err := parseVersion(text); err == nil {
			require.True(t, version.mayBe(version.release))
		}
	})
}

func FuzzFindSum(f *testing.F) {
	sum := strings.Repeat("Ab", 32)
	f.Add(sum + "  helm.zip\n")
	f.Add(sum + " other\r\nSHA256 (helm.zip) = " + sum)
	f.Fuzz(func(t *testing.T, text string) {
		if found, err := findSum(text, "helm.zip"); err == nil {
			require.Regexp(t, `^[0-9a-f]{64}$`, found)
			require.Contains(t, strings.ToLower(text), found)
		}
	})
}

func FuzzExtract(f *testing.F) {
	program := helmmirror.Entry{Name: "linux-amd64/helm", Content: []byte("helm")}
	f.Add(helmmirror.TarGz(f, program))
	f.Add(helmmirror.Zip(f, program, helmmirror.Entry{Name: "../x"}))
	f.Fuzz(func(t *testing.T, archive []byte) {
		var out bytes.Buffer
		if extract(archive, Platform{"linux", "amd64"}, &out) == nil {
			require.NotZero(t, out.Len())
		}
	})
}
