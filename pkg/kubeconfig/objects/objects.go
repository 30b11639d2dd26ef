// Package objects moves the copies of the endpoint that the cluster itself holds.
package objects

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/kubeconfig/access"
	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
	"github.com/kubestead/kubestead/pkg/report"
)

// These annotations go on a ConfigMap with its new endpoint, and come off once all that follows from it is done.
const (
	// pendingAnnotation holds a sum of the outdated signatures, or the time with which pods are restarted.
	pendingAnnotation = "kubestead.io/move-pending"
	fromAnnotation    = "kubestead.io/moved-from"
)

const lockName = "kubestead-kubeconfig-fix"

// Change is the move of one object.
type Change struct {
	Object string `json:"object"`
	From   string `json:"from"`
	To     string `json:"to"`
	// Restarts names the workloads that read the object when they start.
	Restarts []string `json:"restarts,omitempty"`
	Done     bool     `json:"done"`

	holder    holder
	workloads []*workload
}

// Move is a plan for the cluster's objects.
type Move struct {
	Changes  []*Change
	Findings report.Findings
	// Patience is how long signatures may take, and how long a rollout may stand still.
	Patience time.Duration
	Progress report.Progress

	client   *kube.Client
	endpoint *url.URL
}

// Plan finds the objects that hold another endpoint, and checks the rights to change them.
func Plan(ctx context.Context, client *kube.Client, endpoint *url.URL) (*Move, error) {
	move := &Move{client: client, endpoint: endpoint}
	if err := client.Require(ctx, rights()...); err != nil {
		return nil, err
	}
	for _, holder := range holders {
		configMap, err := client.CoreV1().ConfigMaps(holder.namespace).Get(ctx, holder.name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err == nil {
			err = move.consider(ctx, holder, configMap)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", holder, err)
		}
	}
	return move, nil
}

func rights() [][]kube.Right {
	needs := [][]kube.Right{kube.LockRights(metav1.NamespaceSystem), kube.Rights(metav1.NamespacePublic, "configmaps", "list", "watch")}
	for _, holder := range holders {
		needs = append(needs, kube.Rights(holder.namespace, "configmaps", "get", "update"))
		if holder.stage == AfterWorkers {
			for _, resource := range []string{"daemonsets.apps", "deployments.apps"} {
				needs = append(needs, kube.Rights(holder.namespace, resource, "list", "watch", "patch"))
			}
		}
	}
	return needs
}

func (m *Move) consider(ctx context.Context, holder holder, configMap *corev1.ConfigMap) error {
	current, err := holder.read(configMap.Data)
	if err != nil {
		return err
	}
	change := &Change{Object: holder.String(), From: document.Printable(current), To: m.endpoint.String(), holder: holder}
	switch pods := holder.stage == AfterWorkers; {
	case access.SameServer(current, change.To):
		if _, unfinished := configMap.Annotations[pendingAnnotation]; !unfinished {
			return nil
		}
		change.From = configMap.Annotations[fromAnnotation]
	case pods && current == "":
		return nil
	case pods && access.ViaLocalBalancer(current, change.To):
		m.note(report.Info, "local-balancer", holder, "it stays at "+change.From+", a load balancer on each node", "Point that load balancer at the control planes")
		return nil
	default:
		// A trial on a copy finds what cannot be edited before anything has changed.
		if err := holder.write(maps.Clone(configMap.Data), m.endpoint); err != nil {
			return err
		}
	}
	if configMap.Labels["app.kubernetes.io/managed-by"] == "Helm" {
		m.note(report.Warning, "helm-managed", holder, "a Helm release owns it, and its next upgrade would bring the old endpoint back", "Set the new endpoint in that release's values too")
	}
	m.Changes = append(m.Changes, change)
	if holder.stage == AfterWorkers {
		return m.findWorkloads(ctx, change)
	}
	return nil
}

func (m *Move) note(severity report.Severity, code string, about fmt.Stringer, message, fix string) {
	m.Findings = append(m.Findings, report.Finding{Severity: severity, Code: code, Object: about.String(), Message: message, Fix: fix})
}

// Lock keeps other runs from the cluster's objects.
func (m *Move) Lock(ctx context.Context) (locked context.Context, unlock func(), err error) {
	return m.client.Lock(ctx, metav1.NamespaceSystem, lockName, "kubeconfig-fix endpoint", m.Progress)
}

// Apply makes the changes of one stage.
func (m *Move) Apply(ctx context.Context, stage Stage) error {
	for _, change := range m.Changes {
		if change.holder.stage != stage {
			continue
		}
		m.Progress.Startf(change.Object, "moving to %s", change.To)
		err := m.moveTo(ctx, change, m.endpoint)
		if errors.Is(err, errStalled) {
			err = m.moveBack(ctx, change, err)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", change.Object, err)
		}
		change.Done = true
		m.Progress.Donef(change.Object, "moved")
	}
	return nil
}

func (m *Move) moveBack(ctx context.Context, change *Change, cause error) error {
	m.Progress.Failf(change.Object, "%v", cause)
	old, err := access.ParseServer(change.From)
	if err == nil {
		err = m.moveTo(ctx, change, old)
	}
	if err != nil {
		return fmt.Errorf("%w. Moving it back to %s did not help: %w", cause, change.From, err)
	}
	return fmt.Errorf("%w. It is back at %s, and its pods are ready again", cause, change.From)
}

func (m *Move) moveTo(ctx context.Context, change *Change, endpoint *url.URL) error {
	holder := change.holder
	stored, err := m.update(ctx, holder, func(configMap *corev1.ConfigMap) (bool, error) {
		current, err := holder.read(configMap.Data)
		if err != nil || access.SameServer(current, endpoint.String()) {
			return false, err
		}
		if holder.stage != BeforeNodes {
			pending := map[Stage]string{AfterControlPlanes: signatures(configMap), AfterWorkers: time.Now().UTC().Format(time.RFC3339Nano)}
			metav1.SetMetaDataAnnotation(&configMap.ObjectMeta, pendingAnnotation, pending[holder.stage])
			metav1.SetMetaDataAnnotation(&configMap.ObjectMeta, fromAnnotation, current)
		}
		return true, holder.write(configMap.Data, endpoint)
	})
	if err != nil {
		return err
	}
	pending, unfinished := stored.Annotations[pendingAnnotation]
	if !unfinished {
		return nil
	}
	if holder.stage == AfterControlPlanes {
		err = kube.OutlastRefusal(ctx, func() error { return m.awaitSignatures(ctx, holder, pending) })
	}
	for _, workload := range change.workloads {
		if err == nil {
			err = kube.OutlastRefusal(ctx, func() error { return m.restart(ctx, workload, pending) })
		}
	}
	if err != nil {
		return err
	}
	_, err = m.update(ctx, holder, func(configMap *corev1.ConfigMap) (bool, error) {
		delete(configMap.Annotations, pendingAnnotation)
		delete(configMap.Annotations, fromAnnotation)
		return true, nil
	})
	return err
}

func (m *Move) update(ctx context.Context, holder holder, edit func(*corev1.ConfigMap) (changed bool, err error)) (stored *corev1.ConfigMap, err error) {
	configMaps := m.client.CoreV1().ConfigMaps(holder.namespace)
	attempt := func() (err error) {
		if stored, err = configMaps.Get(ctx, holder.name, metav1.GetOptions{}); err != nil {
			return err
		}
		if changed, err := edit(stored); !changed || err != nil {
			return err
		}
		stored, err = configMaps.Update(ctx, stored, metav1.UpdateOptions{})
		return err
	}
	err = kube.OutlastRefusal(ctx, func() error { return kube.Retry(ctx, attempt) })
	return stored, err
}
