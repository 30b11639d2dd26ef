package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/kubestead/kubestead/pkg/userfile"
)

const (
	// OfficialMirror is where the Helm project publishes its releases.
	OfficialMirror = "https://get.helm.sh"

	maxArchive   = 128 * userfile.MiB
	maxText      = userfile.MiB
	maxRedirects = 10
)

// Meter is told the size of a download, or -1, and returns where to copy its bytes to show progress.
type Meter func(name string, size int64) io.WriteCloser

// Mirror is a web server with the file names of get.helm.sh.
type Mirror struct {
	base *url.URL
	http *http.Client
}

// NewMirror returns a Mirror that honours the proxy variables. The address may hold a user and password.
func NewMirror(address string) (*Mirror, error) {
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "https" && base.Scheme != "http" {
		// The address is not quoted, since it may hold a password.
		return nil, errors.New("the mirror must be an http or https URL, such as https://mirror.example.com/helm; for a file, use --archive")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// Some servers label a .tar.gz as compressed in transit; undoing that would change its hash.
	transport.DisableCompression = true
	return &Mirror{base: base, http: &http.Client{Transport: transport, CheckRedirect: checkRedirect}}, nil
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) >= maxRedirects {
		return errors.New("it redirects in a loop")
	}
	if earlier[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errors.New("it redirects from https to plain http")
	}
	return nil
}

// address returns a file's URL without anything that may be a credential.
func (m *Mirror) address(name string) string {
	return (&url.URL{Scheme: m.base.Scheme, Host: m.base.Host, Path: m.base.Path}).JoinPath(name).String()
}

// unprotected reports whether someone on the network could alter both an archive and its checksum.
func (m *Mirror) unprotected() bool {
	host := m.base.Hostname()
	return m.base.Scheme == "http" && host != "localhost" && !net.ParseIP(host).IsLoopback()
}

type missingError struct{ address string }

func (e *missingError) Error() string {
	return e.address + " does not exist (404 Not Found): check the version, the platform and the mirror"
}
func (e *missingError) Unwrap() error { return fs.ErrNotExist }

// fetch returns a file of at most limit bytes.
func (m *Mirror) fetch(ctx context.Context, name string, limit int64, meter Meter) ([]byte, error) {
	address := m.address(name)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, m.base.JoinPath(name).String(), nil)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(name, "-latest-version") {
		request.Header.Set("Cache-Control", "no-cache")
	}
	response, err := m.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot download: %w", &url.Error{Op: "Get", URL: address, Err: errors.Unwrap(err)})
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusNotFound:
		return nil, &missingError{address}
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s answered %s: check the mirror and its credentials, or try again later", address, response.Status)
	case response.ContentLength > limit:
		return nil, tooLarge(address, limit)
	}

	body := io.LimitReader(response.Body, limit+1)
	if meter != nil {
		bar := meter(name, response.ContentLength)
		defer bar.Close()
		body = io.TeeReader(body, bar)
	}
	content := bytes.NewBuffer(make([]byte, 0, max(response.ContentLength, 0)+bytes.MinRead))
	switch size, err := content.ReadFrom(body); {
	case isWebPage(content.Bytes()):
		return nil, fmt.Errorf("%s answered with an HTML page, not the file: a proxy or a login page may be in the way", address)
	case err != nil:
		return nil, fmt.Errorf("the download of %s was cut short after %d bytes (%w): run this again", address, size, err)
	case size > limit:
		return nil, tooLarge(address, limit)
	}
	return content.Bytes(), nil
}

func isWebPage(content []byte) bool {
	return strings.HasPrefix(http.DetectContentType(content), "text/html")
}

func tooLarge(name string, limit int64) error {
	return fmt.Errorf("%s is larger than the limit of %d MiB, so it is no Helm release", name, limit/userfile.MiB)
}

func (m *Mirror) text(ctx context.Context, name string) (string, error) {
	content, err := m.fetch(ctx, name, maxText, nil)
	if err != nil {
		return "", err
	}
	return userfile.Text(m.address(name), content)
}

func (m *Mirror) latest(ctx context.Context, major uint64) (*semver.Version, error) {
	name := fmt.Sprintf("helm%d-latest-version", major)
	text, err := m.text(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("cannot learn the latest Helm %d (an exact --version needs no such look-up): %w", major, err)
	}
	request, err := ParseRequest(text)
	if err != nil || request.Exact == nil || request.Major != major {
		return nil, fmt.Errorf("%s holds %.40q, not a version of Helm %d: pass an exact --version", m.address(name), text, major)
	}
	return request.Exact, nil
}
