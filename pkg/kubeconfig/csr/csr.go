// Package csr renews a client certificate through the cluster's certificates API.
package csr

import (
	"bytes"
	"cmp"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"sync"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certificatesclient "k8s.io/client-go/kubernetes/typed/certificates/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/report"
)

// Rights are what Renew needs. It also approves and removes its own request, if it may.
var Rights = kube.Rights("", "certificatesigningrequests.certificates.k8s.io", "create", "get", "list", "watch")

type request = certificatesv1.CertificateSigningRequest

// Renew returns a certificate with the old one's subject and a new key, which never leaves this process.
func Renew(ctx context.Context, client *kube.Client, old *x509.Certificate, progress report.Progress) (pair access.Pair, err error) {
	key, err := keyLike(old)
	if err != nil {
		return pair, err
	}
	// The name follows from the old certificate, so that a rerun finds what a killed run left.
	wanted := &request{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("kubeconfig-fix-%.6x", sha256.Sum256(old.Raw))}}
	wanted.Spec.SignerName = certificatesv1.KubeAPIServerClientSignerName
	wanted.Spec.Usages = []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth}
	if wanted.Spec.Request, err = certutil.MakeCSRFromTemplate(key, &x509.CertificateRequest{RawSubject: old.RawSubject}); err != nil {
		return pair, err
	}
	if pair.Key, err = keyutil.MarshalPrivateKeyToPEM(key); err != nil {
		return pair, err
	}

	requests := client.CertificatesV1().CertificateSigningRequests()
	// The Rights have been checked, so a refusal is that of an API server which has just restarted.
	insist := func(step func() error) error {
		return kube.OutlastRefusal(ctx, func() error { return kube.Retry(ctx, step) })
	}
	if err := insist(func() error { return submit(ctx, requests, wanted) }); err != nil {
		return pair, fmt.Errorf("cannot ask for a certificate: %w", err)
	}
	defer func() {
		ctx, cancel := kube.CleanupContext(ctx)
		defer cancel()
		// The cluster removes it by itself within a day.
		_ = kube.Delete(ctx, requests.Delete, &metav1.ObjectMeta{Name: wanted.Name})
	}()
	// Approving is no checked right, so the user hears of a refusal at once, though it may pass.
	announce := sync.OnceFunc(func() {
		progress.Infof("The server does not let this account approve its own request. Waiting for an admin to run: kubectl certificate approve %s", wanted.Name)
	})
	if err := insist(func() error {
		err := approve(ctx, requests, wanted.Name)
		if apierrors.IsForbidden(err) {
			announce()
		}
		return err
	}); err != nil && !apierrors.IsForbidden(err) {
		return pair, fmt.Errorf("cannot approve request %s: %w", wanted.Name, err)
	}
	var issued *request
	if err := insist(func() (err error) {
		issued, err = kube.Await(ctx, requests, wanted.Name, isIssued)
		return err
	}); err != nil {
		return pair, fmt.Errorf("request %s got no certificate: %w", wanted.Name, err)
	}
	pair.Certificate = issued.Status.Certificate
	return pair, access.PairProblem(pair.Certificate, pair.Key)
}

func keyLike(old *x509.Certificate) (crypto.Signer, error) {
	switch key := old.PublicKey.(type) {
	case *rsa.PublicKey:
		return rsa.GenerateKey(rand.Reader, max(2048, key.N.BitLen()))
	case *ecdsa.PublicKey:
		return ecdsa.GenerateKey(key.Curve, rand.Reader)
	default:
		return ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
}

func submit(ctx context.Context, requests certificatesclient.CertificateSigningRequestInterface, wanted *request) error {
	_, err := requests.Create(ctx, wanted, metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	existing, err := requests.Get(ctx, wanted.Name, metav1.GetOptions{})
	if err != nil || bytes.Equal(existing.Spec.Request, wanted.Spec.Request) {
		return err
	}
	// The key of that request died with its run. An account that may not remove it takes another name.
	if err := requests.Delete(ctx, wanted.Name, metav1.DeleteOptions{}); apierrors.IsForbidden(err) {
		wanted.Name += fmt.Sprintf("-%.3x", sha256.Sum256(wanted.Spec.Request))
	} else if err != nil {
		return err
	}
	_, err = requests.Create(ctx, wanted, metav1.CreateOptions{})
	return err
}

func approve(ctx context.Context, requests certificatesclient.CertificateSigningRequestInterface, name string) error {
	latest, err := requests.Get(ctx, name, metav1.GetOptions{})
	if err != nil || len(latest.Status.Conditions) > 0 {
		return err
	}
	latest.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{
		Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue, Reason: "KubeconfigFixRenew", Message: "Renewed by its own holder",
	}}
	_, err = requests.UpdateApproval(ctx, name, latest, metav1.UpdateOptions{})
	return err
}

func isIssued(latest *request) (bool, error) {
	if latest == nil {
		return false, errors.New("someone removed it")
	}
	for _, condition := range latest.Status.Conditions {
		if condition.Type == certificatesv1.CertificateDenied || condition.Type == certificatesv1.CertificateFailed {
			return false, fmt.Errorf("%s: %s", condition.Type, cmp.Or(condition.Message, condition.Reason))
		}
	}
	return len(latest.Status.Certificate) > 0, nil
}
