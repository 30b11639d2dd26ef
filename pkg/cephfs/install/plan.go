// Package install installs, upgrades and removes the cephfs release, and hands it the old provisioner's classes.
package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/legacy"
	"github.com/kubestead/kubestead/pkg/cephfs/preflight"
	"github.com/kubestead/kubestead/pkg/cephfs/probe"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

// Request is one install or upgrade.
type Request struct {
	Settings
	// Upgrade refuses to make a release that does not exist.
	Upgrade bool
	// FromLegacy fills in monitors and user from the old provisioner's class, LegacyClass if that is set.
	FromLegacy  bool
	LegacyClass string
	// Preflight covers the classes whose way to Ceph changes; ForcePreflight makes that all of them.
	SkipPreflight, ForcePreflight bool
	PreflightImage                string
	NoWait                        bool
	// RestartFuseNodes restarts outdated node plugins even where that breaks mounts.
	RestartFuseNodes bool
	Progress         report.Progress
}

// Result is what a Plan does, or did.
type Result struct {
	release.Outcome
	Classes []string `json:"storageClasses"`
	// Restarted are the nodes whose plugin is restarted here, because its DaemonSet leaves that to others.
	Restarted []string `json:"restartedNodes"`
	// Held are the nodes that keep an outdated plugin.
	Held     []HeldNode      `json:"heldNodes"`
	Findings report.Findings `json:"findings"`
}

// Plan is the way from the cluster's present state to a Request. Close it after use.
type Plan struct {
	Result

	request Request
	client  *kube.Client
	watcher *kube.Watcher
	manager *release.Manager
	nodes   *driver.Nodes
	// storage is started only if node plugins may have to be restarted.
	storage *driver.Storage
	volumes []*corev1.PersistentVolume
	classes []*storagev1.StorageClass

	// deployed is empty before the first revision has succeeded.
	deployed   config
	desired    *desired
	release    *release.Plan
	daemonSet  appsv1.DaemonSet
	controller appsv1.Deployment
	targets    []preflight.Target
}

// NewPlan observes, checks and plans. It changes nothing.
func NewPlan(ctx context.Context, client *kube.Client, request Request) (*Plan, error) {
	p := &Plan{request: request, client: client, watcher: kube.NewWatcher(ctx)}
	p.Restarted, p.Held, p.Findings = []string{}, []HeldNode{}, report.Findings{}
	err := client.ExplainRefusal(ctx, p.observe(ctx), p.rights(), release.Rights(request.Namespace))
	for _, step := range []func(context.Context) error{p.compose, p.planRelease, p.planPreflight, p.planRestarts} {
		if err == nil {
			err = step(ctx)
		}
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close ends the Plan's watches.
func (p *Plan) Close() { p.watcher.Stop() }

func (p *Plan) rights() []kube.Right {
	namespace := p.request.Namespace
	rights := slices.Concat(
		driver.NodeRights(namespace), kube.Rights("", "persistentvolumes", "list"), kube.Rights("", "storageclasses.storage.k8s.io", "list"),
		kube.Rights(namespace, "secrets", "get"), kube.Rights(namespace, "controllerrevisions.apps", "list"), kube.Rights(namespace, "pods", "delete"),
	)
	if !p.request.SkipPreflight {
		rights = append(rights, probe.Rights(namespace)...)
	}
	return rights
}

func (p *Plan) observe(ctx context.Context) error {
	p.nodes = driver.WatchNodes(p.watcher, p.client, p.request.Namespace)
	var reading errgroup.Group
	reading.Go(func() error { return p.watcher.Sync(ctx) })
	reading.Go(func() (err error) {
		p.manager, err = release.Open(ctx, p.client, p.request.Namespace, ReleaseName, p.request.Progress)
		return err
	})
	reading.Go(func() (err error) {
		p.volumes, err = kube.List(ctx, p.client.CoreV1().PersistentVolumes(), kube.Query[*corev1.PersistentVolume]{})
		return err
	})
	reading.Go(func() (err error) {
		p.classes, err = kube.List(ctx, p.client.StorageV1().StorageClasses(), kube.Query[*storagev1.StorageClass]{})
		return err
	})
	return reading.Wait()
}

func (p *Plan) compose(ctx context.Context) (err error) {
	var stored release.Values
	if latest := p.manager.Latest(); latest != nil {
		stored = latest.Values
	} else if p.request.Upgrade {
		return &driver.NotInstalledError{Namespace: p.request.Namespace}
	}
	if deployed := p.manager.Deployed(); deployed != nil {
		if p.deployed, err = configOf(deployed.Chart, deployed.Values); err != nil {
			return err
		}
	}
	settings, fallback, old := p.request.Settings, fallbacks{class: driver.DefaultClass}, legacy.Classes(p.classes)
	if slices.ContainsFunc(old, func(class legacy.Class) bool { return class.Name == driver.DefaultClass }) {
		fallback.class = driver.SpareClass
	}
	// Once the old class has been retired, the release already holds what it said.
	if p.request.FromLegacy && (len(old) > 0 || stored == nil) {
		if fallback.clusterID, err = settings.takeFromLegacy(ctx, p.client, old, p.request.LegacyClass); err != nil {
			return err
		}
	}
	if p.desired, err = settings.compose(stored, fallback); err != nil {
		return err
	}
	if stored == nil && settings.Class == "" && p.desired.class == driver.SpareClass {
		p.note(report.Info, "class-name-taken", "the new class is called "+driver.SpareClass+", because the old provisioner's class has the name "+driver.DefaultClass,
			"`kubectl cephfs migrate --all` moves its volumes, and then offers to take over that name")
	}
	p.Classes = append([]string{}, p.desired.config.classNames()...)
	if p.request.FromLegacy && settings.User != nil && settings.User.ID == "admin" {
		p.note(report.Warning, "admin-key", "the driver uses client.admin, as the old provisioner did", "make a user with fewer caps, and pass it to `kubectl cephfs upgrade --keyring`")
	}
	return p.fitToNodes()
}

func (s *Settings) takeFromLegacy(ctx context.Context, client *kube.Client, classes []legacy.Class, name string) (clusterID string, err error) {
	class, err := legacy.ChooseClass(classes, name)
	if err == nil && s.Monitors == nil {
		s.Monitors, err = class.Monitors()
	}
	if err != nil {
		return "", err
	}
	if s.User == nil && s.ExistingSecret == "" {
		user, err := class.User(ctx, client)
		if err != nil {
			return "", err
		}
		s.User = &user
	}
	return class.ClusterName(), nil
}

func (p *Plan) note(severity report.Severity, code, message, fix string) {
	p.Findings = append(p.Findings, report.Finding{Severity: severity, Code: code, Message: message, Fix: fix})
}

func (p *Plan) planRelease(ctx context.Context) (err error) {
	if err := p.guardVolumes(); err != nil {
		return err
	}
	spec := p.desired.spec()
	spec.Rights = p.rights()
	var planning errgroup.Group
	planning.Go(func() error { return p.readWorkloads(spec) })
	p.release, err = p.manager.Plan(ctx, spec)
	if unowned := new(release.UnownedError); errors.As(err, &unowned) {
		err = fmt.Errorf("%w. For a StorageClass, choose another name with --storage-class; to run beside another Ceph-CSI, add --set driverName=NAME", err)
	}
	if err = cmp.Or(err, planning.Wait()); err != nil {
		return err
	}
	p.Outcome = p.release.Outcome
	return p.guardKernels()
}

func (p *Plan) readWorkloads(spec release.Spec) error {
	objects, err := release.Render(spec, p.manager.Target())
	for _, object := range objects {
		switch object.GetKind() {
		case "DaemonSet":
			err = errors.Join(err, object.Decode(&p.daemonSet))
		case "Deployment":
			err = errors.Join(err, object.Decode(&p.controller))
		}
	}
	return err
}

// changes reports whether the release's plan takes an action on an object of that kind and, unless it is "", that name.
func (p *Plan) changes(kind, name string, actions ...release.Action) bool {
	return slices.ContainsFunc(p.Changes, func(change release.Change) bool {
		return change.Kind == kind && (name == "" || change.Name == name) && slices.Contains(actions, change.Action)
	})
}

// Question is what the user must agree to first, or "" if nothing is removed and no node plugin restarts.
func (p *Plan) Question() string {
	restartsNodes := len(p.Restarted) > 0 || slices.ContainsFunc(p.Changes, func(change release.Change) bool { return change.Kind == "DaemonSet" && change.Restarts })
	switch {
	case restartsNodes && p.request.RestartFuseNodes:
		return "Restart the node plugins, and so break every fuse mount on their nodes?"
	case p.changes("CSIDriver", "", release.Recreate):
		return "The CSIDriver's immutable fields differ. Delete and recreate it? Existing volumes and mounts stay as they are."
	case p.Has(release.Recreate):
		return "A StorageClass's immutable fields differ. Delete and recreate it? Existing volumes stay as they are."
	case p.Has(release.Delete):
		return "Delete the objects that the release no longer has?"
	case restartsNodes:
		return "Restart the node plugins? Their kernel mounts keep working."
	}
	return ""
}
