package access

import (
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
)

// The keys that name PEM files. Each has a twin that ends in DataSuffix and embeds the content.
const (
	CAKey          = "certificate-authority"
	CertificateKey = "client-certificate"
	KeyKey         = "client-key"
	DataSuffix     = "-data"
)

// ErrBadBase64 is the Problem of embedded data that does not decode.
var ErrBadBase64 = errors.New("it is not valid base64")

// Material is a certificate, key or token that an entry embeds or names.
type Material struct {
	// Key is the key that gave it, or "" if the entry has none.
	Key  string
	Data []byte
	// Source is the file that holds it, unless it is embedded.
	Source  *host.File
	Problem error
}

// Material returns what the entry has under a key or its twin.
func (e Entry) Material(key string) Material {
	if embedded := e.Body.Text(key + DataSuffix); embedded != "" {
		data, err := base64.StdEncoding.DecodeString(embedded)
		if err != nil {
			return Material{Key: key + DataSuffix, Problem: ErrBadBase64}
		}
		return Material{Key: key + DataSuffix, Data: data}
	}
	value := e.Body.Text(key)
	if value == "" {
		return Material{}
	}
	source := e.File.Named(value)
	material := Material{Key: key, Data: source.Data, Source: &source}
	if source.Missing {
		material.Problem = fmt.Errorf("%s: %w", document.Printable(source.Path), ErrMissing)
	} else if source.Err != nil {
		material.Problem = fmt.Errorf("%s: %w", document.Printable(source.Path), source.Err)
	}
	return material
}
