package migrate

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/probe"
	"github.com/kubestead/kubestead/pkg/cephfs/workload"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/oneshot"
	"github.com/kubestead/kubestead/pkg/report"
)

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
	Image                oneshot.Image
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
	// sourcesIn holds the sources by namespace.
	sourcesIn map[string][]*workload.Workload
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
	c.sourcesIn, c.secrets, c.deletable = map[string][]*workload.Workload{}, map[string]*corev1.Secret{}, map[string][]*corev1.PersistentVolume{}
	for _, source := range c.sources {
		c.sourcesIn[source.Namespace] = append(c.sourcesIn[source.Namespace], source)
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
	return "in use by " + strings.TrimPrefix(report.Count(len(pods), "pod"), "1 ") + " " + report.Few(describePods(pods))
}
