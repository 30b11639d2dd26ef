package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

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
