package install

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/preflight"
	"github.com/kubestead/kubestead/pkg/release"
)

// ErrPreflight says that the Plan's findings hold a fault on Ceph's side.
var ErrPreflight = errors.New("the preflight failed, so neither the release nor its Secret was written")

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
