package lifecycle

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/kube"
)

// otherCNI matches the names of the DaemonSets, containers and images of other pod networks.
var otherCNI = regexp.MustCompile(`(^|[/-])(flannel|cilium|weave-net|weave-kube|kube-router|antrea|kindnet|kindnetd|aws-node|kube-ovn|ovnkube|azure-cns|terway)($|[-:@])`)

// survey is what a cluster says about its networks before an install.
type survey struct {
	nodes []*corev1.Node
	pools []calico.Pool
	// kubeadmPods and kubeProxyPods are the pod ranges that those two were told of.
	kubeadmPods, kubeProxyPods        []netip.Prefix
	kubeadmServices, declaredServices []netip.Prefix
	// apiService is a service address that every cluster has, where the ranges cannot be read.
	apiService []netip.Prefix
	// rival names another CNI's DaemonSet, and networkedPod a pod that some CNI has given an address.
	rival, networkedPod string
}

func takeSurvey(ctx context.Context, client *kube.Client) (*survey, error) {
	s := &survey{}
	var group errgroup.Group
	group.Go(func() (err error) { s.nodes, err = calico.Nodes(ctx, client); return err })
	group.Go(func() (err error) { s.pools, err = calico.Pools(ctx, client); return err })
	for _, read := range []func(context.Context, *kube.Client) error{s.readKubeadm, s.readKubeProxy, s.readServiceCIDRs, s.readAPIService, s.findRival, s.findNetworkedPod} {
		group.Go(func() error {
			if err := read(ctx, client); err != nil && !apierrors.IsNotFound(err) {
				return fmt.Errorf("cannot read the cluster's networks: %w", err)
			}
			return nil
		})
	}
	return s, group.Wait()
}

func readSystemConfig(ctx context.Context, client *kube.Client, name, key string, into any) error {
	configMap, err := client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if err := yaml.Unmarshal([]byte(configMap.Data[key]), into); err != nil {
		return fmt.Errorf("%s in ConfigMap %s: %w", key, name, err)
	}
	return nil
}

func (s *survey) readKubeadm(ctx context.Context, client *kube.Client) error {
	var config struct {
		Networking struct{ PodSubnet, ServiceSubnet string }
	}
	err := readSystemConfig(ctx, client, "kubeadm-config", "ClusterConfiguration", &config)
	s.kubeadmPods, s.kubeadmServices = parseRanges(config.Networking.PodSubnet), parseRanges(config.Networking.ServiceSubnet)
	return err
}

func (s *survey) readKubeProxy(ctx context.Context, client *kube.Client) error {
	var config struct{ ClusterCIDR string }
	err := readSystemConfig(ctx, client, "kube-proxy", "config.conf", &config)
	s.kubeProxyPods = parseRanges(config.ClusterCIDR)
	return err
}

func (s *survey) readServiceCIDRs(ctx context.Context, client *kube.Client) error {
	declared, err := kube.List(ctx, client.NetworkingV1().ServiceCIDRs(), kube.Query[*networkingv1.ServiceCIDR]{})
	for _, object := range declared {
		s.declaredServices = append(s.declaredServices, parseRanges(strings.Join(object.Spec.CIDRs, ","))...)
	}
	return err
}

func (s *survey) readAPIService(ctx context.Context, client *kube.Client) error {
	service, err := client.CoreV1().Services(metav1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
	if err != nil {
		return err
	}
	if address, ok := calico.ParseAddress(service.Spec.ClusterIP); ok {
		s.apiService = []netip.Prefix{netip.PrefixFrom(address, address.BitLen())}
	}
	return nil
}

func (s *survey) findRival(ctx context.Context, client *kube.Client) error {
	daemonSets, err := kube.List(ctx, client.AppsV1().DaemonSets(""), kube.Query[*appsv1.DaemonSet]{})
	for _, daemonSet := range daemonSets {
		pod := daemonSet.Spec.Template.Spec
		isCNI := func(c corev1.Container) bool { return otherCNI.MatchString(c.Name) || otherCNI.MatchString(c.Image) }
		// aws-node-termination-handler only shares part of a name with one.
		if (otherCNI.MatchString(daemonSet.Name) || slices.ContainsFunc(pod.Containers, isCNI)) && !strings.Contains(daemonSet.Name, "termination-handler") {
			s.rival = daemonSet.Namespace + "/" + daemonSet.Name
		}
	}
	return err
}

// findNetworkedPod finds a CNI that has no DaemonSet. On a cluster without one, only host-network pods can run.
func (s *survey) findNetworkedPod(ctx context.Context, client *kube.Client) error {
	pods, err := networkedPods(ctx, client)
	if len(pods) > 0 {
		s.networkedPod = pods[0].Namespace + "/" + pods[0].Name
	}
	return err
}

// networkedPods returns the running pods that depend on the pod network, apart from Calico's own.
func networkedPods(ctx context.Context, client *kube.Client) ([]*corev1.Pod, error) {
	pods, err := kube.List(ctx, client.CoreV1().Pods(""), kube.Query[*corev1.Pod]{
		Fields: "status.phase=Running", Labels: "k8s-app notin (calico-node, calico-kube-controllers)",
		Trim: func(pod *corev1.Pod) {
			*pod = corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, Spec: corev1.PodSpec{HostNetwork: pod.Spec.HostNetwork}}
		},
	})
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.HostNetwork }), err
}

func parseRanges(list string) (ranges []netip.Prefix) {
	for text := range strings.SplitSeq(list, ",") {
		if parsed, err := netip.ParsePrefix(strings.TrimSpace(text)); err == nil {
			ranges = append(ranges, parsed.Masked())
		}
	}
	return ranges
}

// refuseOtherCNI fails if pods get their network from something else. Pods from an earlier Calico, whose pools remain, do not count.
func (s *survey) refuseOtherCNI() error {
	const advice = "Two CNIs break each other's routes: remove it from the cluster and the nodes first, or pass --allow-other-cni"
	switch {
	case s.rival != "":
		return fmt.Errorf("another CNI is installed: DaemonSet %s. %s", s.rival, advice)
	case s.networkedPod != "" && len(s.pools) == 0:
		return fmt.Errorf("another CNI seems to be installed: pod %s already has a network. %s", s.networkedPod, advice)
	default:
		return nil
	}
}

// collision says what a pod range overlaps, or "" if nothing.
func (s *survey) collision(pods netip.Prefix) string {
	for _, services := range slices.Concat(s.declaredServices, s.kubeadmServices, s.apiService) {
		if pods.Overlaps(services) {
			return "the service range " + services.String()
		}
	}
	for _, node := range s.nodes {
		if addresses := calico.NodeAddresses(node); slices.ContainsFunc(addresses, pods.Contains) {
			return fmt.Sprintf("the address %s of node %s", addresses[slices.IndexFunc(addresses, pods.Contains)], node.Name)
		}
	}
	return ""
}
