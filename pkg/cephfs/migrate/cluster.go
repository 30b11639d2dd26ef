package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/probe"
	"github.com/kubestead/kubestead/pkg/cephfs/workload"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// namesShown bounds a list of names in a message.
const namesShown = 5

// Common are the options of both a migration and an import.
type Common struct {
	// Namespace is the driver's.
	Namespace string
	// Class gives the cluster, the filesystem and the mounter of the new volumes.
	Class string
	// SkipProof skips the trial mount.
	SkipProof bool
	// AllowOwnershipChange consents to what an fsGroup does to existing files.
	AllowOwnershipChange bool
	Image                probe.Image
	Progress             report.Progress
}

// cluster is the live state on which a migration or an import works.
type cluster struct {
	Common
	*driver.Storage
	client  *kube.Client
	watcher *kube.Watcher
	driver  *driver.Driver
	// notInstalled is set if there is no driver, which only a rollback can do without.
	notInstalled error
	nodes        *driver.Nodes
	workloads    *workload.Set
	sources      []*workload.Workload
	// withFSGroup are those of the sources that set one, by namespace.
	withFSGroup map[string][]*workload.Workload
	// secrets are those that earlier runs made for volumes, by name.
	secrets map[string]*corev1.Secret
	// deletable are the CephFS volumes whose policy is not Retain, by path.
	deletable map[string][]*corev1.PersistentVolume
}

func observe(ctx context.Context, client *kube.Client, options Common) (*cluster, error) {
	c := &cluster{Common: options, client: client, watcher: kube.NewWatcher(ctx)}
	c.Storage, c.nodes = driver.WatchStorage(c.watcher, client), driver.WatchNodes(c.watcher, client, c.Namespace)
	var secrets []*corev1.Secret
	var reading errgroup.Group
	reading.Go(func() error { return c.watcher.Sync(ctx) })
	reading.Go(func() (err error) {
		if c.driver, err = driver.Find(ctx, client, c.Namespace); errors.As(err, new(*driver.NotInstalledError)) {
			c.notInstalled, err = err, nil
		}
		return err
	})
	reading.Go(func() (err error) {
		c.workloads, err = workload.List(ctx, client)
		return err
	})
	reading.Go(func() (err error) {
		secrets, err = kube.List(ctx, client.CoreV1().Secrets(c.Namespace), kube.Query[*corev1.Secret]{Labels: driver.SecretLabel + "=" + driver.ForVolume})
		return err
	})
	// The list of all missing rights says more than the first refusal.
	if err := cmp.Or(client.Require(ctx, c.rights()), reading.Wait()); err != nil {
		c.watcher.Stop()
		return nil, err
	}

	c.sources = c.workloads.Sources(c.Pods.List())
	c.withFSGroup, c.secrets, c.deletable = map[string][]*workload.Workload{}, map[string]*corev1.Secret{}, map[string][]*corev1.PersistentVolume{}
	for _, source := range c.sources {
		if source.Pod.SecurityContext.FSGroup != nil {
			c.withFSGroup[source.Namespace] = append(c.withFSGroup[source.Namespace], source)
		}
	}
	for _, secret := range secrets {
		c.secrets[secret.Name] = secret
	}
	for _, volume := range c.Volumes.List() {
		if directory := PathOf(volume); directory != "" && volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimRetain {
			c.deletable[directory] = append(c.deletable[directory], volume)
		}
	}
	return c, nil
}

func (c *cluster) rights() []kube.Right {
	rights := slices.Concat(
		driver.Rights(c.Namespace), driver.NodeRights(c.Namespace), driver.StorageRights(), workload.Rights(), kube.LockRights(c.Namespace),
		kube.Rights(c.Namespace, "secrets", "list", "create", "patch", "delete"), kube.Rights("", "persistentvolumes", "get", "create", "patch", "delete"),
	)
	if !c.SkipProof {
		rights = append(rights, probe.Rights(c.Namespace)...)
	}
	return rights
}

func (c *cluster) lock(ctx context.Context, purpose string) (context.Context, func(), error) {
	return c.client.Lock(ctx, c.Namespace, "kubestead-cephfs-migrate", purpose, c.Progress)
}

// endangering returns the volumes whose deletion would purge a directory: those on it, and those above it.
func (c *cluster) endangering(directory string) (volumes []*corev1.PersistentVolume) {
	for ; directory != "/" && directory != "."; directory = path.Dir(directory) {
		volumes = append(volumes, c.deletable[directory]...)
	}
	return append(volumes, c.deletable["/"]...)
}

// guardOwnership fails if the kubelet would change the group and mode of a claim's files, which the in-tree type never did.
func (c *cluster) guardOwnership(claim cache.ObjectName, readOnly bool) error {
	if c.AllowOwnershipChange || readOnly || !c.driver.AppliesFSGroup {
		return nil
	}
	candidates := slices.Clone(c.withFSGroup[claim.Namespace])
	// Admission can give a pod an fsGroup that its template lacks.
	for _, pod := range c.Users(claim) {
		owner := *c.workloads.OwnerOf(pod)
		owner.Pod = pod.Spec
		candidates = append(candidates, &owner)
	}
	var setters []string
	for _, candidate := range candidates {
		if group := candidate.Pod.SecurityContext.FSGroup; group != nil && candidate.Writes(claim.Name) {
			setters = append(setters, fmt.Sprintf("%s sets fsGroup %d", candidate, *group))
		}
	}
	if slices.Sort(setters); len(setters) == 0 {
		return nil
	}
	return fmt.Errorf("%s, so the next mount would change the group and mode of every file. Remove the fsGroup, run `kubectl cephfs upgrade --set fsGroupPolicy=None`, or consent with --allow-ownership-change",
		report.Some(slices.Compact(setters), namesShown))
}

func describePods(pods []*corev1.Pod) []string {
	names := make([]string, len(pods))
	for i, pod := range pods {
		if names[i] = pod.Name; driver.Finished(pod) {
			names[i] += " (finished: delete it)"
		}
	}
	return names
}

func inUse(pods []*corev1.Pod) string {
	return "in use by " + strings.TrimPrefix(report.Count(len(pods), "pod"), "1 ") + " " + report.Some(describePods(pods), namesShown)
}

// each works on items concurrently, and returns the first error once all are done.
func each[T any](items []T, limit int, work func(T) error) error {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error { return work(item) })
	}
	return group.Wait()
}
