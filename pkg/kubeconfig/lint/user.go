package lint

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"path"
	"strings"
	"time"

	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/report"
)

// RotatingName is the file in which the kubelet keeps the certificate that it renews by itself.
const RotatingName = "kubelet-client-current.pem"

// RotationWindow narrows a window for the kubelet's own certificate, which it renews before nine tenths of its life are over.
func RotationWindow(certificate *x509.Certificate, window time.Duration) time.Duration {
	return min(window, certificate.NotAfter.Sub(certificate.NotBefore)/10)
}

func (l *linter) checkUser(user access.Entry) {
	l.checkCertificate(user)
	l.checkMaterial(user, "tokenFile")
	if expiry, known := tokenExpiry(user.Body.Text("token")); known && time.Now().After(expiry) {
		l.add(report.Error, "token-expired", user.At("token"), "the token of %s expired on %s", user, expiry.UTC().Format(time.DateOnly)).
			advise("Get a new token from whoever issued it")
	}
	if user.Body.Text("password") != "" {
		l.add(report.Warning, "basic-auth", user.At("password"), "%s has a password, which API servers stopped accepting in 1.19", user).
			advise("Unless a proxy checks it, use a certificate or a token")
	}
	if plugin := user.Body.Map("exec"); plugin.Exists() {
		l.checkPlugin(user, plugin)
	}
	if provider := user.Body.Map("auth-provider"); provider.Exists() && provider.Text("name") != "oidc" {
		name := provider.Text("name")
		successor, known := map[string]string{"gcp": "gke-gcloud-auth-plugin", "azure": "kubelogin", "openstack": "client-keystone-auth"}[name]
		if !known {
			successor = "the provider's own"
		}
		l.add(report.Error, "auth-provider-removed", user.At("auth-provider"), "%s uses the auth provider %q, which kubectl no longer has", user, name).
			advise("Switch to an exec plugin: %s", successor)
	}
}

func (l *linter) checkCertificate(user access.Entry) {
	certificate, certificateUsable := l.checkMaterial(user, access.CertificateKey)
	key, keyUsable := l.checkMaterial(user, access.KeyKey)
	if !certificateUsable {
		return
	}
	leaf := access.Leaf(certificate.Data)
	if leaf != nil {
		window := l.Window
		if certificate.Source != nil && path.Base(certificate.Source.Path) == RotatingName {
			window = RotationWindow(leaf, window)
		}
		if finding, due := Expiry("certificate", leaf, window); due {
			l.add(finding.Severity, finding.Code, user.At(certificate.Key), "the client certificate of %s %s", user, finding.Message).
				advise("Run `%s renew`", Command)
		}
	}
	if !keyUsable && key.Key != "" {
		return
	}
	switch err := access.PairProblem(certificate.Data, key.Data); {
	case errors.Is(err, access.ErrKeyMismatch):
		l.add(report.Error, "key-mismatch", user.At(key.Key), "%s: %v", user, err).advise("Copy both again from one source, or run `%s renew`", Command)
	case err != nil && !errors.Is(err, access.ErrExpired):
		l.add(report.Error, "bad-certificate", user.At(certificate.Key), "%s: %v", user, err).advise("Copy it again from its source, or run `%s renew`", Command)
	}
}

func (l *linter) checkPlugin(user access.Entry, plugin document.Map) {
	const group = "client.authentication.k8s.io/"
	file := user.File
	l.checkKeys(file, plugin, document.ExecKeys)
	place := file.At(plugin.Line("apiVersion"))
	switch version := strings.TrimPrefix(plugin.Text("apiVersion"), group); {
	case version == "v1alpha1":
		l.add(report.Error, "exec-v1alpha1", place, "the exec plugin of %s uses v1alpha1, which kubectl dropped in 1.24", user).
			mend(file, "raise it to v1beta1; the plugin itself may need an upgrade to speak that", file.Doc.Set(plugin, "apiVersion", group+"v1beta1"))
	case version == "v1" && plugin.Text("interactiveMode") == "":
		l.add(report.Error, "exec-interactive-mode", place, "the exec plugin of %s lacks interactiveMode, which v1 requires", user).
			mend(file, "set it to IfAvailable, as v1beta1 assumes", file.Doc.Set(plugin, "interactiveMode", "IfAvailable"))
	case version != "v1" && version != "v1beta1":
		l.add(report.Error, "exec-version", place, "the exec plugin of %s has no apiVersion that kubectl knows", user).
			advise("Set it to %sv1 or v1beta1, whichever the plugin speaks", group)
	}
}

// tokenExpiry reads the claim of a JWT. It checks no signature: the server does that.
func tokenExpiry(token string) (expiry time.Time, known bool) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return expiry, false
	}
	var claims struct{ Exp int64 }
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return expiry, false
	}
	return time.Unix(claims.Exp, 0), claims.Exp != 0
}
