package lab

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/kubestead/kubestead/test/blackbox"
)

const kubeadmConfig = `apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 198.18.0.1, bindPort: %[1]s}
nodeRegistration: {name: node-1, criSocket: "unix:///none"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
clusterName: lab
controlPlaneEndpoint: 127.0.0.1:%[1]s
kubernetesVersion: v1.34.3
encryptionAlgorithm: ECDSA-P256
certificatesDir: %[2]q
apiServer: {certSANs: [localhost, 127.0.0.1]}
networking: {podSubnet: %[3]s, serviceSubnet: %[4]s}
`

func (l *Lab) writeCredentials(ctx context.Context, apiPort string) error {
	config := fmt.Sprintf(kubeadmConfig, apiPort, l.pki(""), PodCIDR, ServiceCIDR)
	if err := os.WriteFile(l.kubeadmConfigPath(), []byte(config), 0o600); err != nil {
		return err
	}
	if err := l.kubeadmPhase(ctx, "certs", "all"); err != nil {
		return err
	}
	if err := l.kubeadmPhase(ctx, "kubeconfig", "all", "--kubeconfig-dir="+l.KubeDir); err != nil {
		return err
	}
	// kubeadm refuses loopback as a node's own address, but that is where the components' server is.
	for _, name := range []string{"controller-manager.conf", "scheduler.conf", "kubelet.conf"} {
		path := filepath.Join(l.KubeDir, name)
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := os.WriteFile(path, bytes.ReplaceAll(content, []byte("//198.18.0.1:"), []byte("//127.0.0.1:")), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// UploadKubeadmConfig stores the kubeadm-config ConfigMap, which names the address ranges, as kubeadm does.
func (l *Lab) UploadKubeadmConfig(ctx context.Context) error {
	return l.kubeadmPhase(ctx, "upload-config", "kubeadm", "--kubeconfig="+l.superAdmin())
}

func (l *Lab) kubeadmConfigPath() string { return filepath.Join(l.dir, "kubeadm.yaml") }

func (l *Lab) kubeadmPhase(ctx context.Context, args ...string) error {
	command := exec.CommandContext(ctx, blackbox.Tool("kubeadm"), append([]string{"init", "phase"}, append(args, "--config="+l.kubeadmConfigPath())...)...)
	command.Env = []string{}
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return nil
}
