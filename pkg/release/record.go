package release

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	helmrelease "helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
)

const (
	recordType = "helm.sh/release.v1"
	recordKey  = "release"
	// leaseAnnotation marks a record that was written under the release's Lease. Helm drops it when it writes one.
	leaseAnnotation = "kubestead.io/lease"
)

// Status is Helm's word for the state of a revision.
type Status string

// The states in which a revision ends, or from which it is removed.
const (
	Deployed     Status = "deployed"
	Failed       Status = "failed"
	Superseded   Status = "superseded"
	Uninstalling Status = "uninstalling"
	Uninstalled  Status = "uninstalled"
)

// Pending reports whether a run is at work on the revision, or was cut off.
func (s Status) Pending() bool { return strings.HasPrefix(string(s), "pending-") }

// Revision is one stored revision of a release.
type Revision struct {
	Number int       `json:"revision"`
	Status Status    `json:"status"`
	Chart  ChartInfo `json:"chart"`
	// Values are the user's, without the chart's defaults. Chart.Effective adds those.
	Values  Values    `json:"-"`
	Updated time.Time `json:"updated"`

	manifest string
}

// Objects returns what the revision rendered.
func (r *Revision) Objects() ([]Object, error) { return parseManifest(r.manifest) }

// record is a revision in Helm's storage format: a Secret with base64 of gzip of JSON.
type record struct {
	secret  *corev1.Secret
	content *helmrelease.Release
}

func (r *record) number() int    { return revisionNumber(r.secret) }
func (r *record) status() Status { return Status(r.secret.Labels["status"]) }

func revisionNumber(secret metav1.Object) int {
	number, _ := strconv.Atoi(secret.GetLabels()["version"])
	return number
}

// open decodes the content, which most records of a history never need.
func (r *record) open() error {
	if r.content != nil {
		return nil
	}
	var content helmrelease.Release
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(r.secret.Data[recordKey])))
	if err == nil {
		err = json.NewDecoder(unzipped).Decode(&content)
	}
	if err != nil || content.Info == nil {
		return fmt.Errorf("the release record in Secret %s/%s is damaged: restore it from a backup, or delete it to fall back on the revision before", r.secret.Namespace, r.secret.Name)
	}
	r.content = &content
	return nil
}

// revision needs an open record.
func (r *record) revision() *Revision {
	return &Revision{
		Number: r.number(), Status: r.status(), Chart: infoOf(r.content.Chart),
		Values: Merge(r.content.Config), Updated: r.content.Info.LastDeployed.Time, manifest: r.content.Manifest,
	}
}

// seal writes the content into the Secret.
func (r *record) seal() error {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	if err := json.NewEncoder(zipper).Encode(r.content); err != nil {
		return err
	}
	if err := zipper.Close(); err != nil {
		return err
	}
	r.secret.Data = map[string][]byte{recordKey: base64.StdEncoding.AppendEncode(nil, zipped.Bytes())}
	if len(r.secret.Data[recordKey]) > corev1.MaxSecretSize {
		return fmt.Errorf("release %s would not fit into the 1 MiB that Helm can store: shorten the values", r.content.Name)
	}
	maps.Copy(r.secret.Labels, map[string]string{
		"owner": "helm", "name": r.content.Name, "status": r.content.Info.Status.String(),
		"version": strconv.Itoa(r.content.Version), "modifiedAt": strconv.FormatInt(time.Now().Unix(), 10),
	})
	return nil
}

func (m *Manager) recordName(number int) string {
	return fmt.Sprintf("sh.helm.release.v1.%s.v%d", m.owner.name, number)
}

func (m *Manager) createRecord(ctx context.Context, fresh *record) error {
	secrets := m.client.CoreV1().Secrets(m.owner.namespace)
	err := createOnce(ctx, func() error {
		_, err := secrets.Create(ctx, fresh.secret, metav1.CreateOptions{FieldManager: fieldManager})
		return err
	})
	if apierrors.IsAlreadyExists(err) {
		return m.changedMeanwhile()
	} else if err != nil {
		return fmt.Errorf("cannot store release %s: %w", m.owner.name, err)
	}
	m.history = append(m.history, fresh)
	return nil
}

func (m *Manager) setStatus(ctx context.Context, stored *record, status Status, description string) error {
	if err := stored.open(); err != nil {
		return err
	}
	stored.content.Info.Status = helmrelease.Status(status)
	if description != "" {
		stored.content.Info.Description = description
	}
	if err := stored.seal(); err != nil {
		return err
	}
	// Helm too writes without a precondition: the Lease and the pending state keep other runs away.
	stored.secret.ResourceVersion = ""
	err := kube.Retry(ctx, func() error {
		_, err := m.client.CoreV1().Secrets(m.owner.namespace).Update(ctx, stored.secret, metav1.UpdateOptions{FieldManager: fieldManager})
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot mark revision %d of release %s as %s: %w", stored.number(), m.owner.name, status, err)
	}
	return nil
}

func (m *Manager) deleteRecord(ctx context.Context, stored *record) error {
	if err := kube.Delete(ctx, m.client.CoreV1().Secrets(m.owner.namespace).Delete, stored.secret); err != nil {
		return fmt.Errorf("cannot remove revision %d of release %s: %w", stored.number(), m.owner.name, err)
	}
	return nil
}

// createOnce retries a create, and counts finding the object as success only if an unanswered attempt may have made it.
func createOnce(ctx context.Context, create func() error) error {
	unanswered := false
	return kube.Retry(ctx, func() error {
		err := create()
		if unanswered && apierrors.IsAlreadyExists(err) {
			return nil
		}
		unanswered = unanswered || kube.Transient(err)
		return err
	})
}
