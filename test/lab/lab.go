// Package lab runs a real Kubernetes control plane on loopback, without root. Only its nodes are simulated.
package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/test/blackbox"
)

// The lab's address ranges. Nothing is ever sent to them.
const (
	PodCIDR     = "10.244.0.0/16"
	ServiceCIDR = "10.96.0.0/16"
)

const bootLimit = 3 * time.Minute

// Lab is a running control plane.
type Lab struct {
	// URL is https://127.0.0.1:PORT. The serving certificate also names localhost.
	URL string
	// KubeDir is laid out like /etc/kubernetes, with the pki folder and the kubeconfigs that kubeadm wrote.
	KubeDir string
	// Kubeconfig is the path of admin.conf, and Config its content.
	Kubeconfig string
	Config     *rest.Config
	// Client acts as super-admin.conf, which the server never throttles.
	Client *kube.Client

	dir       string
	processes []*process
	apiServer *process
	kubelets  *kubelets
	// builtIn holds the objects that exist right after the start.
	builtIn map[types.UID]bool
}

// Start installs the pinned programs if they are missing, and boots a Lab without nodes.
func Start(ctx context.Context) (*Lab, error) {
	if err := blackbox.InstallTools("kubernetes", "etcd", "helm3", "helm4"); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "kubestead-lab-")
	if err != nil {
		return nil, err
	}
	lab := &Lab{dir: dir, KubeDir: filepath.Join(dir, "kubernetes")}
	ctx, cancel := context.WithTimeout(ctx, bootLimit)
	defer cancel()
	if err := lab.boot(ctx); err != nil {
		for _, process := range lab.processes {
			err = errors.Join(err, process.lastWords())
		}
		lab.Stop()
		return nil, fmt.Errorf("cannot start the lab: %w", err)
	}
	return lab, nil
}

// Stop ends the Lab's programs and removes its files.
func (l *Lab) Stop() {
	if l.kubelets != nil {
		l.kubelets.stop()
	}
	for _, process := range slices.Backward(l.processes) {
		process.kill()
	}
	_ = os.RemoveAll(l.dir)
}

func (l *Lab) boot(ctx context.Context) error {
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	etcdURL, peerURL, apiPort := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1], ports[2]
	l.URL = "https://127.0.0.1:" + apiPort
	if _, err := l.run("etcd", "--data-dir="+filepath.Join(l.dir, "etcd"), "--unsafe-no-fsync", "--log-level=error",
		"--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL); err != nil {
		return err
	}
	if err := l.writeCredentials(ctx, apiPort); err != nil {
		return err
	}
	if err := l.connect(); err != nil {
		return err
	}
	if l.apiServer, err = l.run("kube-apiserver", l.apiServerFlags(etcdURL, apiPort)...); err != nil {
		return err
	}
	if err := l.awaitAPIServer(ctx); err != nil {
		return err
	}
	if err := l.startControllers(); err != nil {
		return err
	}
	if _, err := l.Client.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "kubeadm:cluster-admins"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "kubeadm:cluster-admins"}},
	}, metav1.CreateOptions{}); err != nil {
		return err
	}
	if l.kubelets, err = startKubelets(ctx, l.Client); err != nil {
		return err
	}
	return l.noteBuiltIn(ctx)
}

func (l *Lab) pki(name string) string { return filepath.Join(l.KubeDir, "pki", name) }

func (l *Lab) superAdmin() string { return filepath.Join(l.KubeDir, "super-admin.conf") }

func (l *Lab) connect() (err error) {
	l.Kubeconfig = filepath.Join(l.KubeDir, "admin.conf")
	if l.Config, err = clientcmd.BuildConfigFromFlags("", l.Kubeconfig); err != nil {
		return err
	}
	config, err := clientcmd.BuildConfigFromFlags("", l.superAdmin())
	if err == nil {
		l.Client, err = kube.NewClient(config, "")
	}
	return err
}

func (l *Lab) apiServerFlags(etcdURL, port string) []string {
	return []string{
		"--etcd-servers=" + etcdURL, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + port,
		"--tls-cert-file=" + l.pki("apiserver.crt"), "--tls-private-key-file=" + l.pki("apiserver.key"), "--client-ca-file=" + l.pki("ca.crt"),
		"--service-account-key-file=" + l.pki("sa.pub"), "--service-account-signing-key-file=" + l.pki("sa.key"),
		"--service-account-issuer=https://kubernetes.default.svc", "--service-cluster-ip-range=" + ServiceCIDR,
		"--authorization-mode=Node,RBAC", "--allow-privileged", "--enable-bootstrap-token-auth", "--profiling=false",
		// A loopback address cannot be a Service's endpoint.
		"--endpoint-reconciler-type=none",
		// No controller would remove the taint, since the nodes send no heartbeats.
		"--disable-admission-plugins=TaintNodesByCondition",
		// The server must never dial the nodes' made-up IPs.
		"--kubelet-preferred-address-types=" + string(kubeletAddress.Type),
	}
}

func (l *Lab) startControllers() error {
	common := []string{"--kubeconfig=" + l.superAdmin(), "--leader-elect=false", "--secure-port=0", "--kube-api-qps=2000", "--kube-api-burst=2000"}
	if _, err := l.run("kube-controller-manager", append([]string{
		"--controllers=*,bootstrapsigner,-nodelifecycle,-horizontalpodautoscaling,-ttl,-cronjob",
		"--service-account-private-key-file=" + l.pki("sa.key"), "--root-ca-file=" + l.pki("ca.crt"),
		"--cluster-signing-cert-file=" + l.pki("ca.crt"), "--cluster-signing-key-file=" + l.pki("ca.key"),
		"--flex-volume-plugin-dir=" + filepath.Join(l.dir, "flex"),
	}, common...)...); err != nil {
		return err
	}
	_, err := l.run("kube-scheduler", common...)
	return err
}

func (l *Lab) awaitAPIServer(ctx context.Context) error {
	return l.poll(ctx, func(ctx context.Context) bool {
		attempt, cancel := context.WithTimeout(ctx, 100*time.Millisecond) // Cuts the client's own retries short.
		defer cancel()
		if _, err := l.Client.CoreV1().RESTClient().Get().AbsPath("/livez/ping").DoRaw(attempt); err != nil {
			return false
		}
		_, err := l.Client.CoreV1().RESTClient().Get().AbsPath("/readyz").DoRaw(ctx)
		return err == nil
	})
}

// poll waits for what cannot be watched, and fails as soon as a program of the Lab has ended.
func (l *Lab) poll(ctx context.Context, done func(context.Context) bool) error {
	return wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		for _, process := range l.processes {
			if process.ended() {
				return false, fmt.Errorf("%s has ended", process.name)
			}
		}
		return done(ctx), nil
	})
}

func freePorts(count int) ([]string, error) {
	var ports []string
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
