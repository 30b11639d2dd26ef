package access

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// State is what a probe found, in a word that scripts can match on.
type State string

// The states. Only OK and Reachable say that the right server answered.
const (
	OK State = "ok"
	// Reachable says that the server is the right one, but that no credential was tried.
	Reachable     State = "reachable"
	Down          State = "down"
	TimedOut      State = "timeout"
	ProxyFailed   State = "proxy-failed"
	WrongCA       State = "wrong-ca"
	WrongName     State = "wrong-name"
	ServerExpired State = "server-expired"
	Rejected      State = "bad-credential"
	PluginFailed  State = "plugin-failed"
	NotReady      State = "not-ready"
	NotKubernetes State = "not-kubernetes"
)

// Outcome is the result of a probe.
type Outcome struct {
	State State
	// Cause completes a sentence that begins with the server's URL.
	Cause string
}

// Good reports whether the right server answered and refused nothing.
func (o Outcome) Good() bool { return o.State == OK || o.State == Reachable }

// Probe tries the server, within a time limit.
func (c *Client) Probe(ctx context.Context, limit time.Duration) Outcome {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var version struct{ GitVersion string }
	switch status, err := c.Get(ctx, "/version", &version); {
	case err != nil:
		return c.explain(err, limit)
	case status == http.StatusUnauthorized && c.authenticated:
		return rejected
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
		return Outcome{State: NotReady, Cause: fmt.Sprintf("answers with status %d", status)}
	case version.GitVersion == "" && status != http.StatusUnauthorized && status != http.StatusForbidden:
		return Outcome{State: NotKubernetes, Cause: fmt.Sprintf("is not a Kubernetes API server: /version gives status %d and no version", status)}
	case c.authenticated:
		return Outcome{State: OK}
	default:
		return Outcome{State: Reachable}
	}
}

// ProbeReady is Probe, and also requires that the server is ready, as one without etcd is not.
func (c *Client) ProbeReady(ctx context.Context, limit time.Duration) Outcome {
	outcome := c.Probe(ctx, limit)
	if !outcome.Good() {
		return outcome
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	switch status, err := c.Get(ctx, "/readyz", nil); {
	case err != nil:
		return c.explain(err, limit)
	case status >= http.StatusInternalServerError:
		return Outcome{State: NotReady, Cause: fmt.Sprintf("is not ready: /readyz gives status %d", status)}
	default:
		return outcome
	}
}

var rejected = Outcome{State: Rejected, Cause: "is up and has the right CA, but rejects the credential"}

func (c *Client) explain(err error, limit time.Duration) Outcome {
	if wrapper := new(url.Error); errors.As(err, &wrapper) {
		err = wrapper.Err
	}
	var refused *tls.CertificateVerificationError
	var network *net.OpError
	errors.As(err, &network)
	message := err.Error()
	if errors.Is(err, context.DeadlineExceeded) {
		message = "no answer within " + limit.String()
	}
	switch proxy := c.proxy(); {
	case errors.As(err, &refused) && (network == nil || network.Op != "proxyconnect"):
		return c.explainCertificate(refused)
	case network != nil && network.Op == "remote error" && strings.Contains(message, "certificate"):
		if !c.authenticated {
			return Outcome{State: Reachable}
		}
		return rejected
	case strings.HasPrefix(message, "getting credentials"):
		// The plugin's own output may be in the message.
		return Outcome{State: PluginFailed, Cause: "was not tried: the exec plugin is missing, failed or gave no credential"}
	case strings.Contains(message, "invalid header field value"):
		return Outcome{State: Rejected, Cause: "was not tried: the token holds a line break or another control character"}
	case errors.As(err, new(tls.RecordHeaderError)) || errors.Is(err, http.ErrSchemeMismatch):
		return Outcome{State: NotKubernetes, Cause: "does not speak TLS"}
	case proxy != nil:
		return Outcome{State: ProxyFailed, Cause: fmt.Sprintf("cannot be reached through the proxy %s://%s: %s", proxy.Scheme, proxy.Host, message)}
	case errors.Is(err, context.DeadlineExceeded):
		return Outcome{State: TimedOut, Cause: "gave " + message}
	default:
		return Outcome{State: Down, Cause: "is down or out of reach: " + message}
	}
}

func (c *Client) proxy() *url.URL {
	server, err := url.Parse(c.config.Host)
	if err != nil || c.config.Proxy == nil {
		return nil
	}
	proxy, _ := c.config.Proxy(&http.Request{URL: server})
	return proxy
}

// explainCertificate checks the issuer first. Go checks dates and names first, and would call another cluster a wrong name.
func (c *Client) explainCertificate(refused *tls.CertificateVerificationError) Outcome {
	served := refused.UnverifiedCertificates[0]
	options := x509.VerifyOptions{Intermediates: x509.NewCertPool()}
	if Expired(served) || time.Now().Before(served.NotBefore) {
		options.CurrentTime = served.NotAfter
	}
	if c.config.CAData != nil {
		options.Roots = x509.NewCertPool()
		options.Roots.AppendCertsFromPEM(c.config.CAData)
	}
	for _, certificate := range refused.UnverifiedCertificates[1:] {
		options.Intermediates.AddCert(certificate)
	}
	var outcome Outcome
	var wrongName x509.HostnameError
	switch _, err := served.Verify(options); {
	case errors.As(err, new(x509.UnknownAuthorityError)):
		outcome.State, outcome.Cause = WrongCA, "has a certificate that this file's CA did not sign: it is another cluster, or the CA was replaced"
	case Expired(served):
		outcome.State, outcome.Cause = ServerExpired, "has a certificate that "+Expiry(served)
	case errors.As(refused, &wrongName):
		outcome.State = WrongName
		outcome.Cause = fmt.Sprintf("has a certificate that lacks the name %s; it is valid for %s", wrongName.Host, strings.Join(Names(served), ", "))
	default:
		outcome.State, outcome.Cause = WrongCA, "has a certificate that cannot be trusted: "+refused.Err.Error()
	}
	return outcome
}
