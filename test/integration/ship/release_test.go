package ship

import (
	"crypto/rand"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/blackbox"
)

const module = "github.com/kubestead/kubestead"

// release is a fresh clone of the working tree, without tags, and what `make dist` has built in it.
type release struct {
	// origin is the repository that clone came from.
	origin, clone string
	// url serves the clone's dist folder.
	url string
}

// untagged is the version of a history of one commit.
const untagged = "v0.0.0-dev.1"

func newRelease(t *testing.T) *release {
	dir := t.TempDir()
	r := &release{origin: filepath.Join(dir, "origin.git"), clone: filepath.Join(dir, "clone")}
	git(t, dir, "init", "--bare", "--initial-branch=main", r.origin)
	tree := []string{"--git-dir", r.origin, "--work-tree", "."}
	git(t, blackbox.Root(), append(tree, "add", "--all")...)
	git(t, blackbox.Root(), append(tree, "commit", "--message", "The working tree")...)
	git(t, dir, "clone", r.origin, r.clone)

	files := http.FileServer(http.Dir(r.dist("")))
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		response.Header().Set("Content-Type", "application/gzip") // Helm 3 takes any other type for a repository.
		files.ServeHTTP(response, request)
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	build(t, r.clone, nil, "go", "list", "-deps", "./plugins/...", "./hack/dist") // Fetches any module that is missing.
	build(t, r.clone, []string{"GOPROXY=off"}, "make", "dist", "RELEASE_URL="+r.url)
	return r
}

func (r *release) dist(name string) string { return filepath.Join(r.clone, "dist", name) }

func archiveOf(plugin string) string {
	return fmt.Sprintf("%s-%s-%s-%s.tar.gz", plugin, untagged[1:], runtime.GOOS, runtime.GOARCH)
}

// build runs a developer's tool with their Go settings and caches, but without their git settings or a parent make's.
func build(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	inherited := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return strings.HasPrefix(name, "GIT_") || slices.Contains([]string{"MAKEFLAGS", "MAKELEVEL", "VERSION", "DIST"}, name)
	})
	command.Dir, command.Env = dir, slices.Concat(inherited, []string{"CGO_ENABLED=0", "GIT_CONFIG_GLOBAL=" + os.DevNull}, env)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s\n%s", command, output)
	return string(output)
}

func git(t *testing.T, dir string, args ...string) {
	t.Helper()
	build(t, dir, nil, "git", append([]string{"-c", "user.name=Test", "-c", "user.email="}, args...)...)
}

func (r *release) testDist(t *testing.T) {
	checksums := blackbox.ReadFile(t, r.dist("checksums.txt"))
	for _, plugin := range plugins {
		archive := blackbox.ReadFile(t, r.dist(archiveOf(plugin)))
		require.Contains(t, checksums, fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(archive)), archiveOf(plugin)))
		program, err := elf.Open(filepath.Join(r.clone, "bin", "stamped", "kubectl-"+plugin))
		require.NoError(t, err)
		require.Nil(t, program.Section(".interp"), "%s must be static", plugin)
		require.NoError(t, program.Close())
	}
}

func (r *release) testMakeInstall(t *testing.T) {
	cluster, user := newAdmin(t)
	require.Contains(t, build(t, r.clone, nil, "make", "install", "BINDIR="+binOf(user)), "not on PATH")
	runMainJobs(t, cluster, user, "kubectl", "-", untagged)
	requireCompletion(t, cluster, user, "kubectl")
	user.Run("kubectl", "__complete", "helm", "setup", "gra").OK("grant")
	user.Run("kubectl", "calico", "completion").OK("Nothing to change")

	// The script runs go, whose telemetry process would outlive the test and write into this home.
	user.WriteFile(".config/go/telemetry/mode", "off")
	calicoctl := user.WriteFile("other/kubectl-calico", "calicoctl")
	user.With("PATH="+os.Getenv("PATH")).Run(filepath.Join(r.clone, "hack", "install.sh"), filepath.Dir(calicoctl)).Exits(1, "is another program")
}

// testGoInstall has git take the module's URL for the local origin, and forbids it every other protocol.
func (r *release) testGoInstall(t *testing.T) {
	cluster, user := newAdmin(t)
	// The dependencies' build cache is tied to the module cache, so that is shared, and tidied afterwards.
	version := "v0.0.1-test-" + strings.ToLower(rand.Text()[:8])
	cache := strings.TrimSpace(build(t, user.Home, nil, "go", "env", "GOMODCACHE"))
	t.Cleanup(func() { forget(t, cache, version) })
	git(t, r.origin, "tag", version, "main")
	build(t, user.Home, []string{
		"GOBIN=" + binOf(user), "GOPRIVATE=github.com/kubestead", "GONOSUMDB=*", "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + r.origin + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}, "go", "install", "-ldflags=-s -w", module+"/plugins/...@"+version)
	runMainJobs(t, cluster, user, "kubectl", " ", version)
}

// forget removes a version of this module from the module cache, and Go's clone of the origin.
func forget(t *testing.T, cache, version string) {
	paths, _ := filepath.Glob(filepath.Join(cache, "cache", "download", module, "@v", version+".*"))
	paths = append(paths, filepath.Join(cache, module+"@"+version), filepath.Join(cache, "cache", "download", module, "@v", "list"))
	clones, _ := filepath.Glob(filepath.Join(cache, "cache", "vcs", "*.info"))
	for _, info := range clones {
		if remote, _ := os.ReadFile(info); strings.HasSuffix(strings.TrimSpace(string(remote)), module) {
			paths = append(paths, info, strings.TrimSuffix(info, ".info"))
		}
	}
	for _, path := range paths {
		// Go makes a module's folders read-only.
		_ = filepath.WalkDir(path, func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, 0o700) })
		require.NoError(t, os.RemoveAll(path))
	}
}
