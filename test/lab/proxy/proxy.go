// Package proxy stands between a program and the real API server, to count its requests, slow them and inject faults.
package proxy

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubestead/kubestead/test/blackbox"
)

// Token is the credential in the Proxy's kubeconfig. It must appear in no output.
const Token = "planted-proxy-token-5f0c1e"

// Request is one request that the Proxy has seen.
type Request struct {
	Method, Path string
	Watch        bool
	// Write is set for a request that stores something: not for a dry run or an access review.
	Write bool
}

func (r Request) String() string { return r.Method + " " + r.Path }

// Proxy forwards requests with the credentials that it was given.
type Proxy struct {
	// Kubeconfig is the path of a file that leads to the Proxy.
	Kubeconfig string

	t       testing.TB
	backend *httputil.ReverseProxy

	mutex    sync.Mutex
	requests []Request
	latency  time.Duration
	fault    func(Request) Fault
	// watches ends the watches that are open.
	watches     context.Context
	dropWatches context.CancelFunc
	trap        *trap
}

// New starts a Proxy for the test, in front of the server of a kubeconfig.
func New(t testing.TB, kubeconfig string) *Proxy {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)
	target, err := url.Parse(config.Host)
	require.NoError(t, err)
	transport, err := rest.TransportFor(config)
	require.NoError(t, err)
	quiet := log.New(io.Discard, "", 0)
	proxy := &Proxy{t: t, Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), backend: &httputil.ReverseProxy{
		Transport: transport, ErrorLog: quiet,
		Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(target)
			request.Out.Header.Del("Authorization")
		},
	}}
	proxy.watches, proxy.dropWatches = context.WithCancel(context.Background())

	server := httptest.NewUnstartedServer(proxy)
	server.EnableHTTP2, server.Config.ErrorLog = true, quiet
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"proxy": {Server: server.URL, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"proxy": {Token: Token}},
		Contexts:       map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy", AuthInfo: "proxy"}},
		CurrentContext: "proxy",
	}, proxy.Kubeconfig))
	return proxy
}

// User returns someone who runs programs through the Proxy.
func (p *Proxy) User(t testing.TB) blackbox.User { return blackbox.NewUser(t, p.Kubeconfig) }

func (p *Proxy) locked(change func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	change()
}

// SetLatency adds a delay to each round trip.
func (p *Proxy) SetLatency(latency time.Duration) { p.locked(func() { p.latency = latency }) }

// Requests returns the requests since the last Forget.
func (p *Proxy) Requests() (requests []Request) {
	p.locked(func() { requests = slices.Clone(p.requests) })
	return requests
}

// Writes returns those of the Requests that store something.
func (p *Proxy) Writes() []Request {
	return slices.DeleteFunc(p.Requests(), func(request Request) bool { return !request.Write })
}

// Forget empties the list of requests.
func (p *Proxy) Forget() { p.locked(func() { p.requests = nil }) }

// DropWatches cuts every open watch.
func (p *Proxy) DropWatches() {
	p.locked(func() {
		p.dropWatches()
		p.watches, p.dropWatches = context.WithCancel(context.Background())
	})
}

func describe(request *http.Request) Request {
	query := request.URL.Query()
	question := strings.HasSuffix(request.URL.Path, "reviews")
	return Request{
		Method: request.Method, Path: request.URL.Path, Watch: query.Get("watch") == "true" || query.Get("watch") == "1",
		Write: request.Method != http.MethodGet && !query.Has("dryRun") && !question,
	}
}

func (p *Proxy) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	seen := describe(request)
	p.mutex.Lock()
	p.requests = append(p.requests, seen)
	latency, choose, watches, trap := p.latency, p.fault, p.watches, p.trap
	p.mutex.Unlock()
	time.Sleep(latency)

	var fault Fault
	if choose != nil {
		fault = choose(seen)
	}
	switch {
	case trap != nil && seen.Write:
		trap.serve(p, seen, response, request)
	case fault.Status != 0 || fault.Hang:
		fault.serve(p, response, request)
	case seen.Watch:
		ctx, cancel := context.WithCancel(request.Context())
		defer cancel()
		defer context.AfterFunc(watches, cancel)()
		if fault.CutAfter > 0 {
			defer time.AfterFunc(fault.CutAfter, cancel).Stop()
		}
		p.backend.ServeHTTP(response, request.WithContext(ctx))
	default:
		p.backend.ServeHTTP(response, request)
	}
}
