package access

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
)

// Context is a context with the cluster and user that it resolves to.
type Context struct {
	Entry
	Cluster, User Entry
}

// Resolve returns a context, or for "" the current one.
func (s *Set) Resolve(name string) (Context, error) {
	if name = cmp.Or(name, s.Current); name == "" {
		return Context{}, errors.New("no current-context is set")
	}
	resolved := Context{Entry: s.Find(document.Context, name)}
	if resolved.File == nil {
		return resolved, fmt.Errorf("there is no context %q", name)
	}
	resolved.Cluster = s.Find(document.Cluster, resolved.Body.Text("cluster"))
	resolved.User = s.Find(document.User, resolved.Body.Text("user"))
	if resolved.Cluster.File == nil {
		return resolved, fmt.Errorf("context %q names cluster %q, which does not exist", name, resolved.Body.Text("cluster"))
	}
	return resolved, nil
}

// Current returns the current context of a file that stands alone, as a node's files do.
func (f *File) Current() (Context, error) {
	if f.Problem != nil {
		return Context{}, f.Problem
	}
	return Merge(f).Resolve("")
}

// Server is the cluster's address as it is written.
func (c Context) Server() string { return c.Cluster.Body.Text("server") }

// Certificate returns the client certificate, or nil.
func (c Context) Certificate() *x509.Certificate { return Leaf(c.User.Material(CertificateKey).Data) }

// Identity says as whom the context connects, as far as the file tells.
func (c Context) Identity() string {
	user := c.User.Body
	switch certificate := c.Certificate(); {
	case certificate != nil:
		return certificate.Subject.CommonName
	case user.Map("exec").Exists():
		return "(exec plugin)"
	case user.Map("auth-provider").Exists():
		return "(auth provider)"
	case user.Text("token") != "" || user.Text("tokenFile") != "":
		return "(token)"
	default:
		return user.Text("username")
	}
}

// CredentialProblem says why the user's credential cannot work, as far as that shows without asking a server.
func (c Context) CredentialProblem() error {
	if name := c.Body.Text("user"); name != "" && c.User.File == nil {
		return fmt.Errorf("user %q does not exist", name)
	}
	return c.User.CredentialProblem()
}

// The credential problems that callers tell from the rest.
var (
	ErrKeyMismatch = errors.New("the client key does not belong to the client certificate")
	ErrExpired     = errors.New("the client certificate expired")
)

// CredentialProblem is Context.CredentialProblem for a user entry.
func (e Entry) CredentialProblem() error {
	certificate, key := e.Material(CertificateKey), e.Material(KeyKey)
	for _, material := range []Material{certificate, key, e.Material("tokenFile")} {
		if material.Problem != nil {
			return fmt.Errorf("%s: %w", material.Key, material.Problem)
		}
	}
	if certificate.Key == "" {
		return nil
	}
	return PairProblem(certificate.Data, key.Data)
}

// PairProblem says why a certificate and a key cannot be used now.
func PairProblem(certificate, key []byte) error {
	leaf := Leaf(certificate)
	if leaf == nil {
		return errors.New("the client certificate is not a PEM certificate")
	}
	switch _, err := tls.X509KeyPair(certificate, key); {
	case err != nil && strings.Contains(err.Error(), "does not match"):
		return ErrKeyMismatch
	case err != nil:
		return errors.New("the client key is missing, cut short or not a PEM key")
	case Expired(leaf):
		return fmt.Errorf("%w on %s", ErrExpired, leaf.NotAfter.UTC().Format(time.DateOnly))
	case time.Now().Before(leaf.NotBefore):
		return errors.New("the client certificate is not valid yet; check this machine's clock")
	default:
		return nil
	}
}

// Route says how a connection is made. Its zero value is what kubectl would do, short of running a plugin.
type Route struct {
	// Server and ServerName replace the file's.
	Server, ServerName string
	// Dial, if set, makes the connections, and the proxy variables of this process do not apply.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// RunPlugins allows the user's exec plugin to run.
	RunPlugins bool
	// Anonymous leaves the credential out.
	Anonymous bool
}

// Config returns client settings, and whether they carry the user's credential.
func (c Context) Config(route Route) (config *rest.Config, authenticated bool, err error) {
	server, err := ParseServer(cmp.Or(route.Server, c.Server()))
	if err != nil {
		return nil, false, err
	}
	cluster := c.Cluster.Body
	authority := c.Cluster.Material(CAKey)
	if authority.Problem != nil || authority.Key != "" && Leaf(authority.Data) == nil {
		return nil, false, fmt.Errorf("%s: %w", authority.Key, cmp.Or(authority.Problem, errors.New("it is not a PEM certificate")))
	}
	config = &rest.Config{Host: server.String(), UserAgent: "kubestead", Dial: route.Dial, Proxy: NoProxy}
	config.CAData, config.ServerName = authority.Data, cmp.Or(route.ServerName, cluster.Text("tls-server-name"))
	config.Insecure = cluster.Bool("insecure-skip-tls-verify") && authority.Key == ""
	if route.Dial == nil {
		config.Proxy = utilnet.NewProxierWithNoProxyCIDR(http.ProxyFromEnvironment)
	}
	if text := cluster.Text("proxy-url"); text != "" {
		proxy, err := url.Parse(text)
		if err != nil {
			return nil, false, errors.New("proxy-url is not a URL")
		}
		config.Proxy = http.ProxyURL(proxy)
	}
	// Like kubectl, send no credential in the clear.
	if route.Anonymous || server.Scheme != "https" || c.CredentialProblem() != nil {
		return config, false, nil
	}
	authenticated, err = c.authenticate(config, route.RunPlugins)
	return config, authenticated, err
}

// NoProxy keeps client-go from reading the proxy variables.
func NoProxy(*http.Request) (*url.URL, error) { return nil, nil }

func (c Context) authenticate(config *rest.Config, runPlugins bool) (bool, error) {
	user := c.User.Body
	if config.CertData = c.User.Material(CertificateKey).Data; config.CertData != nil {
		config.KeyData = c.User.Material(KeyKey).Data
	}
	config.BearerToken = cmp.Or(strings.TrimSpace(string(c.User.Material("tokenFile").Data)), user.Text("token"))
	if config.BearerToken == "" {
		config.Username, config.Password = user.Text("username"), user.Text("password")
	}
	if plugin := user.Map("exec"); plugin.Exists() && runPlugins {
		config.ExecProvider = &clientcmdapi.ExecConfig{InteractiveMode: clientcmdapi.IfAvailableExecInteractiveMode}
		if err := plugin.Decode(config.ExecProvider); err != nil {
			return false, fmt.Errorf("exec: %w", err)
		}
		config.ExecProvider.StdinUnavailable = true
		if command := config.ExecProvider.Command; strings.ContainsRune(command, filepath.Separator) {
			config.ExecProvider.Command = c.User.File.locate(c.User.File.Path, command)
		}
	}
	return config.CertData != nil || config.BearerToken != "" || config.Username != "" || config.ExecProvider != nil, nil
}
