// Package probe runs short-lived pods that prove what Ceph and the driver can do, and removes them again.
package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/oneshot"
)

// Label marks every object of a Session with its purpose.
const Label = "kubestead.io/cephfs-probe"

const (
	// patience is how long a warning that may pass is waited out. A changed ConfigMap needs over a minute to reach a pod.
	patience = 100 * time.Second
	// removalPatience bounds the wait for deleted objects, since a pod on a dead node never goes.
	removalPatience = time.Minute
)

// Session is one run's probe objects, in the driver's namespace.
type Session struct {
	client             *kube.Client
	namespace, purpose string

	watcher  *kube.Watcher
	pods     *kube.View[*corev1.Pod]
	claims   *kube.View[*corev1.PersistentVolumeClaim]
	warnings driver.Warnings
}

// Rights are what a Session needs.
func Rights(namespace string) []kube.Right {
	return slices.Concat(
		kube.Rights(namespace, "pods", "list", "watch", "create", "delete"),
		kube.Rights(namespace, "persistentvolumeclaims", "list", "watch", "create", "delete"),
		kube.Rights(namespace, "secrets", "list", "create", "delete"),
		kube.Rights(namespace, "events", "list", "watch"),
		kube.Rights("", "persistentvolumes", "list", "watch", "create", "patch", "delete"),
	)
}

// Run gives work a Session, and removes its objects afterwards, as well as those that a killed run of the same purpose left.
// The caller holds a lock for that purpose.
func Run(ctx context.Context, client *kube.Client, namespace, purpose string, work func(*Session) error) error {
	s := &Session{client: client, namespace: namespace, purpose: purpose, watcher: kube.NewWatcher(ctx)}
	defer s.watcher.Stop()
	s.pods = kube.Watch(s.watcher, client.CoreV1().Pods(namespace), kube.Query[*corev1.Pod]{Labels: s.selector()})
	s.claims = kube.Watch(s.watcher, client.CoreV1().PersistentVolumeClaims(namespace), kube.Query[*corev1.PersistentVolumeClaim]{Labels: s.selector()})
	s.warnings = driver.WatchWarnings(s.watcher, client, namespace)
	if err := s.watcher.Sync(ctx); err != nil {
		return err
	}
	err := work(s)

	cleanup, cancel := context.WithTimeout(ctx, removalPatience)
	if ctx.Err() != nil {
		cancel()
		cleanup, cancel = kube.CleanupContext(ctx)
	}
	defer cancel()
	if left := s.sweep(cleanup); left != nil {
		return errors.Join(err, fmt.Errorf("objects with the label %s remain, and the next run removes them: %w", s.selector(), left))
	}
	return err
}

func (s *Session) selector() string { return Label + "=" + s.purpose }

// Meta returns a new name in the Session, for an object that is to be removed with it.
func (s *Session) Meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: "cephfs-" + s.purpose + "-" + rand.String(8), Labels: map[string]string{Label: s.purpose}}
}

// Failure is a pod or a claim that did not get as far as it had to.
type Failure struct {
	Object string
	Cause  driver.Cause
}

func (f *Failure) Error() string {
	if f.Cause.Fix == "" {
		return f.Object + ": " + f.Cause.String()
	}
	return f.Object + ": " + f.Cause.String() + "\n  fix: " + f.Cause.Fix
}

// await waits until done accepts an object. It gives up on a lasting warning at once, and after a while on
// any other about provisioning, scheduling or mounting. Anything else, such as a slow pull, has until ctx ends.
func await[T kube.Object](ctx context.Context, s *Session, view *kube.View[T], name, title string, done func(T) (bool, error)) error {
	var warned time.Time
	var last driver.Cause
	err := oneshot.Await(ctx, s.watcher, view, s.namespace, name, func(object T) (bool, error) {
		if finished, err := done(object); finished || err != nil {
			return true, err
		}
		last, _ = s.warnings.About(object)
		_, stalled := s.warnings.About(object, "ProvisioningFailed", "FailedScheduling", "FailedMount")
		if stalled && warned.IsZero() {
			warned = time.Now()
			time.AfterFunc(patience, s.watcher.Wake)
		}
		if last.Lasting || stalled && time.Since(warned) >= patience {
			return false, &Failure{title, last}
		}
		return false, nil
	})
	if errors.Is(err, oneshot.ErrDeleted) {
		return fmt.Errorf("%s: %w", title, err)
	} else if err != nil && ctx.Err() != nil {
		if last.Text == "" {
			last.Text = "it was still waiting, without any warning"
		}
		return fmt.Errorf("%w: %w", err, &Failure{title, last})
	}
	return err
}
