package status

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/ipam"
	"github.com/kubestead/kubestead/pkg/calico/roll"
	"github.com/kubestead/kubestead/pkg/kube"
)

// deploymentQuery selects Typha and the controllers, which carry these labels in every flavour.
var deploymentQuery = kube.Query[*appsv1.Deployment]{Labels: "k8s-app in (calico-kube-controllers,calico-typha)"}

// observation is what the cluster said.
type observation struct {
	install     *calico.Install
	nodeCount   int
	agents      []calico.Agent
	revision    string
	deployments []*appsv1.Deployment
	pools       []calico.Pool
	// usage is nil where Calico's IPAM is not in use or cannot be read.
	usage *ipam.Usage
	// sandboxFailures are the events of pods that got no network.
	sandboxFailures []*corev1.Event
	unfinishedRolls int
	typhaDown       bool
	datastoreLocked bool
	// forbidden names what the account may not read.
	forbidden []string
}

// observe sends its lists side by side.
func observe(ctx context.Context, client *kube.Client, install *calico.Install) (*observation, error) {
	o := &observation{install: install}
	var nodes []*corev1.Node
	var pods []*corev1.Pod
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		nodes, err = calico.Nodes(ctx, client)
		return err
	})
	group.Go(func() (err error) {
		if pods, err = kube.List(ctx, client.CoreV1().Pods(install.Namespace), install.PodQuery()); err != nil {
			return fmt.Errorf("cannot list the calico-node pods: %w", err)
		}
		return nil
	})
	var mutex sync.Mutex
	for what, read := range o.optionalReads(client) {
		group.Go(func() error {
			err := read(ctx)
			if apierrors.IsForbidden(err) {
				mutex.Lock()
				defer mutex.Unlock()
				o.forbidden = append(o.forbidden, what)
			} else if err != nil {
				return fmt.Errorf("cannot read %s: %w", what, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	slices.Sort(o.forbidden)
	o.nodeCount, o.agents = len(nodes), install.Agents(nodes, pods)
	if o.usage != nil {
		o.usage.MarkGone(nodes)
	}
	return o, nil
}

func (o *observation) optionalReads(client *kube.Client) map[string]func(context.Context) error {
	install := o.install
	reads := map[string]func(context.Context) error{
		"controllerrevisions": func(ctx context.Context) (err error) {
			o.revision, err = client.CurrentRevision(ctx, install.DaemonSet)
			return err
		},
		"deployments": func(ctx context.Context) (err error) {
			o.deployments, err = kube.List(ctx, client.AppsV1().Deployments(install.Namespace), deploymentQuery)
			return err
		},
		"events": func(ctx context.Context) (err error) {
			o.sandboxFailures, err = kube.List(ctx, client.CoreV1().Events(""), kube.Query[*corev1.Event]{Fields: "reason=FailedCreatePodSandBox"})
			return err
		},
		"configmaps": func(ctx context.Context) error {
			configMaps := client.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(install.Namespace)
			journals, err := kube.List(ctx, configMaps, kube.Query[*metav1.PartialObjectMetadata]{Labels: roll.JournalLabel})
			for _, journal := range journals {
				if roll.Resumable(journal.CreationTimestamp.Time) {
					o.unfinishedRolls++
				}
			}
			return err
		},
	}
	if install.Typha != nil {
		reads["endpointslices"] = func(ctx context.Context) error {
			endpoints, err := kube.List(ctx, client.DiscoveryV1().EndpointSlices(install.Typha.Namespace), install.Typha.EndpointQuery())
			o.typhaDown = err == nil && !calico.AnyReady(endpoints)
			return err
		}
	}
	if install.Datastore == calico.Kubernetes {
		reads["ippools and ipamblocks"] = func(ctx context.Context) error { return o.readPools(ctx, client) }
		reads["clusterinformations"] = func(ctx context.Context) error {
			type information struct {
				Ready *bool `json:"datastoreReady"`
			}
			return calico.Each(ctx, client, "clusterinformations", func(object calico.Resource[information]) {
				o.datastoreLocked = object.Spec.Ready != nil && !*object.Spec.Ready
			})
		}
	}
	return reads
}

func (o *observation) readPools(ctx context.Context, client *kube.Client) (err error) {
	if o.pools, err = calico.Pools(ctx, client); err != nil || o.install.WithoutIPAM() != "" {
		return err
	}
	usage, err := ipam.Measure(ctx, client, o.pools)
	if err == nil {
		o.usage = usage
	}
	return err
}
