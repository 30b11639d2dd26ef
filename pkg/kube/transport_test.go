package kube

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// scripted answers with these statuses in turn, where 0 drops the connection. A success echoes the request's body.
func scripted(t *testing.T, statuses ...int) (*Client, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		status := statuses[requests.Add(1)-1]
		if status == 0 {
			panic(http.ErrAbortHandler)
		}
		body, _ := io.ReadAll(request.Body)
		response.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
		if response.WriteHeader(status); status == http.StatusCreated {
			_, _ = response.Write(body)
		}
	}))
	t.Cleanup(server.Close)
	client, err := NewClient(&rest.Config{Host: server.URL}, "")
	require.NoError(t, err)
	return client, &requests
}

func TestARefusalIsRepeatedOnlyAfterALostConnection(t *testing.T) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}

	for _, lost := range []int{0, http.StatusBadGateway} {
		restarting, requests := scripted(t, lost, http.StatusUnauthorized, http.StatusForbidden, http.StatusCreated)
		require.NoError(t, Create(t.Context(), restarting.CoreV1().Namespaces().Create, namespace))
		assert.EqualValues(t, 4, requests.Load())
	}

	refusing, requests := scripted(t, http.StatusForbidden)
	require.True(t, apierrors.IsForbidden(Create(t.Context(), refusing.CoreV1().Namespaces().Create, namespace)))
	assert.EqualValues(t, 1, requests.Load())
}
