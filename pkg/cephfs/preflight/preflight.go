// Package preflight finds out, from inside the cluster, whether Ceph-CSI could work with a Ceph cluster, user and filesystem.
package preflight

import (
	"cmp"
	"context"
	_ "embed" // The script.
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/cephfs/probe"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/oneshot"
	"github.com/kubestead/kubestead/pkg/report"
)

// Script is the Python program that does the trying. It takes a Target as JSON in TARGET, the user in CEPH_USER and
// CEPH_KEY, and writes a Report to the file that REPORT names.
//
//go:embed preflight.py
var Script string

// Target is what one StorageClass will ask of Ceph.
type Target struct {
	Monitors       []string `json:"monitors"`
	Filesystem     string   `json:"filesystem"`
	Pool           string   `json:"pool"`
	Group          string   `json:"group"`
	RadosNamespace string   `json:"radosNamespace"`

	Class     string    `json:"-"`
	ClusterID string    `json:"-"`
	User      ceph.User `json:"-"`
	// NeedsV1 is set for kernel mounts without the ms_mode option.
	NeedsV1 bool `json:"-"`
}

// Options say where the trial runs.
type Options struct {
	Namespace string
	// Controller is the controller's pod, whose image, nodes and network the trial shares.
	Controller corev1.PodSpec
	// Image, if set, replaces Ceph-CSI's.
	Image    string
	Progress report.Progress
}

// Run tries each target in a pod. The caller holds the release's lock.
func Run(ctx context.Context, client *kube.Client, targets []Target, options Options) (findings report.Findings, err error) {
	err = probe.Run(ctx, client, options.Namespace, "preflight", func(session *probe.Session) error {
		for _, target := range targets {
			subject := "preflight of StorageClass " + target.Class
			options.Progress.Startf(subject, "trying the monitors, key, filesystem and caps from a pod")
			found, err := try(ctx, client, session, target, options)
			if err != nil {
				return explainPod(err)
			}
			if findings = append(findings, found...); found.HasError() {
				options.Progress.Failf(subject, "client.%s cannot serve %s", target.User.ID, target.Filesystem)
			} else {
				options.Progress.Donef(subject, "client.%s can serve %s", target.User.ID, target.Filesystem)
			}
		}
		return nil
	})
	return findings, err
}

func try(ctx context.Context, client *kube.Client, session *probe.Session, target Target, options Options) (report.Findings, error) {
	// A Secret of its own, so that a wrong key never replaces the one that volumes use.
	secret := driver.NewSecret("", "", "", target.User)
	secret.ObjectMeta = session.Meta()
	if err := kube.Create(ctx, client.CoreV1().Secrets(options.Namespace).Create, secret); err != nil {
		return nil, fmt.Errorf("cannot store the key for the preflight: %w", err)
	}
	pod, err := podFor(target, secret.Name, options)
	if err != nil {
		return nil, err
	}
	outcome, err := exec(ctx, session, pod)
	if err != nil {
		return nil, err
	}
	if !outcome.reached() && !pod.HostNetwork {
		pod.HostNetwork, pod.DNSPolicy = true, corev1.DNSClusterFirstWithHostNet
		if fromNode, err := exec(ctx, session, pod); err == nil && fromNode.reached() {
			return report.Findings{target.fault("pod-network", "the monitors answer nodes, but not pods", "add --set controller.hostNetwork=true")}, nil
		}
	}
	return outcome.Judge(target), nil
}

func exec(ctx context.Context, session *probe.Session, pod corev1.PodSpec) (outcome Report, err error) {
	message, err := session.Exec(ctx, "preflight pod", pod)
	if err == nil && json.Unmarshal([]byte(message), &outcome) != nil {
		err = errors.New("the preflight pod ended without a report")
	}
	return outcome, err
}

func explainPod(err error) error {
	if slices.ContainsFunc([]string{"ModuleNotFoundError", "executable file not found"}, func(sign string) bool { return strings.Contains(err.Error(), sign) }) {
		return fmt.Errorf("%w\nThe image lacks python3 with Ceph's rados and cephfs modules: name one that has them, such as quay.io/ceph/ceph, with --preflight-image, or pass --skip-preflight", err)
	}
	return fmt.Errorf("%w\nThe release was not changed; --skip-preflight goes ahead without this trial", err)
}

func podFor(target Target, secret string, options Options) (corev1.PodSpec, error) {
	encoded, err := json.Marshal(target)
	fromSecret := func(name, field string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: field,
		}}}
	}
	controller := options.Controller
	container := corev1.Container{
		Name: "preflight", Image: cmp.Or(options.Image, controller.Containers[0].Image), ImagePullPolicy: controller.Containers[0].ImagePullPolicy,
		Command: []string{"python3", "-c", oneshot.Literal(Script)},
		Env: []corev1.EnvVar{
			{Name: "TARGET", Value: oneshot.Literal(string(encoded))}, {Name: "REPORT", Value: corev1.TerminationMessagePathDefault},
			fromSecret("CEPH_USER", driver.IDField), fromSecret("CEPH_KEY", driver.KeyField),
		},
		SecurityContext: oneshot.Unprivileged(),
	}
	return corev1.PodSpec{
		Containers: []corev1.Container{container}, HostNetwork: controller.HostNetwork, DNSPolicy: controller.DNSPolicy,
		NodeSelector: controller.NodeSelector, Tolerations: controller.Tolerations, ImagePullSecrets: controller.ImagePullSecrets,
	}, err
}
