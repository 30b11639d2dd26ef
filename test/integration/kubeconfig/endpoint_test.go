package kubeconfig_test

import (
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fixtures "github.com/kubestead/kubestead/test/fixtures/kubeconfig"
)

func byName(url string) string { return strings.Replace(url, "127.0.0.1", "localhost", 1) }

func TestEndpointOnANodeMovesOnlyTheServersThatAreWrong(t *testing.T) {
	c, p := fixtures.NewControlPlane(t, "RSA-2048"), newPerson(t)
	balancer := c.Serve(fixtures.Answers{})
	// Each of these passes a grep for the new URL.
	c.Write("admin.conf", "# to be "+balancer+"\n"+c.Read("admin.conf"))
	c.Replace("super-admin.conf", "clusters:\n", "clusters:\n- {name: unused, cluster: {server: '"+balancer+"'}}\n")
	before := fixtures.Snapshot(t, c.Dir, true)

	p.fix("endpoint", balancer, "--kube-dir", c.Dir, "--dry-run").OK("-    server: "+fixtures.DeadURL, "+    server: "+balancer, "Dry run")
	require.Equal(t, before, fixtures.Snapshot(t, c.Dir, true))

	p.fix("endpoint", balancer, "--kube-dir", c.Dir).OK("scheduler.conf: it stays at " + c.Own + ", its own node's API server")
	for name, file := range fixtures.Snapshot(t, c.Dir, false) {
		want := before[name]
		want.Content = strings.Replace(want.Content, fixtures.DeadURL+"\n", balancer+"\n", 1)
		assert.Equal(t, want, file, name)
	}
	assert.Equal(t, balancer, c.Server("super-admin.conf"))
	after := fixtures.Snapshot(t, c.Dir, true)
	assert.False(t, p.changes("endpoint", strings.ToUpper(balancer)+"/", "--kube-dir", c.Dir))
	assert.Equal(t, after, fixtures.Snapshot(t, c.Dir, true))
	fixtures.RequireSecretsPrivate(t, c.Dir)

	p.fix("undo", "--kube-dir", c.Dir).OK()
	assert.Equal(t, before, fixtures.Snapshot(t, c.Dir, false))
	assert.False(t, p.changes("undo", "--kube-dir", c.Dir))
}

func TestAllFilesKeepsTheKubeletsReferencesAndNamesWhatNeedsARestart(t *testing.T) {
	c, p := fixtures.NewControlPlane(t, ecdsa), newPerson(t)
	pem, balancer := rotate(c), c.Serve(fixtures.Answers{})
	p.fix("renew", "--kube-dir", c.Dir, "--kubelet-cert-dir", c.Path("kubelet")).OK("point it at the certificate that the kubelet rotates")

	p.fix("endpoint", balancer, "--kube-dir", c.Dir, "--all-files").OK("in need of a restart: kubelet, kube-controller-manager, kube-scheduler")
	for _, name := range fixtures.Confs {
		assert.Equal(t, balancer, c.Server(name))
	}
	assert.Equal(t, 2, strings.Count(c.Read("kubelet.conf"), pem))
}

func TestEndpointRefusesWhatWouldNotWork(t *testing.T) {
	c, other := fixtures.NewControlPlane(t, ecdsa), fixtures.NewControlPlane(t, ecdsa)
	p := withConfig(t, working(c))
	before := fixtures.Snapshot(t, c.Dir, true)
	for url, cause := range map[string]string{
		"https://127.0.0.1:2": "connection refused",
		fixtures.Hanging(t):   "no answer within",
		other.Own:             "it is another cluster",
		byName(other.Own):     "it is another cluster",
		byName(c.Own):         "lacks the name localhost; it is valid for ",
		c.Serve(fixtures.Answers{NotReady: true}): "/readyz gives status 500",
		c.Own + "/wrong": "not a Kubernetes API server",
	} {
		limit := "--request-timeout=" + map[bool]string{true: "200ms", false: "1m"}[cause == "no answer within"]
		p.fix("endpoint", url, limit).Exits(1, cause)
		p.fix("endpoint", url, limit, "--kube-dir", c.Dir, "--yes").Exits(1, cause)
	}
	assert.Equal(t, working(c), p.Read(config))
	assert.Equal(t, before, fixtures.Snapshot(t, c.Dir, true))

	p.fix("endpoint", "https://127.0.0.1:2", "--no-probe").OK()
	assert.Equal(t, "https://127.0.0.1:2", p.Server(config))
}

func TestAnotherClusterWithTheSameCAIsRefused(t *testing.T) {
	c := fixtures.NewControlPlane(t, ecdsa)
	// The old endpoint's time to connect follows from the new one's, so a slow one leaves room on a busy machine.
	clone := c.Serve(fixtures.Answers{UID: "other", Before: sync.OnceFunc(func() { time.Sleep(time.Second) })})
	withConfig(t, working(c)).fix("endpoint", clone, "--request-timeout=1m").Exits(1, "its kube-system has another UID")
}

func TestAllFilesChangeOrNone(t *testing.T) {
	c, other, p := fixtures.NewControlPlane(t, ecdsa), fixtures.NewControlPlane(t, ecdsa), newPerson(t)
	original := c.Read("super-admin.conf")
	for cause, spoil := range map[string]func(){
		"super-admin.conf: line": func() { c.Write("super-admin.conf", "users: [") },
		"it is another cluster":  func() { c.Write("super-admin.conf", other.Read("super-admin.conf")) },
		"cannot write " + c.Dir:  func() { c.Write(".super-admin.conf.kubestead-new/in-the-way", "") },
	} {
		c.Write("super-admin.conf", original)
		require.NoError(t, os.RemoveAll(c.Path(".super-admin.conf.kubestead-new")))
		spoil()
		before := fixtures.Snapshot(t, c.Dir, false)
		p.fix("endpoint", c.Own, "--kube-dir", c.Dir).Exits(1, cause)
		require.Equal(t, before, fixtures.Snapshot(t, c.Dir, false))
	}
}

func TestEndpointEditsTheFileThatKubectlUses(t *testing.T) {
	c, p := fixtures.NewControlPlane(t, ecdsa), newPerson(t)
	const first = "current-context: mine\ncontexts:\n- {name: mine, context: {cluster: kubernetes, user: me}}\nusers:\n- {name: me, user: {token: " + fixtures.Token + "}}\n"
	p.Write("first", first)
	p.Write("second", c.Read("admin.conf"))
	p.Write("third", c.Read("admin.conf"))
	p = p.with("KUBECONFIG=first::missing:second:third")

	p.fix("endpoint", c.Own).OK("also used by kubernetes-admin@kubernetes")
	assert.Equal(t, []string{first, working(c), c.Read("admin.conf")}, []string{p.Read("first"), p.Read("second"), p.Read("third")})
	p.fix("endpoint", c.Own, "--context=typo").Exits(1, `there is no context "typo"`)
	p.Write("first", strings.Replace(first, fixtures.Token, "revoked", 1))
	p.fix("endpoint", c.Serve(fixtures.Answers{})).Exits(1, "rejects the credential")
}

func TestAMissingNameIsAddedToTheServingCertificateOnlyOnRequest(t *testing.T) {
	c, p := fixtures.NewControlPlane(t, ecdsa), newPerson(t)
	old, named := c.Certificate("pki/apiserver.crt"), byName(c.Own)
	p.fix("endpoint", named, "--kube-dir", c.Dir, "--yes").Exits(1, "--reissue-cert")

	key := c.Read("pki/ca.key")
	require.NoError(t, os.Remove(c.Path("pki/ca.key")))
	p.fix("endpoint", named, "--kube-dir", c.Dir, "--reissue-cert").Exits(1, "external CA")
	c.Write("pki/ca.key", key)

	p.fix("endpoint", named, "--kube-dir", c.Dir, "--reissue-cert").OK("keep the old names")
	reissued := c.Certificate("pki/apiserver.crt")
	assert.ElementsMatch(t, append(old.DNSNames, "localhost"), reissued.DNSNames)
	assert.ElementsMatch(t, old.IPAddresses, reissued.IPAddresses)
	assert.Equal(t, old.PublicKeyAlgorithm, reissued.PublicKeyAlgorithm)
	p.Run("kubectl", "version", "--kubeconfig", c.Path("admin.conf")).OK("v1.34.3")
	assert.False(t, p.changes("endpoint", named, "--kube-dir", c.Dir, "--reissue-cert"))
}

func TestUndoDoesNotLoseALaterChangeOrGoFurtherBack(t *testing.T) {
	c := fixtures.NewControlPlane(t, ecdsa)
	p, second := withConfig(t, c.Read("admin.conf")), c.Serve(fixtures.Answers{})
	assert.False(t, p.changes("undo"))
	p.fix("endpoint", c.Own).OK()
	p.fix("endpoint", second).OK()
	p.Write("other", c.Read("admin.conf"))
	p.fix("endpoint", second, "--kubeconfig=other").OK()
	p.Write(config, p.Read(config)+"# mine\n")

	p.fix("undo").Exits(1, "has changed since", "--force")
	p.fix("undo", "--force").OK()
	assert.Equal(t, working(c), p.Read(config))
	assert.Equal(t, second, p.Server("other"))
	p.fix("undo").OK("already undone", "Nothing to change")

	var history struct{ Changes []struct{ ID, State string } }
	p.fix("undo", "--list", "-o", "json").OK().JSON(&history)
	require.Len(t, history.Changes, 3)
	p.fix("undo", "--id", history.Changes[0].ID).OK()
	assert.Equal(t, c.Read("admin.conf"), p.Read(config))
	p.fix("undo", "--id=none").Exits(1, "--list")
}

func TestAChangeWhoseUndoWasTakenBackCanBeUndoneAgain(t *testing.T) {
	c := fixtures.NewControlPlane(t, ecdsa)
	p := withConfig(t, c.Read("admin.conf"))
	p.fix("endpoint", c.Own).OK()
	p.fix("undo").OK()
	var history struct{ Changes []struct{ ID string } }
	p.fix("undo", "--list", "-o", "json").OK().JSON(&history)
	p.fix("undo", "--id", history.Changes[1].ID).OK()
	require.Equal(t, working(c), p.Read(config))

	p.fix("undo").OK("Done.")
	assert.Equal(t, c.Read("admin.conf"), p.Read(config))
}
