package install

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/preflight"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

// registrationPatience is how long a running plugin may stay unknown to its kubelet. It takes about a second.
const registrationPatience = time.Minute

// planPreflight picks the classes whose way to Ceph is new, and checks the form of their keys.
func (p *Plan) planPreflight(ctx context.Context) error {
	current := p.desired.config
	for _, name := range current.classNames() {
		class := current.Classes[name]
		target := targetOf(current, name)
		newKey := p.changes("Secret", class.SecretName, release.Create, release.Update)
		if !newKey && !p.request.ForcePreflight && p.deployed.Classes[name] != nil && p.sameWay(name, target) {
			continue
		}
		var err error
		if secret := p.desired.secret; secret != nil && secret.Name == class.SecretName {
			target.User, err = ceph.NewUser(string(secret.Data[driver.IDField]), string(secret.Data[driver.KeyField]))
		} else {
			target.User, err = driver.ReadUser(ctx, p.client, corev1.SecretReference{Namespace: p.Namespace, Name: class.SecretName})
		}
		if err != nil {
			return fmt.Errorf("StorageClass %s: %w", name, err)
		}
		if p.judgeKey(class, target.User); !p.request.SkipPreflight {
			p.targets = append(p.targets, target)
		}
	}
	return nil
}

func targetOf(values config, name string) preflight.Target {
	class := values.Classes[name]
	cluster := values.Clusters[class.ClusterID]
	return preflight.Target{
		Class: name, ClusterID: class.ClusterID, Monitors: cluster.Monitors, Filesystem: class.FSName, Pool: class.Pool,
		Group: cluster.group(), RadosNamespace: cluster.radosNamespace(),
		NeedsV1: class.Mounter != "fuse" && !values.choosesProtocol(class) && !ceph.SpeaksOnlyV2(cluster.Monitors[0]),
	}
}

func (p *Plan) sameWay(name string, target preflight.Target) bool {
	before, after := p.deployed, p.desired.config
	return reflect.DeepEqual(targetOf(before, name), target) && before.Controller == after.Controller &&
		before.Classes[name].SecretName == after.Classes[name].SecretName
}

// Apply runs the preflight, writes the release and waits until every node can mount.
func (p *Plan) Apply(ctx context.Context) error {
	purpose := "cephfs install"
	if p.request.Upgrade {
		purpose = "cephfs upgrade"
	}
	if len(p.targets) > 0 || len(p.Restarted) > 0 {
		if err := p.prepareNamespace(ctx); err != nil {
			return err
		}
		locked, unlock, err := p.manager.Lock(ctx, purpose)
		if err != nil {
			return err
		}
		defer unlock()
		ctx = locked
	}
	if err := p.preflight(ctx); err != nil {
		return err
	}
	return p.release.Apply(ctx, release.ApplyOptions{Purpose: purpose, NoWait: true, Verify: p.verify})
}

// prepareNamespace comes before the release, because the Lease and the preflight's pod live there.
func (p *Plan) prepareNamespace(ctx context.Context) (err error) {
	namespaces := p.client.CoreV1().Namespaces()
	if p.changes("Namespace", "", release.Create) {
		err = kube.Create(ctx, namespaces.Create, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.Namespace, Labels: namespaceLabels()}})
	} else if p.changes("Namespace", "", release.Update) {
		_, err = kube.Patch(ctx, namespaces.Patch, p.Namespace, kube.Fields{"metadata": kube.Fields{"labels": namespaceLabels()}})
	}
	if err != nil {
		return fmt.Errorf("cannot prepare namespace %s: %w", p.Namespace, err)
	}
	return nil
}

// ErrPreflight says that the Plan's findings hold a fault on Ceph's side.
var ErrPreflight = errors.New("the preflight failed, so neither the release nor its Secret was written")

func (p *Plan) preflight(ctx context.Context) error {
	if len(p.targets) == 0 {
		return nil
	}
	findings, err := preflight.Run(ctx, p.client, p.targets, preflight.Options{
		Namespace: p.Namespace, Controller: p.controller.Spec.Template.Spec, Image: p.request.PreflightImage, Progress: p.request.Progress,
	})
	if p.Findings = append(p.Findings, findings...); err == nil && findings.HasError() {
		p.Changed, p.Changes, p.Restarted = false, []release.Change{}, []string{}
		return ErrPreflight
	}
	return err
}

func (p *Plan) verify(ctx context.Context) error {
	if p.request.NoWait {
		return nil
	}
	if err := p.restartPlugins(ctx); err != nil {
		return err
	}
	if err := p.release.Await(ctx, p.daemonSet.Name, p.controller.Name); err != nil {
		if cause := driver.Explain(err.Error()); cause.Code == "kubelet-dir" || cause.Code == "cpu-too-old" {
			return fmt.Errorf("%w\nIt seems that %s: %s", err, cause.Meaning, cause.Fix)
		}
		return err
	}
	return p.awaitRegistration(ctx)
}

// awaitRegistration is the only proof that the kubelet's folder is right: with a wrong one, the pods are ready all the same.
func (p *Plan) awaitRegistration(ctx context.Context) error {
	name := p.desired.config.DriverName
	// The view of the pods may lag behind the DaemonSet's status, which says how many there must be.
	wanted, err := p.scheduledPlugins(ctx)
	if err != nil {
		return err
	}
	patience, cancel := context.WithTimeout(ctx, registrationPatience)
	defer cancel()
	var nodes []driver.Node
	var missing []string
	err = p.watcher.Until(patience, func() (bool, error) {
		nodes, missing = p.nodes.List(name), nil
		for _, node := range nodes {
			if !node.Registered {
				missing = append(missing, node.Name)
			}
		}
		return len(missing) == 0 && len(nodes) >= min(wanted, p.nodes.All.Len()), nil
	})
	switch {
	case err != nil:
		return fmt.Errorf("the node plugin runs, but the CSINode of %s does not list %s, so the kubelet's folder is probably not %s: %s (%w)",
			report.Some(missing, namesShown), name, p.desired.config.KubeletDir, driver.UnregisteredFix, err)
	case len(nodes) == 0:
		p.note(report.Warning, "no-nodes", "no node runs the node plugin", "check the values node.nodeSelector and node.tolerations")
	case p.Changed:
		p.request.Progress.Donef("driver "+name, "registered on %s", report.Count(len(nodes), "node"))
	}
	return nil
}

func (p *Plan) scheduledPlugins(ctx context.Context) (int, error) {
	if !p.Changed {
		return 0, nil
	}
	set, err := p.client.AppsV1().DaemonSets(p.Namespace).Get(ctx, p.daemonSet.Name, metav1.GetOptions{})
	if err != nil {
		return 0, err
	}
	return int(set.Status.DesiredNumberScheduled), nil
}
