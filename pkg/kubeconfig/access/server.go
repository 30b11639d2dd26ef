package access

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// ParseServer reads the address of an API server. Its errors do not quote the text, which may hold a password.
func ParseServer(text string) (*url.URL, error) {
	if text == "" {
		return nil, errors.New("no server is set")
	}
	server, err := url.Parse(text)
	switch {
	case !strings.Contains(text, "://"):
		return nil, errors.New("the server's URL does not begin with https://")
	case err != nil || server.Hostname() == "" || server.Scheme != "https" && server.Scheme != "http":
		return nil, errors.New("the server is not a URL of the form https://HOST:PORT")
	case strings.Contains(server.Hostname(), ":") && !strings.HasPrefix(server.Host, "["):
		return nil, errors.New("an IPv6 address needs brackets, as in https://[2001:db8::1]:6443")
	}
	if port, err := strconv.ParseUint(Port(server), 10, 16); err != nil || port == 0 {
		return nil, fmt.Errorf("%s is not a port", Port(server))
	}
	return server, nil
}

// ParseEndpoint is ParseServer for a URL that is about to be written into files.
func ParseEndpoint(text string) (*url.URL, error) {
	endpoint, err := ParseServer(text)
	switch {
	case err != nil:
		return nil, err
	case endpoint.Scheme != "https":
		return nil, errors.New("the URL must begin with https://, or kubectl would send no credential")
	case endpoint.User != nil || strings.ContainsAny(text, "?# "):
		return nil, errors.New("the URL must have no user, query, fragment or space")
	}
	return endpoint, nil
}

// Port returns a URL's port, or its scheme's.
func Port(server *url.URL) string {
	if server.Scheme == "http" {
		return cmp.Or(server.Port(), "80")
	}
	return cmp.Or(server.Port(), "443")
}

// Address returns a URL's host and port in one spelling.
func Address(server *url.URL) string {
	name := strings.ToLower(server.Hostname())
	if address, err := netip.ParseAddr(name); err == nil {
		name = address.String()
	}
	return net.JoinHostPort(name, Port(server))
}

// SameServer reports whether two texts are spellings of one URL.
func SameServer(a, b string) bool {
	first, firstErr := ParseServer(a)
	second, secondErr := ParseServer(b)
	return firstErr == nil && secondErr == nil && first.Scheme == second.Scheme && Address(first) == Address(second) &&
		strings.TrimRight(first.Path, "/") == strings.TrimRight(second.Path, "/")
}

// IsLoopback reports whether a server's URL means the machine that uses it.
func IsLoopback(text string) bool {
	server, err := ParseServer(text)
	return err == nil && (strings.EqualFold(server.Hostname(), "localhost") || net.ParseIP(server.Hostname()).IsLoopback())
}

// ViaLocalBalancer reports whether a move would take a client off a load balancer on its own node, such as kubespray's.
func ViaLocalBalancer(from, to string) bool { return IsLoopback(from) && !IsLoopback(to) }
