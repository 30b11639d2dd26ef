package lint

import (
	"crypto/x509"
	"slices"
	"strings"
	"time"

	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/report"
)

func (l *linter) checkCluster(cluster access.Entry) {
	l.checkServer(cluster)
	authority, usable := l.checkMaterial(cluster, access.CAKey)
	if cluster.Body.Bool("insecure-skip-tls-verify") {
		place := cluster.At("insecure-skip-tls-verify")
		if authority.Key != "" {
			l.add(report.Error, "ca-and-insecure", place, "%s has both a CA and insecure-skip-tls-verify, which kubectl refuses", cluster).
				advise("Remove insecure-skip-tls-verify, or else the CA")
		} else {
			l.add(report.Warning, "insecure", place, "%s does not verify its server, so anyone in between can take the credential", cluster).
				advise("Set certificate-authority in its place")
		}
	}
	if !usable {
		return
	}
	longest := access.LongestLasting(authority.Data)
	if longest == nil {
		l.add(report.Error, "bad-certificate", cluster.At(authority.Key), "the CA of %s is not a PEM certificate", cluster).
			advise("Copy it again from the cluster's ca.crt")
		return
	}
	if finding, due := Expiry("ca", longest, l.Window); due {
		l.add(finding.Severity, finding.Code, cluster.At(authority.Key), "the CA of %s %s", cluster, finding.Message).
			advise(NewCAAdvice)
	}
}

func (l *linter) checkServer(cluster access.Entry) {
	server := cluster.Body.Text("server")
	_, err := access.ParseServer(server)
	miscased := slices.ContainsFunc(cluster.Body.Keys(), func(key string) bool { return document.ProperKey(key, []string{"server"}) != "" && key != "server" })
	switch _, errWithScheme := access.ParseServer("https://" + server); {
	case server == "" && miscased:
	case server == "":
		l.add(report.Error, "no-server", cluster.At("server"), "%s has no server, so kubectl falls back to localhost:8080", cluster).
			advise("Set it with `%s endpoint URL`", Command)
	case !strings.Contains(server, "://") && errWithScheme == nil:
		l.add(report.Error, "server-without-scheme", cluster.At("server"), "the server of %s lacks https://, so kubectl speaks plain HTTP to it", cluster).
			mend(cluster.File, "put https:// in front", cluster.File.Doc.Set(cluster.Body, "server", "https://"+server))
	case err != nil:
		l.add(report.Error, "bad-server", cluster.At("server"), "%s: %v", cluster, err).advise("Set it with `%s endpoint URL`", Command)
	}
}

// Expiry returns a finding, with a code that begins with what, if a certificate ends within the window.
func Expiry(what string, certificate *x509.Certificate, window time.Duration) (finding report.Finding, due bool) {
	finding = report.Finding{Severity: report.Warning, Code: what + "-expiring", Message: access.Expiry(certificate)}
	if access.Expired(certificate) {
		finding.Severity, finding.Code = report.Error, what+"-expired"
	}
	return finding, time.Until(certificate.NotAfter) < window
}
