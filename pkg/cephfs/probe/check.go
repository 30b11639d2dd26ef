package probe

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/oneshot"
	"github.com/kubestead/kubestead/pkg/report"
)

// CheckOptions say what Check tries.
type CheckOptions struct {
	Namespace string
	// Class is "" for every class of the driver.
	Class    string
	Image    oneshot.Image
	DryRun   bool
	Progress report.Progress
}

// ClassCheck is the trial of one StorageClass.
type ClassCheck struct {
	Class     string `json:"storageClass"`
	WrittenOn string `json:"writtenOn"`
	ReadOn    string `json:"readOn"`
	Passed    bool   `json:"passed"`
}

// CheckResult is what Check found.
type CheckResult struct {
	// Changed is always false: a check removes all that it makes.
	Changed  bool            `json:"changed"`
	DryRun   bool            `json:"dryRun,omitempty"`
	Checks   []ClassCheck    `json:"checks"`
	Findings report.Findings `json:"findings"`
}

// Check makes a ReadWriteMany claim of each class, writes and syncs on one node, reads back on another and cleans up.
func Check(ctx context.Context, client *kube.Client, options CheckOptions) (*CheckResult, error) {
	namespace := options.Namespace
	if err := client.Require(ctx, driver.Rights(namespace), driver.NodeRights(namespace), Rights(namespace), kube.LockRights(namespace)); err != nil {
		return nil, err
	}
	watcher := kube.NewWatcher(ctx)
	defer watcher.Stop()
	nodes := driver.WatchNodes(watcher, client, namespace)
	volumes := kube.Watch(watcher, client.CoreV1().PersistentVolumes(), kube.Query[*corev1.PersistentVolume]{})
	installed, err := driver.Find(ctx, client, namespace)
	if err = errors.Join(err, watcher.Sync(ctx)); err != nil {
		return nil, err
	}
	classes := installed.Classes
	if options.Class != "" || len(classes) == 0 {
		class, err := installed.Class(options.Class)
		if err != nil {
			return nil, err
		}
		classes = []driver.Class{class}
	}
	result := &CheckResult{DryRun: options.DryRun, Checks: []ClassCheck{}, Findings: report.Findings{}}
	mounter, err := NewMounter(installed, nodes, options.Image)
	if err != nil {
		result.Findings = append(result.Findings, report.Finding{Severity: report.Error, Code: "driver-unregistered", Message: err.Error()})
		return result, nil //nolint:nilerr // A driver that does not work is a finding.
	}
	if len(mounter.Nodes) == 1 {
		result.Findings = append(result.Findings, report.Finding{Severity: report.Warning, Code: "one-node", Message: "only one node can mount, so the file is read back there"})
	}
	planned := func(class driver.Class) ClassCheck {
		return ClassCheck{Class: class.Name, WrittenOn: mounter.Nodes[0], ReadOn: mounter.Nodes[len(mounter.Nodes)-1]}
	}
	if options.DryRun {
		for _, class := range classes {
			result.Checks = append(result.Checks, planned(class))
		}
		return result, nil
	}

	ctx, unlock, err := client.Lock(ctx, namespace, "kubestead-cephfs-check", "cephfs check", options.Progress)
	if err != nil {
		return nil, err
	}
	defer unlock()
	err = Run(ctx, client, namespace, "check", func(s *Session) error {
		for _, class := range classes {
			check := planned(class)
			err := mounter.check(ctx, s, class, check, sizeBeyond(volumes.List(), class.Name), options.Progress)
			if failure := new(Failure); errors.As(err, &failure) {
				options.Progress.Failf("StorageClass "+class.Name, "%s", failure.Object)
				result.Findings = append(result.Findings, failure.Cause.Finding("StorageClass "+class.Name+", "+failure.Object))
			} else if err != nil {
				return err
			}
			check.Passed = err == nil
			if result.Checks = append(result.Checks, check); ctx.Err() != nil {
				break
			}
		}
		return nil
	})
	if err != nil && len(result.Checks) > 0 {
		result.Findings, err = append(result.Findings, report.Finding{Severity: report.Error, Code: "unfinished", Message: err.Error()}), nil
	}
	return result, err
}

// sizeBeyond returns a size that no unclaimed volume of the class has, so that the claim cannot bind to someone's data.
func sizeBeyond(volumes []*corev1.PersistentVolume, class string) resource.Quantity {
	size := resource.MustParse("64Mi")
	for _, volume := range volumes {
		if capacity := volume.Spec.Capacity.Storage(); volume.Spec.ClaimRef == nil && volume.Spec.StorageClassName == class && capacity.Cmp(size) >= 0 {
			size = *resource.NewQuantity(capacity.Value()+1, resource.BinarySI)
		}
	}
	return size
}

func (m *Mounter) check(ctx context.Context, s *Session, class driver.Class, check ClassCheck, size resource.Quantity, progress report.Progress) error {
	subject := "StorageClass " + class.Name
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: s.Meta(), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}, StorageClassName: &class.Name,
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
	}}
	progress.Startf(subject, "making a ReadWriteMany claim")
	if err := s.claim(ctx, claim, ptr.Deref(class.VolumeBindingMode, "") != storagev1.VolumeBindingWaitForFirstConsumer); err != nil {
		return err
	}
	progress.Startf(subject, "writing on node %s", check.WrittenOn)
	// A class that binds late fails on the claim while the pod waits.
	writing, writingCtx := errgroup.WithContext(ctx)
	writing.Go(func() error { return s.awaitBound(writingCtx, claim.Name) })
	writing.Go(func() error { return m.run(writingCtx, s, "writing", check.WrittenOn, claim.Name, writeScript, false) })
	if err := writing.Wait(); err != nil {
		return err
	}
	progress.Startf(subject, "reading back on node %s", check.ReadOn)
	if err := m.run(ctx, s, "reading", check.ReadOn, claim.Name, readBackScript, true); err != nil {
		return err
	}
	progress.Donef(subject, "written, synced and read back")
	return nil
}
