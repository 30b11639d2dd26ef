package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParseImage(t *testing.T) {
	for reference, want := range map[string]Image{
		"busybox":                            {Path: "busybox"},
		"calico/node:v3.32.1":                {Path: "calico/node", Tag: "v3.32.1"},
		"localhost/node@sha256:ab":           {Host: "localhost", Path: "node", Digest: "sha256:ab"},
		"mirror:5000/calico/node":            {Host: "mirror:5000", Path: "calico/node"},
		"quay.io/calico/node:v3.1@sha256:ab": {Host: "quay.io", Path: "calico/node", Tag: "v3.1", Digest: "sha256:ab"},
	} {
		assert.Equal(t, want, ParseImage(reference), reference)
	}
}
