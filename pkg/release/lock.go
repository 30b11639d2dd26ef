package release

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/kube"
)

// helmPatience is twice Helm's default timeout. Helm takes no Lease, so only age tells that its run is dead.
const helmPatience = 10 * time.Minute

func (m *Manager) leaseName() string { return "kubestead-release-" + m.owner.name }

type lockedBy struct{ manager *Manager }

// Lock takes the release's Lease, and fails if the release has changed since Open. Apply does this by itself:
// call it only to hold the Lease across several steps. The namespace must exist.
func (m *Manager) Lock(ctx context.Context, purpose string) (locked context.Context, unlock func(), err error) {
	if ctx.Value(lockedBy{m}) != nil {
		return ctx, func() {}, nil
	}
	if locked, unlock, err = m.client.Lock(ctx, m.owner.namespace, m.leaseName(), purpose, m.progress); err != nil {
		return nil, nil, err
	}
	if err := m.confirmHistory(locked); err != nil {
		unlock()
		return nil, nil, err
	}
	return context.WithValue(locked, lockedBy{m}, true), unlock, nil
}

// confirmHistory asks for records by name: a list right after a write waits up to 100 ms for the server's cache.
func (m *Manager) confirmHistory(ctx context.Context) error {
	expected := map[int]Status{m.nextNumber(): ""}
	if newest := m.newest(); newest != nil {
		expected[newest.number()] = newest.status()
	}
	return kube.Each(ctx, slices.Collect(maps.Keys(expected)), func(ctx context.Context, number int) error {
		var found Status
		secret, err := m.client.CoreV1().Secrets(m.owner.namespace).Get(ctx, m.recordName(number), metav1.GetOptions{})
		if err == nil {
			found = (&record{secret: secret}).status()
		} else if !apierrors.IsNotFound(err) {
			return err
		}
		if found != expected[number] {
			return m.changedMeanwhile()
		}
		return nil
	})
}

func (m *Manager) changedMeanwhile() error {
	return fmt.Errorf("another run has just changed release %s: run this again", m.owner.name)
}

// refuseLiveHelm fails while Helm itself may be at work on the release.
func (m *Manager) refuseLiveHelm() error {
	newest := m.newest()
	if newest == nil || !newest.status().Pending() || newest.secret.Annotations[leaseAnnotation] != "" {
		return nil
	}
	age := time.Since(newest.secret.CreationTimestamp.Time)
	if age > helmPatience {
		return nil
	}
	return fmt.Errorf("revision %d of release %s is %s: Helm began it %s ago and may still be at work. Run this again in %s, or, if that run is dead, after: kubectl delete secret -n %s %s",
		newest.number(), m.owner.name, newest.status(), max(age, 0).Round(time.Second), (helmPatience - age).Round(time.Second), m.owner.namespace, newest.secret.Name)
}
