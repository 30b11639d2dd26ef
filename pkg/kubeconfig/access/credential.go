package access

import (
	"encoding/base64"
	"errors"
	"slices"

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
