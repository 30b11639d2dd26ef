package access

import (
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/kubeconfig/journal"
)

// Pair is a certificate and its key, both in PEM.
type Pair struct{ Certificate, Key []byte }

// Joined returns both as the content of one file.
func (p Pair) Joined() []byte { return slices.Concat(p.Certificate, p.Key) }

// Store returns the edits that put a new Pair wherever a user entry keeps its old one.
func (e Entry) Store(pair Pair) ([]journal.Edit, error) {
	certificate, key := e.Material(CertificateKey), e.Material(KeyKey)
	if certificate.Source != nil && key.Source != nil && certificate.Source.Target == key.Source.Target {
		return []journal.Edit{journal.Replace(*key.Source, pair.Joined())}, nil
	}
	var edits []journal.Edit
	var splices []document.Splice
	place := func(old Material, name string, data []byte) {
		if old.Source != nil {
			edits = append(edits, journal.Replace(*old.Source, data))
		} else {
			splices = append(splices, e.File.Doc.Set(e.Body, name+DataSuffix, base64.StdEncoding.EncodeToString(data)))
		}
	}
	place(certificate, CertificateKey, pair.Certificate)
	place(key, KeyKey, pair.Key)
	if splices == nil {
		return edits, nil
	}
	data, err := e.editUser(splices, func(user *clientcmdapi.AuthInfo) {
		if certificate.Source == nil {
			user.ClientCertificateData = pair.Certificate
		}
		if key.Source == nil {
			user.ClientKeyData = pair.Key
		}
	})
	return append(edits, journal.Replace(e.File.File, data)), err
}

// SharesHalf returns the file of a user's certificate or key if another user names that one, but not the other of the
// two: Store would leave that user with a key that does not fit. Otherwise it returns "".
func (e Entry) SharesHalf(other Entry) string {
	if e.File.Target == other.File.Target && e.Name == other.Name {
		return ""
	}
	shared := func(key string) string {
		if ours, theirs := e.Material(key).Source, other.Material(key).Source; ours != nil && theirs != nil && ours.Target == theirs.Target {
			return ours.Path
		}
		return ""
	}
	if certificate, key := shared(CertificateKey), shared(KeyKey); certificate == "" || key == "" {
		return certificate + key
	}
	return ""
}

// PointAt returns the kubeconfig with a user's certificate and key both taken from one file.
func (e Entry) PointAt(path string) ([]byte, error) {
	if e.File == nil {
		return nil, errors.New("there is no user")
	}
	var splices []document.Splice
	for _, key := range []string{CertificateKey, KeyKey} {
		if old := e.Material(key).Key; old == key+DataSuffix {
			splices = append(splices, e.File.Doc.RenameKey(e.Body, old, key), e.File.Doc.Set(e.Body, old, path))
		} else {
			splices = append(splices, e.File.Doc.Set(e.Body, key, path))
		}
	}
	return e.editUser(splices, func(user *clientcmdapi.AuthInfo) {
		user.ClientCertificate, user.ClientKey, user.ClientCertificateData, user.ClientKeyData = path, path, nil, nil
	})
}

func (e Entry) editUser(splices []document.Splice, intent func(*clientcmdapi.AuthInfo)) ([]byte, error) {
	return e.File.Doc.Edit(func(config *clientcmdapi.Config) {
		if user := config.AuthInfos[e.Name]; user != nil {
			intent(user)
		}
	}, splices...)
}

// The credential problems that callers tell from the rest.
var (
	ErrKeyMismatch = errors.New("the client key does not belong to the client certificate")
	ErrExpired     = errors.New("the client certificate expired")
)

// CredentialProblem is Context.CredentialProblem for a user entry.
func (e Entry) CredentialProblem() error {
	certificate, key := e.Material(CertificateKey), e.Material(KeyKey)
	for _, material := range []Material{certificate, key, e.Material("tokenFile")} {
		if material.Problem != nil {
			return fmt.Errorf("%s: %w", material.Key, material.Problem)
		}
	}
	if certificate.Key == "" {
		return nil
	}
	return PairProblem(certificate.Data, key.Data)
}

// PairProblem says why a certificate and a key cannot be used now.
func PairProblem(certificate, key []byte) error {
	leaf := Leaf(certificate)
	if leaf == nil {
		return errors.New("the client certificate is not a PEM certificate")
	}
	switch _, err := tls.X509KeyPair(certificate, key); {
	case err != nil && strings.Contains(err.Error(), "does not match"):
		return ErrKeyMismatch
	case err != nil:
		return errors.New("the client key is missing, cut short or not a PEM key")
	case Expired(leaf):
		return fmt.Errorf("%w on %s", ErrExpired, leaf.NotAfter.UTC().Format(time.DateOnly))
	case time.Now().Before(leaf.NotBefore):
		return errors.New("the client certificate is not valid yet; check this machine's clock")
	default:
		return nil
	}
}
