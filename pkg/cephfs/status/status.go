// Package status says how the CephFS driver, its volumes and the old provisioner's are doing.
package status

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/workload"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

// Status is the one model behind the text and the JSON.
type Status struct {
	Installed  bool   `json:"installed"`
	Namespace  string `json:"namespace"`
	Driver     string `json:"driver,omitempty"`
	Image      string `json:"image,omitempty"`
	Controller struct {
		Ready  int32 `json:"ready"`
		Wanted int32 `json:"wanted"`
	} `json:"controller"`
	Nodes    []Node          `json:"nodes"`
	Classes  []Class         `json:"storageClasses"`
	Volumes  []Volume        `json:"volumes"`
	Legacy   []Volume        `json:"legacyVolumes"`
	Findings report.Findings `json:"findings"`
}

// Node is the driver on one node.
type Node struct {
	Name       string `json:"name"`
	Pod        string `json:"pod"`
	Ready      bool   `json:"ready"`
	Registered bool   `json:"registered"`
	Current    bool   `json:"current"`
	// FusePods would lose their mounts if the plugin restarted.
	FusePods []string `json:"fusePods,omitempty"`
}

// Class is a StorageClass of the driver.
type Class struct {
	Name      string   `json:"name"`
	ClusterID string   `json:"clusterID"`
	FSName    string   `json:"fsName"`
	Mounter   string   `json:"mounter"`
	Monitors  []string `json:"monitors"`
}

// Volume is a volume of the driver, or an in-tree one.
type Volume struct {
	Name  string `json:"name"`
	Claim string `json:"claim,omitempty"`
	Phase string `json:"phase"`
	// Origin is dynamic, static or migrated for the driver's, and in-tree or replaced for the others.
	Origin        string `json:"origin"`
	ReclaimPolicy string `json:"reclaimPolicy"`
	Path          string `json:"path,omitempty"`
}

// observer holds the live state from which a Status is derived.
type observer struct {
	client         *kube.Client
	namespace      string
	storage        *driver.Storage
	nodes          *driver.Nodes
	warnings       driver.Warnings
	controllers    *kube.View[*appsv1.Deployment]
	daemonSets     *kube.View[*appsv1.DaemonSet]
	controllerPods *kube.View[*corev1.Pod]
	workloads      *workload.Set

	// driver and revision are read again once they are stale.
	driver   *driver.Driver
	revision string
	stale    atomic.Bool
}

// Read returns the status. With wait, it does so only once nothing is an error, or else when ctx ends.
func Read(ctx context.Context, client *kube.Client, namespace string, wait bool) (*Status, error) {
	watcher := kube.NewWatcher(ctx)
	defer watcher.Stop()
	o := &observer{
		client: client, namespace: namespace, storage: driver.WatchStorage(watcher, client),
		nodes: driver.WatchNodes(watcher, client, namespace), warnings: driver.WatchWarnings(watcher, client, ""),
		controllers:    kube.Watch(watcher, client.AppsV1().Deployments(namespace), kube.Query[*appsv1.Deployment]{Labels: driver.Selector("controller")}),
		daemonSets:     kube.Watch(watcher, client.AppsV1().DaemonSets(namespace), kube.Query[*appsv1.DaemonSet]{Labels: driver.Selector("node")}),
		controllerPods: kube.Watch(watcher, client.CoreV1().Pods(namespace), kube.Query[*corev1.Pod]{Labels: driver.Selector("controller")}),
	}
	if wait {
		o.noticeChanges(watcher)
	}
	var reading errgroup.Group
	reading.Go(func() error { return watcher.Sync(ctx) })
	reading.Go(func() error { return o.refresh(ctx) })
	reading.Go(func() (err error) {
		o.workloads, err = workload.List(ctx, client)
		return err
	})
	if err := cmp.Or(client.Require(ctx, rights(namespace)), reading.Wait()); err != nil {
		return nil, err
	}
	var status *Status
	err := watcher.Until(ctx, func() (bool, error) {
		if err := o.refresh(ctx); err != nil {
			return false, err
		}
		status = o.status()
		return !wait || !status.Findings.HasError(), nil
	})
	if status != nil && errors.Is(err, context.DeadlineExceeded) {
		return status, nil
	}
	return status, err
}

// noticeChanges watches what driver.Find reads.
func (o *observer) noticeChanges(watcher *kube.Watcher) {
	query := kube.Query[*metav1.PartialObjectMetadata]{Changed: func(*metav1.PartialObjectMetadata) { o.stale.Store(true) }}
	for resource, namespace := range map[schema.GroupVersionResource]string{
		appsv1.SchemeGroupVersion.WithResource("daemonsets"): o.namespace, corev1.SchemeGroupVersion.WithResource("configmaps"): o.namespace,
		storagev1.SchemeGroupVersion.WithResource("csidrivers"): "", storagev1.SchemeGroupVersion.WithResource("storageclasses"): "",
	} {
		kube.Watch(watcher, o.client.Metadata.Resource(resource).Namespace(namespace), query)
	}
}

func rights(namespace string) []kube.Right {
	return slices.Concat(
		driver.Rights(namespace), driver.NodeRights(namespace), driver.StorageRights(), workload.Rights(), kube.Rights("", "events", "list", "watch"),
		kube.Rights(namespace, "deployments.apps", "watch"), kube.Rights(namespace, "daemonsets.apps", "watch"), kube.Rights(namespace, "controllerrevisions.apps", "list"),
		kube.Rights(namespace, "configmaps", "watch"), kube.Rights("", "csidrivers.storage.k8s.io", "watch"), kube.Rights("", "storageclasses.storage.k8s.io", "watch"),
	)
}

func (o *observer) refresh(ctx context.Context) (err error) {
	if !o.stale.Swap(false) && o.driver != nil {
		return nil
	}
	if o.driver, err = driver.Find(ctx, o.client, o.namespace); errors.As(err, new(*driver.NotInstalledError)) {
		return nil
	} else if err == nil {
		o.revision, err = o.client.CurrentRevision(ctx, o.driver.DaemonSet)
	}
	return err
}

func (o *observer) status() *Status {
	s := &Status{Namespace: o.namespace, Installed: o.driver.DaemonSet != nil, Nodes: []Node{}, Classes: []Class{}, Volumes: []Volume{}, Legacy: []Volume{}}
	if s.Installed {
		s.Driver, s.Image = o.driver.Name, o.driver.DaemonSet.Spec.Template.Spec.Containers[0].Image
		for _, controller := range o.controllers.List() {
			s.Controller.Ready, s.Controller.Wanted = controller.Status.AvailableReplicas, ptr.Deref(controller.Spec.Replicas, 1)
		}
		o.addController(s)
		o.addNodes(s)
		o.addClasses(s)
		o.addPendingClaims(s)
	} else {
		s.add(report.Error, "not-installed", "", (&driver.NotInstalledError{Namespace: o.namespace}).Error(), "")
	}
	o.addFailedMounts(s)
	o.addVolumes(s)
	s.Findings = s.Findings.Sorted()
	return s
}

func (s *Status) add(severity report.Severity, code, object, message, fix string) {
	s.Findings = append(s.Findings, report.Finding{Severity: severity, Code: code, Object: object, Message: message, Fix: fix})
}
