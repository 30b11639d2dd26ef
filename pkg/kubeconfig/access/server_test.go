package access_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
)

func TestServersAreComparedAsURLs(t *testing.T) {
	for pair, same := range map[[2]string]bool{
		{"https://API.example:443/", "https://api.example"}:       true,
		{"https://[2001:DB8:0::1]:1", "https://[2001:db8::1]:1"}:  true,
		{"https://192.0.2.10:6443", "https://192.0.2.10:64430"}:   false,
		{"https://192.0.2.1:6443", "https://192.0.2.10:6443"}:     false,
		{"http://api.example:6443", "https://api.example:6443"}:   false,
		{"https://api.example/k8s/a", "https://api.example/k8s/"}: false,
		{"", ""}: false,
	} {
		assert.Equal(t, same, access.SameServer(pair[0], pair[1]), pair)
	}
}
