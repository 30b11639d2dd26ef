package roll

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/kube"
)

// fleet is the live state of every node's calico-node. It costs one watch for each resource, however many nodes roll.
type fleet struct {
	install    *calico.Install
	revision   string
	nodes      *kube.View[*corev1.Node]
	pods       *kube.View[*corev1.Pod]
	daemonSets *kube.View[*appsv1.DaemonSet]
	typha      *kube.View[*discoveryv1.EndpointSlice]

	mutex sync.Mutex
	stale sets.Set[string]

	// Only the goroutine that calls recount reads the census.
	census
}

// census sorts the nodes that Calico covers.
type census struct {
	covered, down, notReady, reflectors sets.Set[string]
	// outdated holds the healthy nodes whose pod comes from an earlier template.
	outdated sets.Set[string]
}

func newCensus() census {
	return census{sets.New[string](), sets.New[string](), sets.New[string](), sets.New[string](), sets.New[string]()}
}

func watchFleet(ctx context.Context, client *kube.Client, watcher *kube.Watcher, install *calico.Install, patience time.Duration) (*fleet, error) {
	f := &fleet{install: install, stale: sets.New[string](), census: newCensus()}
	nodes, pods := calico.NodeQuery, install.PodQuery()
	nodes.Changed = func(node *corev1.Node) { f.markStale(node.Name) }
	pods.Changed = func(pod *corev1.Pod) { f.markStale(calico.PodNode(pod)) }
	f.nodes = kube.Watch(watcher, client.CoreV1().Nodes(), nodes)
	f.pods = kube.Watch(watcher, client.CoreV1().Pods(install.Namespace), pods)
	f.daemonSets = kube.Watch(watcher, client.AppsV1().DaemonSets(install.Namespace), kube.Named[*appsv1.DaemonSet](install.Name))
	if install.Typha != nil {
		f.typha = kube.Watch(watcher, client.DiscoveryV1().EndpointSlices(install.Typha.Namespace), install.Typha.EndpointQuery())
	}
	if err := watcher.Sync(ctx); err != nil {
		return nil, fmt.Errorf("cannot read the nodes and their pods: %w", err)
	}

	// Until the controller has seen the template, the newest revision is that of the one before.
	observing, cancel := context.WithTimeoutCause(ctx, patience,
		fmt.Errorf("kube-controller-manager has not acted on DaemonSet %s for %s, so it would not replace a pod either. Check that it runs", install.Name, patience))
	defer cancel()
	err := watcher.Until(observing, func() (bool, error) {
		live, err := f.daemonSet()
		return err == nil && live.Status.ObservedGeneration >= live.Generation, err
	})
	if err != nil {
		return nil, err
	}
	if f.revision, err = client.CurrentRevision(ctx, install.DaemonSet); err != nil {
		return nil, err
	}
	f.recount()
	return f, nil
}

// daemonSet returns the live DaemonSet, or an error if it is no longer the one for which the roll was planned.
func (f *fleet) daemonSet() (*appsv1.DaemonSet, error) {
	planned := f.install.DaemonSet
	live, found := f.daemonSets.Get(planned.Namespace, planned.Name)
	switch {
	case !found || live.UID != planned.UID || live.DeletionTimestamp != nil:
		return nil, fmt.Errorf("DaemonSet %s was deleted, so nothing would replace its pods", planned.Name)
	case live.Generation != planned.Generation && !equality.Semantic.DeepEqual(live.Spec.Template, planned.Spec.Template):
		return nil, errors.New("the pod template of DaemonSet " + planned.Name + " changed during the roll. Run the same command again to roll out the new one")
	default:
		return live, nil
	}
}

// agent returns a node with its pod, or false if the node is gone.
func (f *fleet) agent(name string) (calico.Agent, bool) {
	node, found := f.nodes.Get("", name)
	if !found {
		return calico.Agent{}, false
	}
	return f.install.Agent(node, f.pods.Group(name)), true
}

func (f *fleet) current(pod *corev1.Pod) bool { return calico.IsCurrent(pod, f.revision) }

func (f *fleet) markStale(node string) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.stale.Insert(node)
}

// recount brings the census up to date, at a cost that grows with the changes and not with the cluster.
func (f *fleet) recount() {
	f.mutex.Lock()
	stale := f.stale
	f.stale = sets.New[string]()
	f.mutex.Unlock()

	for name := range stale {
		agent, found := f.agent(name)
		covered := found && f.install.Covers(agent)
		healthy := covered && agent.Problem() == ""
		keepIf(f.covered, name, covered)
		keepIf(f.down, name, covered && !healthy)
		keepIf(f.notReady, name, covered && !calico.KubeletWorks(agent.Node))
		keepIf(f.reflectors, name, covered && calico.IsRouteReflector(agent.Node))
		keepIf(f.outdated, name, healthy && !f.current(agent.Pod))
	}
}

func keepIf(set sets.Set[string], name string, member bool) {
	if member {
		set.Insert(name)
	} else {
		set.Delete(name)
	}
}
