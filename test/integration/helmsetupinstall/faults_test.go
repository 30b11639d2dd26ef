package helmsetupinstall

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/fixtures/helmmirror"
)

const (
	wanted    = "v4.1.0"
	loginPage = "<!DOCTYPE html>\n<html><body>Please sign in</body></html>"
)

var archiveName = helmmirror.Name(wanted)

// withOldHelm returns a laptop that is one release behind a sound mirror.
func withOldHelm(t *testing.T) laptop {
	l := newLaptop(t)
	l.writeProgram(".local/bin/helm", script("v4.0.0"))
	l.mirror.Release(wanted, scripted(t, wanted))
	return l
}

func TestBadDownloadLeavesTheOldHelm(t *testing.T) {
	good := scripted(t, wanted)
	put := func(name, content string) func(*helmmirror.Mirror) {
		return func(m *helmmirror.Mirror) { m.Put(name, []byte(content)) }
	}
	publish := func(archive []byte) func(*helmmirror.Mirror) {
		return func(m *helmmirror.Mirror) { m.Publish(archiveName, archive) }
	}
	handle := func(handler http.HandlerFunc) func(*helmmirror.Mirror) {
		return func(m *helmmirror.Mirror) { m.Handle(archiveName, handler) }
	}
	status := func(code int) func(*helmmirror.Mirror) {
		return handle(func(response http.ResponseWriter, _ *http.Request) { http.Error(response, loginPage, code) })
	}
	program := helmmirror.Platform + "/helm"
	for name, test := range map[string]struct {
		spoil func(*helmmirror.Mirror)
		says  string
	}{
		"wrong checksum":    {put(archiveName+".sha256sum", helmmirror.Sum(nil)), "checksum mismatch"},
		"empty checksum":    {put(archiveName+".sha256sum", ""), "holds no SHA-256"},
		"no checksum":       {func(m *helmmirror.Mirror) { m.Handle(archiveName+".sha256sum", http.NotFound) }, "cannot get the checksum"},
		"page for archive":  {put(archiveName, loginPage), "HTML page"},
		"page for checksum": {put(archiveName+".sha256sum", loginPage), "HTML page"},
		"page for latest":   {put("helm4-latest-version", loginPage), "HTML page"},
		"junk for latest":   {put("helm4-latest-version", "../../x"), "not a version of Helm 4"},
		"not found":         {status(http.StatusNotFound), "404 Not Found"},
		"throttled":         {status(http.StatusTooManyRequests), "429 Too Many Requests"},
		"server error":      {status(http.StatusInternalServerError), "500 Internal Server Error"},
		"cut download": {handle(func(response http.ResponseWriter, _ *http.Request) {
			response.Header().Set("Content-Length", strconv.Itoa(len(good)))
			_, _ = response.Write(good[:len(good)/2])
		}), "cut short"},
		"oversized by its header": {handle(func(response http.ResponseWriter, _ *http.Request) {
			response.Header().Set("Content-Length", "5000000000")
		}), "larger than the limit of 128 MiB"},
		"endless": {handle(func(response http.ResponseWriter, _ *http.Request) {
			for block := make([]byte, 1<<20); ; {
				if _, err := response.Write(block); err != nil {
					return
				}
			}
		}), "larger than the limit of 128 MiB"},
		"oversized content":   {publish(declaring(t, program, 1<<40)), "larger than the limit of 512 MiB"},
		"truncated archive":   {publish(declaring(t, program, 1000)), "unexpected EOF"},
		"no archive":          {publish([]byte("text")), "neither a .tar.gz nor a .zip"},
		"escaping entry":      {publish(scripted(t, wanted, helmmirror.Entry{Name: "a/../../../escaped"})), "escapes the folder"},
		"absolute entry":      {publish(scripted(t, wanted, helmmirror.Entry{Name: "/escaped"})), "escapes the folder"},
		"escaping link":       {publish(scripted(t, wanted, helmmirror.Entry{Name: "a/link", Link: "../../escaped"})), "escapes the folder"},
		"escaping zip entry":  {publish(helmmirror.Zip(t, helmmirror.Entry{Name: `..\escaped`})), "escapes the folder"},
		"helm as a link":      {publish(helmmirror.TarGz(t, helmmirror.Entry{Name: program, Link: "other"})), "is not a program"},
		"helm twice":          {publish(scripted(t, wanted, helmmirror.Entry{Name: program, Content: []byte("x")})), "twice"},
		"another platform":    {publish(helmmirror.TarGz(t, helmmirror.Entry{Name: "plan9-arm/helm"})), `it holds "plan9-arm/helm"`},
		"another version":     {publish(scripted(t, "v4.0.5")), "is v4.0.5, not v4.1.0"},
		"helm that won't run": {publish(helmmirror.TarGz(t, helmmirror.Entry{Name: program, Content: []byte("x")})), "does not run"},
		"helm that hangs":     {publish(helmmirror.TarGz(t, helmmirror.Entry{Name: program, Content: []byte("#!/bin/sh\nexec /bin/sleep 600")})), "gave no answer in 20s"},
		"helm that fails":     {publish(helmmirror.TarGz(t, helmmirror.Entry{Name: program, Content: []byte("#!/bin/sh\necho no libc >&2; exit 1")})), `exit status 1: "no libc"`},
	} {
		t.Run(name, func(t *testing.T) {
			l := withOldHelm(t)
			test.spoil(l.mirror)
			l.install().Exits(1, test.says)
			l.requireOnly(script("v4.0.0"))
			require.NoFileExists(t, filepath.Join(l.Home, ".local", "escaped"))
		})
	}
}

// declaring returns an archive that ends after the header of an entry of that size.
func declaring(t *testing.T, name string, size int64) []byte {
	var archive bytes.Buffer
	zipper := gzip.NewWriter(&archive)
	require.NoError(t, tar.NewWriter(zipper).WriteHeader(&tar.Header{Name: name, Size: size}))
	require.NoError(t, zipper.Close())
	return archive.Bytes()
}

func TestPinOutranksTheMirror(t *testing.T) {
	l := withOldHelm(t)
	l.install("--sha256", strings.Repeat("0", 64)).Exits(1, "checksum mismatch", l.helm+" was left untouched")
	l.requireOnly(script("v4.0.0"))
}

// stall starts an install whose download stops halfway until resume is called.
func stall(t *testing.T, l laptop, args ...string) (process *blackbox.Process, resume func()) {
	archive, resumed := scripted(t, wanted), make(chan struct{})
	l.mirror.Handle(archiveName, func(response http.ResponseWriter, request *http.Request) {
		content := bytes.NewReader(archive)
		_, _ = io.CopyN(response, content, 20)
		_ = http.NewResponseController(response).Flush()
		select {
		case <-resumed:
			_, _ = io.Copy(response, content)
		case <-request.Context().Done():
		}
	})
	return l.Start(plugin, append([]string{"install"}, args...)...), func() { close(resumed) }
}

func TestRerunFinishesAfterInterruption(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		t.Run(signal.String(), func(t *testing.T) {
			l := withOldHelm(t)
			process, resume := stall(t, l)
			process.AwaitStderr("Downloading")
			process.Signal(signal)
			require.NotZero(t, process.Wait().Code)
			l.Run(l.helm).OK("v4.0.0")
			resume()
			l.install().OK("Installed")
			l.requireOnly(script(wanted))
		})
	}
}

func TestStalledDownloadEndsAtTheTimeout(t *testing.T) {
	l := withOldHelm(t)
	process, _ := stall(t, l, "--timeout", "500ms")
	process.Wait().Exits(1, "timed out after 500ms")
	l.requireOnly(script("v4.0.0"))
}

func TestSecondRunNamesTheFirst(t *testing.T) {
	l := withOldHelm(t)
	first, resume := stall(t, l)
	first.AwaitStderr("Downloading")
	l.install().Exits(1, "another run (pid ")
	resume()
	first.Wait().OK("Installed")
	l.requireOnly(script(wanted))
}
