package install

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubestead/kubestead/charts"
	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/release"
)

// ReleaseName is the name of the Helm release.
const ReleaseName = "cephfs"

// ErrIncomplete is wrapped by an error about a setting that a new StorageClass needs and was not given.
var ErrIncomplete = errors.New("a new StorageClass needs")

// Settings describe one StorageClass and its Ceph cluster. What is unset stays as the release has it.
type Settings struct {
	Namespace string
	// Sources apply before the other settings.
	Sources release.Sources

	Class, FSName, Pool, Mounter, ReclaimPolicy string
	DefaultClass                                *bool

	// ClusterID wins over FSID, which wins only over an ID that is another fsid.
	ClusterID, FSID, Group string
	Monitors               []string

	User           *ceph.User
	ExistingSecret string

	KubeletDir, Registry string
}

func (s Settings) describesClass() bool {
	return cmp.Or(s.Class, s.FSName, s.Pool, s.Mounter, s.ReclaimPolicy, s.ClusterID, s.FSID, s.Group, s.ExistingSecret) != "" ||
		s.DefaultClass != nil || s.Monitors != nil || s.User != nil
}

// desired is a release as the user wants it.
type desired struct {
	namespace string
	values    release.Values
	config    config
	// class is the one that the Settings describe, or "".
	class string
	// secret holds the Settings' user, if there is one.
	secret *corev1.Secret
}

// fallbacks are for what neither the Settings nor the values say.
type fallbacks struct {
	class, clusterID string
	// keyless lets a new class name a Secret that is yet to be made.
	keyless bool
}

func (d *desired) set(layer config) (err error) {
	if d.values, err = layer.over(d.values); err != nil {
		return err
	}
	chart, err := chartInfo()
	if err == nil {
		d.config, err = configOf(chart, d.values)
	}
	if err != nil {
		// The chart's schema words the same fault in terms of the values.
		_, refused := release.Render(d.spec(), release.Target{Name: ReleaseName, Namespace: d.namespace})
		return cmp.Or(refused, err)
	}
	return nil
}

func (d *desired) spec() release.Spec {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: d.namespace, Labels: namespaceLabels()}}
	// A CSIDriver's fsGroupPolicy is immutable before Kubernetes 1.29.
	spec := release.Spec{Chart: charts.CephFS(), Values: d.values, Outside: []runtime.Object{namespace}, Recreatable: []string{"StorageClass", "CSIDriver"}}
	if d.secret != nil {
		spec.Outside = append(spec.Outside, d.secret)
	}
	return spec
}

// namespaceLabels admit the node plugin, which is privileged.
func namespaceLabels() map[string]string {
	return map[string]string{"pod-security.kubernetes.io/enforce": "privileged"}
}

// compose lays the Settings over the values that the release has.
func (s Settings) compose(stored release.Values, fallback fallbacks) (*desired, error) {
	values, err := s.Sources.Over(stored)
	if err != nil {
		return nil, err
	}
	dropRemoved(values)
	d := &desired{namespace: s.Namespace, values: values}
	if err := d.set(config{KubeletDir: s.KubeletDir, Registry: s.Registry}); err != nil || !s.describesClass() {
		return d, err
	}

	if d.class = s.Class; d.class == "" && len(d.config.Classes) == 0 {
		d.class = fallback.class
	} else if d.class == "" {
		if d.class, err = driver.ChooseClass(d.config.classNames()); err != nil {
			return nil, err
		}
	}
	before := *cmp.Or(d.config.Classes[d.class], &class{})
	id := cmp.Or(s.clusterID(d.config, before), fallback.clusterID)
	next := &class{ClusterID: id, FSName: s.FSName, Pool: s.Pool, Mounter: s.Mounter, ReclaimPolicy: s.ReclaimPolicy, Default: s.DefaultClass}
	next.SecretName = s.secretName(d, before, id, fallback.keyless)
	switch {
	case s.FSName == "" && before.FSName == "":
		return nil, fmt.Errorf("%w --fs-name: `ceph fs ls` lists the filesystems", ErrIncomplete)
	case s.Monitors == nil && d.config.Clusters[id] == nil && before.ClusterID == "":
		return nil, fmt.Errorf("%w --ceph-conf, or --monitors and --cluster-id", ErrIncomplete)
	case id == "":
		return nil, fmt.Errorf("%w --cluster-id, which is usually what `ceph fsid` prints", ErrIncomplete)
	case next.SecretName == "":
		return nil, fmt.Errorf("%w --keyring, or --user and --key-file, or --existing-secret", ErrIncomplete)
	}
	entry := cluster{Monitors: s.Monitors, Group: s.Group}
	if renamed := d.config.Clusters[before.ClusterID]; renamed != nil && d.config.Clusters[id] == nil && s.Monitors == nil {
		entry.Monitors = renamed.Monitors
	}
	if err := d.set(config{Clusters: map[string]*cluster{id: &entry}, Classes: map[string]*class{d.class: next}}); err != nil {
		return nil, err
	}
	if s.User != nil {
		d.secret = driver.NewSecret(s.Namespace, next.SecretName, driver.ForClass, *s.User)
		if next.SecretName != ownSecret(d.class) {
			d.secret.Labels = nil // It may be the user's, which uninstall must leave.
		}
	}
	return d, d.dropIfUnused(before.ClusterID)
}

func (s Settings) clusterID(current config, before class) string {
	if s.ClusterID != "" {
		return s.ClusterID
	}
	ids := slices.Sorted(maps.Keys(current.Clusters))
	for _, id := range ids {
		if ceph.ShareMonitor(current.Clusters[id].Monitors, s.Monitors) && (s.FSID == "" || !ceph.IsFSID(id)) {
			return id
		}
	}
	if s.FSID == "" && before.ClusterID == "" && s.Monitors == nil && len(ids) == 1 {
		return ids[0]
	}
	return cmp.Or(s.FSID, before.ClusterID)
}

func ownSecret(class string) string { return class + "-user" }

// secretName keeps a class's Secret, since its volumes name it for good. A new class without a user shares a sibling's.
func (s Settings) secretName(d *desired, before class, clusterID string, keyless bool) string {
	if name := cmp.Or(s.ExistingSecret, before.SecretName); name != "" {
		return name
	}
	for _, name := range d.config.classNames() {
		if sibling := d.config.Classes[name]; s.User == nil && name != d.class && sibling.ClusterID == clusterID {
			return sibling.SecretName
		}
	}
	if s.User == nil && !keyless {
		return ""
	}
	return ownSecret(d.class)
}

func (d *desired) dropIfUnused(clusterID string) error {
	for _, class := range d.config.Classes {
		if class.ClusterID == clusterID {
			return nil
		}
	}
	if clusters, ok := d.values["clusters"].(map[string]any); ok {
		delete(clusters, clusterID)
	}
	return d.set(config{})
}

// Template returns what to render offline, and the Secrets that the classes need and that no manifest holds.
func Template(settings Settings) (spec release.Spec, secrets []string, err error) {
	d, err := settings.compose(nil, fallbacks{class: driver.DefaultClass, keyless: true})
	if err != nil {
		return release.Spec{}, nil, err
	}
	for _, class := range d.config.Classes {
		if class.SecretName != settings.ExistingSecret {
			secrets = append(secrets, class.SecretName)
		}
	}
	slices.Sort(secrets)
	return d.spec(), slices.Compact(secrets), nil
}
