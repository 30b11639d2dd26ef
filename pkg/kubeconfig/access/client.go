package access

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/kubestead/kubestead/pkg/userfile"
)

// Client asks single questions of a server. Unlike a kube.Client it never retries, so that it sees failures as they are.
type Client struct {
	config        *rest.Config
	http          *http.Client
	authenticated bool
}

// Connect returns a Client. It sends no request.
func (c Context) Connect(route Route) (*Client, error) {
	config, authenticated, err := c.Config(route)
	if err != nil {
		return nil, err
	}
	return NewClient(config, authenticated)
}

// NewClient returns a Client for settings that come from no kubeconfig.
func NewClient(config *rest.Config, authenticated bool) (*Client, error) {
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	// A redirect would carry the credential to whatever host it names.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{config, &http.Client{Transport: transport, CheckRedirect: stay}, authenticated}, nil
}

// Close ends the Client's connections.
func (c *Client) Close() { utilnet.CloseIdleConnectionsFor(c.http.Transport) }

// Get returns the status of a request, and decodes a successful answer into a value, as far as that fits.
func (c *Client) Get(ctx context.Context, path string, into any) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(c.config.Host, "/")+path, nil)
	if err != nil {
		return 0, err
	}
	type answer struct {
		status int
		body   []byte
		err    error
	}
	answered := make(chan answer, 1)
	// An exec plugin takes no notice of the context.
	go func() {
		response, err := c.http.Do(request)
		if err != nil {
			answered <- answer{err: err}
			return
		}
		defer response.Body.Close()
		body, err := io.ReadAll(io.LimitReader(response.Body, userfile.MiB))
		answered <- answer{response.StatusCode, body, err}
	}()
	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	case got := <-answered:
		if got.status == http.StatusOK && into != nil {
			_ = json.Unmarshal(got.body, into)
		}
		return got.status, got.err
	}
}

// Namespace asks for kube-system, whose UID tells one cluster from another.
func (c *Client) Namespace(ctx context.Context) (uid string, status int) {
	var namespace struct{ Metadata struct{ UID string } }
	status, _ = c.Get(ctx, "/api/v1/namespaces/kube-system", &namespace)
	return namespace.Metadata.UID, status
}
