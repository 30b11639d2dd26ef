package access

import (
	"crypto/x509"
	"math"
	"slices"
	"time"

	certutil "k8s.io/client-go/util/cert"
)

// certificatesIn returns the certificates in PEM data, or nil if it holds none.
func certificatesIn(data []byte) []*x509.Certificate {
	certificates, err := certutil.ParseCertsPEM(data)
	if err != nil {
		return nil
	}
	return certificates
}

// Leaf returns the first certificate in PEM data, or nil.
func Leaf(data []byte) *x509.Certificate {
	if certificates := certificatesIn(data); len(certificates) > 0 {
		return certificates[0]
	}
	return nil
}

// LongestLasting returns the certificate of a bundle that ends last, or nil.
func LongestLasting(bundle []byte) *x509.Certificate {
	if certificates := certificatesIn(bundle); len(certificates) > 0 {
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

// ShareCA reports whether two PEM bundles have a certificate's key in common.
func ShareCA(a, b []byte) bool {
	return slices.ContainsFunc(certificatesIn(a), func(first *x509.Certificate) bool {
		return slices.ContainsFunc(certificatesIn(b), func(second *x509.Certificate) bool {
			return slices.Equal(first.RawSubjectPublicKeyInfo, second.RawSubjectPublicKeyInfo)
		})
	})
}

// SignedBy reports whether a CA in a bundle signed any certificate of a chain.
func SignedBy(chain, bundle []byte) bool {
	return slices.ContainsFunc(certificatesIn(chain), func(certificate *x509.Certificate) bool {
		return slices.ContainsFunc(certificatesIn(bundle), func(authority *x509.Certificate) bool {
			return certificate.CheckSignatureFrom(authority) == nil
		})
	})
}
