package kubeconfig

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/kubeconfig/node"
	"github.com/kubestead/kubestead/pkg/report"
)

// RenewOptions say what is due, and who signs.
type RenewOptions struct {
	// Window is how long before its end a certificate is renewed.
	Window time.Duration
	// From is a control plane that signs for the user, or for workers. It may be nil.
	From *Site
	// Server is that of a file that is made anew, if its old one is lost.
	Server string
}

// renewal is one run of Renew.
type renewal struct {
	*Run
	RenewOptions
}

// Renew replaces the credentials that are missing, corrupt, expired or about to expire.
func (r *Run) Renew(ctx context.Context, options RenewOptions) (*Result, error) {
	return r.change(ctx, "renew", func(result *Result) error {
		if from := options.From; from != nil {
			defer from.machine.Close()
			if err := from.observe(ctx); err != nil {
				return from.about(err)
			}
		}
		renewal := &renewal{r, options}
		plans, err := r.planEach(ctx, result, "renew", func(plan *Plan) (report.Findings, error) {
			if plan.site.node == nil {
				return renewal.planUser(ctx, plan)
			}
			return renewal.planNode(ctx, plan)
		})
		if err != nil {
			return err
		}
		return r.carryOut(ctx, result, plans)
	})
}

// due reports whether a new certificate would be of use: none can outlast its CA.
func due(certificate, authority *x509.Certificate, window time.Duration) bool {
	const slack = time.Hour
	return access.Expired(certificate) ||
		time.Until(certificate.NotAfter) < window && (authority == nil || authority.NotAfter.After(certificate.NotAfter.Add(slack)))
}

// signerFor returns the kubeadm of a control plane that has the key of a cluster's CA.
func (r *renewal) signerFor(ctx context.Context, authority []byte) (signer *node.Signer, err error) {
	err = errors.New("only a control plane can sign a new one: name one with --from HOST")
	if r.From != nil {
		err = fmt.Errorf("%s is not a control plane of this cluster: it has another CA, or none", r.From)
	}
	for _, site := range append([]*Site{r.From}, r.Sites...) {
		if site == nil || !site.isControlPlane() || !access.ShareCA(site.node.TrustedCA(), authority) {
			continue
		}
		if signer, err = site.node.Signer(ctx); err == nil {
			return signer, nil
		}
		err = site.about(err)
	}
	return nil, err
}

// checkAuthority fails for a bundle whose every CA has expired, and otherwise returns the one that lasts longest.
func checkAuthority(place string, bundle []byte) (*x509.Certificate, error) {
	longest := access.LongestLasting(bundle)
	if longest != nil && access.Expired(longest) {
		return nil, node.ExpiredCA(place, longest)
	}
	return longest, nil
}

// checkUnshared fails if a new certificate and key for one user would spoil those of another.
func (s *Site) checkUnshared(user access.Entry) error {
	for _, file := range s.files() {
		for _, other := range file.Entries(document.User) {
			if path := user.SharesHalf(other); path != "" {
				return fmt.Errorf("renewing replaces %s, which %s at %s needs as it is: give one of them its own copy first", document.Printable(path), other, other.At(""))
			}
		}
	}
	return nil
}
