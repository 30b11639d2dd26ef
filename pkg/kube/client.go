// Package kube holds what every command needs of a cluster: clients, watch-based waits, a lock and a check of rights.
package kube

import (
	"fmt"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// Client talks to one cluster. Its clients share a connection and are not throttled: the server's fairness rules do that.
type Client struct {
	kubernetes.Interface
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	Config   *rest.Config
	// Context is the kubeconfig context's name, or "" if there is none.
	Context string

	administrator atomic.Bool
}

// NewClient returns a Client. It sends no request.
func NewClient(config *rest.Config, contextName string) (*Client, error) {
	config = rest.CopyConfig(config)
	if config.QPS == 0 {
		config.QPS = -1
	}
	// Deprecation and Pod Security warnings repeat for every request and tell the user nothing to act on.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	config.Wrap(outlastRestart)
	config.Wrap(retryReads)
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the credentials of context %q: %w", contextName, err)
	}

	client := &Client{Config: config, Context: contextName}
	protobuf := rest.CopyConfig(config)
	protobuf.ContentType = runtime.ContentTypeProtobuf
	protobuf.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	if client.Interface, err = kubernetes.NewForConfigAndClient(protobuf, httpClient); err != nil {
		return nil, err
	}
	if client.Dynamic, err = dynamic.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	if client.Metadata, err = metadata.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	return client, nil
}
