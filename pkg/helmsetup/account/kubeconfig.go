package account

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/userfile"
)

const (
	// MinLifetime is the shortest life for which the API server issues a token.
	MinLifetime = 10 * time.Minute
	// reuseWindow is how long a token counts as just issued, so that a repeated run changes nothing.
	reuseWindow = time.Minute
)

// Kubeconfig is the file that holds an account's token.
type Kubeconfig struct {
	Changed bool      `json:"changed"`
	Path    string    `json:"path"`
	Expires time.Time `json:"expires,omitzero"`
}

type credentialFile struct {
	client   *kube.Client
	account  Account
	path     string
	lifetime time.Duration
	cluster  *clientcmdapi.Cluster
	// content and token are those of an earlier run's file.
	content []byte
	token   string
}

// openCredentialFile refuses, before anything is granted, a path whose content would be lost.
func openCredentialFile(client *kube.Client, account Account, path string, lifetime time.Duration) (*credentialFile, error) {
	config := client.Config
	file := &credentialFile{client: client, account: account, path: path, lifetime: lifetime, cluster: &clientcmdapi.Cluster{
		Server: config.Host, TLSServerName: config.ServerName, InsecureSkipTLSVerify: config.Insecure, CertificateAuthorityData: config.CAData,
	}}
	var err error
	if len(config.CAData) == 0 && config.CAFile != "" {
		if file.cluster.CertificateAuthorityData, err = userfile.Read(config.CAFile, userfile.MiB); err != nil {
			return nil, err
		}
	}
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", path, err)
		}
		return file, nil
	} else if err != nil {
		return nil, err
	}
	if info.Mode().IsRegular() {
		if file.content, err = userfile.Read(path, userfile.MiB); err != nil || len(file.content) == 0 {
			return file, err
		}
		earlier, err := clientcmd.Load(file.content)
		if err == nil && len(earlier.AuthInfos) == 1 && len(earlier.Clusters) == 1 && earlier.AuthInfos[account.user()] != nil {
			file.token = earlier.AuthInfos[account.user()].Token
			return file, nil
		}
	}
	return nil, fmt.Errorf("%s exists and is not a kubeconfig that was written for account %s, so it is left alone: name another file", path, account)
}

func (f *credentialFile) refresh(ctx context.Context, dryRun bool) (*Kubeconfig, error) {
	result := &Kubeconfig{Path: f.path}
	accounts := f.client.CoreV1().ServiceAccounts(f.account.Namespace)
	live, err := accounts.Get(ctx, f.account.Name, metav1.GetOptions{})
	if err == nil && f.isFresh(live.UID) {
		result.Expires = claimsOf(f.token).expires()
		return result, nil
	} else if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	if result.Changed = true; dryRun {
		return result, nil
	}

	var issued *authenticationv1.TokenRequest
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: ptr.To(int64(f.lifetime.Seconds()))}}
	if err := kube.Retry(ctx, func() (err error) {
		issued, err = accounts.CreateToken(ctx, f.account.Name, request, metav1.CreateOptions{})
		return err
	}); err != nil {
		return nil, err
	}
	content, err := f.render(issued.Status.Token)
	if err != nil {
		return nil, err
	}
	result.Expires = issued.Status.ExpirationTimestamp.UTC()
	return result, host.Local().Write(ctx, host.File{Path: f.path, Target: f.path, Mode: 0o600, UID: -1, GID: -1, Data: content})
}

// isFresh reports whether the file is what this run would write, apart from a token that is at most reuseWindow older.
func (f *credentialFile) isFresh(account types.UID) bool {
	claims := claimsOf(f.token)
	wanted, err := f.render(f.token)
	info, statErr := os.Stat(f.path)
	return err == nil && statErr == nil && bytes.Equal(wanted, f.content) &&
		(info.Mode().Perm() == 0o600 || runtime.GOOS == "windows") &&
		claims.Kubernetes.ServiceAccount.UID == account && (f.lifetime-time.Until(claims.expires())).Abs() < reuseWindow
}

func (f *credentialFile) render(token string) ([]byte, error) {
	account := f.account
	namespace := account.Namespace
	if len(account.Namespaces) > 0 && !slices.Contains(account.Namespaces, namespace) {
		namespace = account.Namespaces[0]
	}
	return clientcmd.Write(clientcmdapi.Config{
		CurrentContext: account.Name,
		Contexts:       map[string]*clientcmdapi.Context{account.Name: {Cluster: account.Name, AuthInfo: account.user(), Namespace: namespace}},
		Clusters:       map[string]*clientcmdapi.Cluster{account.Name: f.cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{account.user(): {Token: token}},
	})
}

type claims struct {
	Expiry     int64 `json:"exp"`
	Kubernetes struct {
		ServiceAccount struct {
			UID types.UID `json:"uid"`
		} `json:"serviceaccount"`
	} `json:"kubernetes.io"`
}

func (c claims) expires() time.Time { return time.Unix(c.Expiry, 0).UTC() }

// claimsOf reads a token without checking its signature. An unreadable one counts as long expired.
func claimsOf(token string) (result claims) {
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		_ = json.Unmarshal(payload, &result)
	}
	return result
}
