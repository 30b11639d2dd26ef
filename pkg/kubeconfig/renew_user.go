package kubeconfig

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/csr"
	"github.com/kubestead/kubestead/pkg/kubeconfig/journal"
	"github.com/kubestead/kubestead/pkg/report"
)

const fromAdvice = "pass --from HOST, to have a control plane sign over ssh"

func (r *renewal) planUser(ctx context.Context, plan *Plan) (report.Findings, error) {
	site := plan.site
	current, err := site.currentContext(r.Context)
	if err != nil {
		return nil, err
	}
	user, old := current.User, current.Certificate()
	if old == nil {
		return nil, fmt.Errorf("context %q has no readable client certificate, so there is none to renew: `%s check` says more", current.Name, command)
	}
	trusted := current.Cluster.Material(access.CAKey).Data
	authority, err := checkAuthority(current.Cluster.At(""), trusted)
	if err != nil {
		return nil, err
	}
	problem, why := current.CredentialProblem(), "the certificate "+access.Expiry(old)
	if problem != nil {
		why = problem.Error()
	} else if !due(old, authority, r.Window) {
		return report.Findings{site.finding(report.Info, "not-due", user.At(""), why, "To renew it now, widen --within")}, nil
	}
	if err := site.checkUnshared(user); err != nil {
		return nil, fmt.Errorf("%s: %w", user, err)
	}
	// A trial finds what cannot be edited before anything is signed.
	trial, err := user.Store(access.Pair{Certificate: []byte("trial"), Key: []byte("trial")})
	if err != nil {
		return nil, unusable(user.File.Path, err, "repair")
	}
	sign, how, err := r.userSigner(ctx, old, trusted, problem)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", user, err)
	}
	plan.issue(trial[0].Before.Path, why+": get a new one for "+old.Subject.CommonName+" "+how, func(ctx context.Context) ([]journal.Edit, error) {
		pair, err := sign(ctx)
		if err != nil {
			return nil, err
		}
		return user.Store(pair)
	})
	plan.verify = func(ctx context.Context) error { return r.verifyUser(ctx, site) }
	return nil, nil
}

func (r *renewal) userSigner(ctx context.Context, old *x509.Certificate, trusted []byte, problem error) (sign func(context.Context) (access.Pair, error), how string, err error) {
	switch {
	case r.From != nil:
		signer, err := r.signerFor(ctx, trusted)
		return func(ctx context.Context) (access.Pair, error) { return signer.Client(ctx, old.Subject) }, "from " + r.From.String(), err
	case problem != nil:
		return nil, "", fmt.Errorf("%w, so it cannot ask the cluster for a new one: %s", problem, fromAdvice)
	case slices.Contains(old.Subject.Organization, "system:masters"):
		return nil, "", errors.New("the CSR API signs nothing for the group system:masters: " + fromAdvice)
	}
	client, err := r.Connect("")
	if err == nil {
		err = client.Require(ctx, csr.Rights)
	}
	return func(ctx context.Context) (access.Pair, error) { return csr.Renew(ctx, client, old, r.Progress) }, "through the CSR API", err
}

// verifyUser fails only if the server turns the new certificate down. One that is down may be waiting for its own renewal.
func (r *renewal) verifyUser(ctx context.Context, site *Site) error {
	if err := site.observe(ctx); err != nil {
		return err
	}
	current, err := site.currentContext(r.Context)
	if err != nil {
		return err
	}
	client, err := current.Connect(site.route())
	if err != nil {
		return err
	}
	defer client.Close()
	switch outcome := client.Probe(ctx, r.ProbeTimeout); outcome.State {
	case access.OK:
		r.Progress.Infof("The server accepts the new certificate, which %s", access.Expiry(current.Certificate()))
	case access.Rejected:
		return errors.New("the server rejects the new certificate")
	default:
		r.Progress.Warnf("The new certificate could not be tried: the server %s", outcome.Cause)
	}
	return nil
}
