package boot

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/test/lab/kubeadm"
)

const (
	initConfig = "--config=/etc/kubeadm/init.yaml"
	joinConfig = "--config=/etc/kubeadm/join.yaml"
)

func newToken() string {
	text := strings.ToLower(rand.Text())
	return text[:6] + "." + text[6:22]
}

// readVersions asks the programs, so that image tags tell the truth and kubeadm looks nothing up.
func (l *lab) readVersions(ctx context.Context) error {
	out, err := kubeadm.Output(exec.CommandContext(ctx, l.tool("kubeadm"), "version", "--output=short"))
	if err != nil {
		return err
	}
	l.KubernetesVersion = strings.TrimSpace(out)
	if out, err = kubeadm.Output(exec.CommandContext(ctx, l.tool("etcd"), "--version")); err != nil {
		return err
	}
	if _, err := fmt.Sscanf(out, "etcd Version: %s", &l.EtcdTag); err != nil {
		return fmt.Errorf("read etcd's version from %q: %w", out, err)
	}
	l.EtcdTag += "-0"
	return nil
}

// formCluster runs kubeadm init and join. Whatever joining does not need runs beside it.
func (l *lab) formCluster(ctx context.Context) error {
	everywhere, controlPlaneOnly, err := l.imageArchives(ctx)
	if err != nil {
		return err
	}
	everywhere = append(everywhere, l.archives...)
	controlPlane := l.ControlPlane()

	start, startCtx := errgroup.WithContext(ctx)
	start.Go(func() error {
		if err := controlPlane.Import(startCtx, controlPlaneOnly...); err != nil {
			return err
		}
		// Importing beside init fills the time that it spends waiting.
		start.Go(func() error { return l.Import(startCtx, everywhere...) })
		return runKubeadm(startCtx, controlPlane, "init", initConfig, "--skip-phases=preflight,kubelet-finalize,addon")
	})
	if err := start.Wait(); err != nil {
		return err
	}
	if err := copyFile(controlPlane.Path("/etc/kubernetes/admin.conf"), kubeadm.Kubeconfig); err != nil {
		return err
	}

	finish, finishCtx := errgroup.WithContext(ctx)
	finish.Go(func() error {
		return runKubeadm(finishCtx, controlPlane, "init", "phase", "kubelet-finalize", "all", initConfig)
	})
	finish.Go(func() error {
		return runKubeadm(finishCtx, controlPlane, "init", "phase", "addon", "kube-proxy", initConfig)
	})
	for _, worker := range l.Workers() {
		finish.Go(func() error {
			if err := copyFile(controlPlane.Path("/etc/kubernetes/pki/ca.crt"), worker.Path("/etc/kubeadm/ca.crt")); err != nil {
				return err
			}
			return runKubeadm(finishCtx, worker, "join", joinConfig, "--skip-phases=preflight")
		})
	}
	return finish.Wait()
}

// waitUntilUsable returns when pods can be made and every node runs kube-proxy.
func (l *lab) waitUntilUsable(ctx context.Context) error {
	_, client, err := kubeadm.Connect()
	if err != nil {
		return err
	}
	return kubeadm.Retry(ctx, func(ctx context.Context) error {
		proxy, err := client.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
		if err != nil {
			return err
		}
		if ready := int(proxy.Status.NumberReady); ready < len(l.Nodes) {
			return fmt.Errorf("kube-proxy is ready on %d of %d nodes", ready, len(l.Nodes))
		}
		_, err = client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

func runKubeadm(ctx context.Context, node kubeadm.Node, args ...string) error {
	_, err := node.Run(ctx, append([]string{"kubeadm"}, args...)...)
	return err
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}
