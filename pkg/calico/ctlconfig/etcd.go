package ctlconfig

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/kube"
)

// forEtcd gives calicoctl the way into etcd that calico-node has.
// Certificates that come from a Secret are copied into the Spec; those on the nodes' disks are named by their path there.
func forEtcd(ctx context.Context, client *kube.Client, install *calico.Install) (Spec, error) {
	source := &etcdSource{client: client, install: install, secrets: map[string]*corev1.Secret{}}
	spec := Spec{Datastore: calico.Etcd}
	for variable, field := range map[string]*string{
		"ETCD_ENDPOINTS": &spec.Endpoints, "ETCD_DISCOVERY_SRV": &spec.DiscoverySRV, "ETCD_USERNAME": &spec.Username, "ETCD_PASSWORD": &spec.Password,
		"ETCD_CA_CERT_FILE": &spec.CACertFile, "ETCD_CERT_FILE": &spec.CertFile, "ETCD_KEY_FILE": &spec.KeyFile,
	} {
		var err error
		if *field, err = source.variable(ctx, variable); err != nil {
			return Spec{}, err
		}
	}
	if spec.Endpoints == "" && spec.DiscoverySRV == "" {
		return Spec{}, fmt.Errorf("DaemonSet %s sets neither ETCD_ENDPOINTS nor ETCD_DISCOVERY_SRV, so etcd's address is unknown", install.Name)
	}
	for file, content := range map[*string]*string{&spec.CACertFile: &spec.CACert, &spec.CertFile: &spec.Cert, &spec.KeyFile: &spec.Key} {
		if *file == "" {
			continue
		}
		var err error
		if *file, *content, err = source.locate(ctx, *file); err != nil {
			return Spec{}, err
		}
	}
	if spec.NamesNodeFiles() && spec.CACert+spec.Cert+spec.Key != "" {
		return Spec{}, errors.New("calico-node has some etcd certificates from a Secret and others from the node's disk, and calicoctl cannot mix the two")
	}
	return spec, nil
}

// NamesNodeFiles reports whether the Spec works only on a machine that has the nodes' certificate files.
func (s Spec) NamesNodeFiles() bool { return s.CACertFile+s.CertFile+s.KeyFile != "" }

type etcdSource struct {
	client  *kube.Client
	install *calico.Install
	secrets map[string]*corev1.Secret
}

func (e *etcdSource) variable(ctx context.Context, name string) (string, error) {
	ref, fromSecret := e.install.SecretRef(name)
	if !fromSecret {
		return e.install.Env(calico.NodeContainer)[name], nil
	}
	value, err := e.secretValue(ctx, ref.Name, ref.Key)
	if ptr.Deref(ref.Optional, false) && (apierrors.IsNotFound(err) || errors.Is(err, errNoKey)) {
		return "", nil
	}
	return value, err
}

// locate follows a path in the container to its volume, and returns either the path on the node or the content.
func (e *etcdSource) locate(ctx context.Context, file string) (hostPath, content string, err error) {
	var mount corev1.VolumeMount
	var inside string
	for _, candidate := range e.install.Container(calico.NodeContainer).VolumeMounts {
		rest, under := strings.CutPrefix(path.Clean(file)+"/", path.Clean(candidate.MountPath)+"/")
		if under && len(candidate.MountPath) > len(mount.MountPath) {
			mount, inside = candidate, path.Join(candidate.SubPath, rest)
		}
	}
	volumes := e.install.DaemonSet.Spec.Template.Spec.Volumes
	i := slices.IndexFunc(volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })
	switch {
	case i >= 0 && volumes[i].HostPath != nil:
		return path.Join(volumes[i].HostPath.Path, inside), "", nil
	case i >= 0 && volumes[i].Secret != nil:
		key := inside
		for _, item := range volumes[i].Secret.Items {
			if item.Path == inside {
				key = item.Key
			}
		}
		content, err = e.secretValue(ctx, volumes[i].Secret.SecretName, key)
		return "", content, err
	default:
		return "", "", fmt.Errorf("calico-node reads %s from neither a Secret nor the node's disk, so calicoctl cannot be pointed at it", file)
	}
}

var errNoKey = errors.New("has no key")

func (e *etcdSource) secretValue(ctx context.Context, name, key string) (string, error) {
	if e.secrets[name] == nil {
		secret, err := e.client.CoreV1().Secrets(e.install.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return "", fmt.Errorf("cannot read etcd's credentials: %w", err)
		}
		e.secrets[name] = secret
	}
	value, found := e.secrets[name].Data[key]
	if !found {
		return "", fmt.Errorf("the Secret %s/%s %w %q", e.install.Namespace, name, errNoKey, key)
	}
	return string(value), nil
}
