package access

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
)

// Context is a context with the cluster and user that it resolves to.
type Context struct {
	Entry
	Cluster, User Entry
}

// Resolve returns a context, or for "" the current one.
func (s *Set) Resolve(name string) (Context, error) {
	if name = cmp.Or(name, s.Current); name == "" {
		return Context{}, errors.New("no current-context is set")
	}
	resolved := Context{Entry: s.Find(document.Context, name)}
	if resolved.File == nil {
		return resolved, fmt.Errorf("there is no context %q", name)
	}
	resolved.Cluster = s.Find(document.Cluster, resolved.Body.Text("cluster"))
	resolved.User = s.Find(document.User, resolved.Body.Text("user"))
	if resolved.Cluster.File == nil {
		return resolved, fmt.Errorf("context %q names cluster %q, which does not exist", name, resolved.Body.Text("cluster"))
	}
	return resolved, nil
}

// Current returns the current context of a file that stands alone, as a node's files do.
func (f *File) Current() (Context, error) {
	if f.Problem != nil {
		return Context{}, f.Problem
	}
	return Merge(f).Resolve("")
}

// Server is the cluster's address as it is written.
func (c Context) Server() string { return c.Cluster.Body.Text("server") }

// Certificate returns the client certificate, or nil.
func (c Context) Certificate() *x509.Certificate { return Leaf(c.User.Material(CertificateKey).Data) }

// Identity says as whom the context connects, as far as the file tells.
func (c Context) Identity() string {
	user := c.User.Body
	switch certificate := c.Certificate(); {
	case certificate != nil:
		return certificate.Subject.CommonName
	case user.Map("exec").Exists():
		return "(exec plugin)"
	case user.Map("auth-provider").Exists():
		return "(auth provider)"
	case user.Text("token") != "" || user.Text("tokenFile") != "":
		return "(token)"
	default:
		return user.Text("username")
	}
}

// CredentialProblem says why the user's credential cannot work, as far as that shows without asking a server.
func (c Context) CredentialProblem() error {
	if name := c.Body.Text("user"); name != "" && c.User.File == nil {
		return fmt.Errorf("user %q does not exist", name)
	}
	return c.User.CredentialProblem()
}
