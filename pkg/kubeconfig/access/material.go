package access

import (
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	certutil "k8s.io/client-go/util/cert"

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

// Certificates returns the certificates in PEM data, or nil if it holds none.
func Certificates(data []byte) []*x509.Certificate {
	certificates, err := certutil.ParseCertsPEM(data)
	if err != nil {
		return nil
	}
	return certificates
}

// Leaf returns the first certificate in PEM data, or nil.
func Leaf(data []byte) *x509.Certificate {
	if certificates := Certificates(data); len(certificates) > 0 {
		return certificates[0]
	}
	return nil
}

// LongestLasting returns the certificate of a bundle that ends last, or nil.
func LongestLasting(bundle []byte) *x509.Certificate {
	if certificates := Certificates(bundle); len(certificates) > 0 {
		return slices.MaxFunc(certificates, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	}
	return nil
}

// Expired reports whether a certificate's time is over.
func Expired(certificate *x509.Certificate) bool { return time.Now().After(certificate.NotAfter) }

// DaysLeft is negative once a certificate has expired.
func DaysLeft(certificate *x509.Certificate) int {
	return int(math.Floor(time.Until(certificate.NotAfter).Hours() / 24))
}

// Expiry says when a certificate ends or ended.
func Expiry(certificate *x509.Certificate) string {
	verb := "expires"
	if Expired(certificate) {
		verb = "expired"
	}
	return verb + " on " + certificate.NotAfter.UTC().Format("2006-01-02 15:04 MST")
}

// Names lists the host names and addresses for which a serving certificate is valid.
func Names(certificate *x509.Certificate) []string {
	names := append([]string{}, certificate.DNSNames...)
	for _, address := range certificate.IPAddresses {
		names = append(names, address.String())
	}
	return names
}
