// Package probe runs short-lived pods that prove what the pod network can do, and removes them again.
package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/oneshot"
)

// DefaultImage has the programs that the probes call: sh, httpd, wget, nslookup and timeout.
const DefaultImage = "registry.k8s.io/e2e-test-images/busybox:1.36.1-1"

// The labels that tell which command and which run made an object, and what a pod is there for.
const (
	PurposeLabel = "kubestead.io/probe"
	RoleLabel    = "kubestead.io/probe-role"
	runLabel     = "kubestead.io/probe-run"
)

// Options say where probes run, and from which image.
type Options struct {
	// Namespace must exist. For "", a Session makes one of its own.
	Namespace string
	Image     oneshot.Image
}

// Rights are what a Session needs in the given Options.Namespace.
func Rights(namespace string) []kube.Right {
	rights := slices.Concat(
		kube.Rights(namespace, "pods", "list", "watch", "create", "delete", "deletecollection"),
		kube.Rights(namespace, "services", "get", "list", "create", "delete"),
		kube.Rights(namespace, "networkpolicies.networking.k8s.io", "create", "deletecollection"),
	)
	if namespace == "" {
		rights = slices.Concat(rights, kube.Rights("", "namespaces", "list", "create", "delete"), kube.Rights("", "serviceaccounts", "create"))
	}
	return rights
}

// Session is one run's probe objects.
type Session struct {
	Namespace string

	client  *kube.Client
	options Options
	name    string
	labels  labels.Set
	watcher *kube.Watcher
	pods    *kube.View[*corev1.Pod]
}

// Open starts a Session, and removes what a killed one of the same purpose left. The caller holds a lock for that purpose.
func Open(ctx context.Context, client *kube.Client, purpose string, options Options) (*Session, error) {
	run := rand.String(6)
	s := &Session{client: client, options: options, name: "calico-" + purpose + "-" + run, labels: labels.Set{PurposeLabel: purpose, runLabel: run}}
	s.Namespace = cmp.Or(options.Namespace, s.name)
	if err := s.sweep(ctx); err != nil {
		return nil, fmt.Errorf("cannot remove the probes of an earlier run: %w", err)
	}
	s.watcher = kube.NewWatcher(ctx)
	s.pods = kube.Watch(s.watcher, client.CoreV1().Pods(s.Namespace), kube.Query[*corev1.Pod]{Labels: s.labels.String()})
	if options.Namespace == "" {
		if err := s.createNamespace(ctx); err != nil {
			return nil, errors.Join(fmt.Errorf("cannot make a namespace for the probes (--probe-namespace names an existing one): %w", err), s.Close(ctx))
		}
	}
	return s, nil
}

func (s *Session) createNamespace(ctx context.Context) error {
	if err := kube.Create(ctx, s.client.CoreV1().Namespaces().Create, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name, Labels: s.labels}}); err != nil {
		return err
	}
	// Pods are refused until this account exists, and its controller may be slow.
	return kube.Create(ctx, s.client.CoreV1().ServiceAccounts(s.Namespace).Create, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}})
}

// Close removes every object of the Session, even after ctx has ended.
func (s *Session) Close(ctx context.Context) error {
	s.watcher.Stop()
	ctx, cancel := kube.CleanupContext(ctx)
	defer cancel()
	if err := s.sweep(ctx); err != nil {
		return fmt.Errorf("cannot remove the probes in namespace %s; the next run will: %w", s.Namespace, err)
	}
	return nil
}

func (s *Session) sweep(ctx context.Context) error {
	ours := metav1.ListOptions{LabelSelector: PurposeLabel + "=" + s.labels[PurposeLabel]}
	if s.options.Namespace != "" {
		return s.empty(ctx, s.Namespace, ours)
	}
	namespaces, err := s.client.CoreV1().Namespaces().List(ctx, ours)
	if err != nil {
		return err
	}
	for _, namespace := range namespaces.Items {
		if namespace.DeletionTimestamp != nil {
			continue
		}
		// The namespace's controller waits five seconds before it empties one.
		if err := errors.Join(s.empty(ctx, namespace.Name, ours), kube.Delete(ctx, s.client.CoreV1().Namespaces().Delete, &namespace)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) empty(ctx context.Context, namespace string, ours metav1.ListOptions) error {
	var group errgroup.Group
	for _, deleteAll := range []func(context.Context, metav1.DeleteOptions, metav1.ListOptions) error{
		s.client.CoreV1().Pods(namespace).DeleteCollection, s.client.NetworkingV1().NetworkPolicies(namespace).DeleteCollection,
	} {
		group.Go(func() error {
			return kube.Retry(ctx, func() error { return deleteAll(ctx, metav1.DeleteOptions{}, ours) })
		})
	}
	group.Go(func() error {
		services, err := kube.List(ctx, s.client.CoreV1().Services(namespace), kube.Query[*corev1.Service]{Labels: ours.LabelSelector})
		for _, service := range services {
			err = errors.Join(err, kube.Delete(ctx, s.client.CoreV1().Services(namespace).Delete, service))
		}
		return err
	})
	return group.Wait()
}

// PodError says that a pod did not get as far as it had to.
type PodError struct {
	Node, Reason string
	Evidence     kube.Evidence
}

func (e *PodError) Error() string {
	return fmt.Sprintf("a probe pod on node %s did not run: %s%s", e.Node, e.Reason, e.Evidence)
}

// Start names, labels and creates a pod, and returns it once done accepts it.
// An error from done, the pod's removal or the end of ctx gives a *PodError.
func (s *Session) Start(ctx context.Context, pod *corev1.Pod, done func(*corev1.Pod) (bool, error)) (*corev1.Pod, error) {
	pod = oneshot.Pod(pod.ObjectMeta, pod.Spec)
	pod.Name, pod.Namespace, pod.Labels = s.name+"-"+rand.String(8), s.Namespace, labels.Merge(pod.Labels, s.labels)
	// A pod that came and went before the watch began would be waited for in vain.
	if err := s.watcher.Sync(ctx); err != nil {
		return nil, err
	}
	if err := kube.Create(ctx, s.client.CoreV1().Pods(s.Namespace).Create, pod); err != nil {
		return nil, fmt.Errorf("cannot create a probe pod: %w", err)
	}
	err := oneshot.Await(ctx, s.watcher, s.pods, s.Namespace, pod.Name, func(latest *corev1.Pod) (bool, error) {
		pod = latest
		return done(pod)
	})
	if err == nil {
		return pod, nil
	}
	reason := err.Error()
	if ctx.Err() != nil {
		reason = kube.PodTrouble(pod).Reason + "; " + reason
	}
	return pod, &PodError{Node: pod.Spec.NodeName, Reason: reason, Evidence: s.client.PodEvidence(ctx, pod)}
}

// Remove deletes a pod before the Session ends.
func (s *Session) Remove(ctx context.Context, pod *corev1.Pod) error {
	return kube.Delete(ctx, s.client.CoreV1().Pods(s.Namespace).Delete, pod)
}

func (s *Session) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: s.name, Labels: maps.Clone(s.labels)}
}
