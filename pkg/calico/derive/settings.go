package derive

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/chart"
	"github.com/kubestead/kubestead/pkg/kube"
)

// The containers that the chart has besides each workload's main one.
const (
	upgradeIPAM  = "upgrade-ipam"
	bpfBootstrap = "ebpf-bootstrap"
	// mountBPFFS is the name of bpfBootstrap before v3.31, and in kubespray.
	mountBPFFS = "mount-bpffs"
)

// hostPathVolumes maps the keys under "hostPaths" to the volumes that they set.
var hostPathVolumes = map[string]string{
	"cniBin": "cni-bin-dir", "cniConf": "cni-net-dir", "cniLog": "cni-log-dir", "run": "var-run-calico", "lib": "var-lib-calico",
	"modules": "lib-modules", "xtablesLock": "xtables-lock", "policySync": "policysync", "hostLocalIPAM": "host-local-net-dir",
}

var literalMTU = regexp.MustCompile(`"mtu"\s*:\s*(\d+)`)

// readSettings fills the values that stand for one setting each.
func (d *deriver) readSettings() error {
	defaults, err := chart.Effective(nil)
	if err != nil {
		return err
	}
	env, node, v := d.Install.Env(calico.NodeContainer), &d.pods[chart.Node].Spec, &d.values
	d.readImages(defaults)
	d.readNetwork(env)
	d.readCNI(node)
	d.readDataplane(env)

	v.Datastore = chart.DatastoreKubernetes
	if d.Install.Datastore == calico.Etcd {
		v.Datastore = chart.DatastoreEtcd
		v.Etcd.Endpoints = strings.FieldsFunc(env["ETCD_ENDPOINTS"], func(r rune) bool { return r == ',' || r == ' ' })
		if certificates := volume(node, "etcd-certs"); certificates.Secret != nil && env["ETCD_CA_CERT_FILE"] != "" {
			v.Etcd.ExistingSecret = certificates.Secret.SecretName
		}
	}
	v.HostPaths = map[string]string{}
	for key, name := range hostPathVolumes {
		if path := volume(node, name).HostPath; path != nil && path.Path != defaults.HostPaths[key] {
			v.HostPaths[key] = path.Path
		}
	}
	strategy := d.Install.DaemonSet.Spec.UpdateStrategy
	v.Node.UpdateStrategy, v.Node.MaxUnavailable = string(strategy.Type), intstr.FromInt32(1)
	if rolling := strategy.RollingUpdate; rolling != nil && rolling.MaxUnavailable != nil && strings.Trim(rolling.MaxUnavailable.String(), "0%") != "" {
		v.Node.MaxUnavailable = *rolling.MaxUnavailable
	}
	v.Node.UpgradeIPAM = calico.ContainerNamed(node, upgradeIPAM) != nil && v.Datastore == chart.DatastoreKubernetes
	v.Node.BPFBootstrap = calico.ContainerNamed(node, bpfBootstrap) != nil || calico.ContainerNamed(node, mountBPFFS) != nil
	v.Controllers.Enabled = d.pods[chart.Controllers] != nil
	if d.pods[chart.Typha] == nil {
		return nil
	}
	var typha appsv1.Deployment
	err = d.Objects.Decode(chart.Typha.Kind(), chart.Typha.Name(), &typha)
	v.Typha.Enabled, v.Typha.Replicas = true, ptr.Deref(typha.Spec.Replicas, 1)
	return err
}

func (d *deriver) readImages(defaults *chart.Values) {
	node, v := &d.pods[chart.Node].Spec, &d.values
	agent := calico.ContainerNamed(node, calico.NodeContainer)
	containers := map[string]*corev1.Container{"cni": calico.ContainerNamed(node, calico.CNIContainer)}
	for workload, pod := range d.pods {
		containers[string(workload)] = calico.ContainerNamed(&pod.Spec, workload.Name())
	}
	v.Version, v.Registry, v.Images = d.Version, splitImage(agent.Image, defaults.Images["node"]).Registry, map[string]chart.Image{}
	for key, container := range containers {
		if container == nil {
			continue
		}
		image := splitImage(container.Image, defaults.Images[key])
		image.Registry, image.Repository, image.Tag = unless(v.Registry, image.Registry), unless(defaults.Images[key].Repository, image.Repository), unless(v.Version, image.Tag)
		if image != (chart.Image{}) {
			v.Images[key] = image
		}
	}
	v.ImagePullPolicy = unless(defaults.ImagePullPolicy, agent.ImagePullPolicy)
	for _, secret := range node.ImagePullSecrets {
		v.ImagePullSecrets = append(v.ImagePullSecrets, secret.Name)
	}
}

// splitImage counts a mirror's path prefix as part of the registry, if the usual repository follows it.
func splitImage(reference string, usual chart.Image) (image chart.Image) {
	parts := kube.ParseImage(reference)
	image.Tag, image.Digest = parts.Tag, parts.Digest
	name := cmp.Or(parts.Host, "docker.io") + "/" + parts.Path
	if prefix, found := strings.CutSuffix(name, "/"+usual.Repository); found {
		image.Registry, image.Repository = prefix, usual.Repository
	} else {
		image.Registry, image.Repository, _ = strings.Cut(name, "/")
	}
	return image
}

// unless returns value, or nothing if it is the usual one.
func unless[T comparable](usual, value T) (unusual T) {
	if value != usual {
		unusual = value
	}
	return unusual
}

// readNetwork believes the IPPools. The variables act only while there is no pool, and kubespray's contradict it.
func (d *deriver) readNetwork(env map[string]string) {
	v := &d.values
	v.CreatePools = !strings.EqualFold(env["NO_DEFAULT_POOLS"], "true")
	if env["IP6"] != "" && env["IP6"] != "none" {
		v.IPv6, v.Encapsulation = d.readFamily(env, true)
		v.IPv6.Detection = env["IP6_AUTODETECTION_METHOD"]
	}
	if env["IP"] != "none" {
		v.IPv4, v.Encapsulation = d.readFamily(env, false)
		v.IPv4.Detection = env["IP_AUTODETECTION_METHOD"]
	}
	if v.Backend = unless(v.RunningBackend(), d.Install.Backend); v.Backend == calico.BackendNone {
		v.Encapsulation = "None"
	}
}

func (d *deriver) readFamily(env map[string]string, ipv6 bool) (family chart.Family, encapsulation string) {
	if pool := MainPool(d.Pools, ipv6); pool != nil {
		return FamilyOf(*pool), pool.Encapsulation()
	}
	prefix, nat := "CALICO_IPV4POOL_", "true"
	if ipv6 {
		prefix, nat = "CALICO_IPV6POOL_", "false"
	}
	family = chart.Family{Enabled: true, CIDR: unless("none", env[prefix+"CIDR"])}
	family.BlockSize, _ = strconv.Atoi(env[prefix+"BLOCK_SIZE"])
	family.NATOutgoing = !slices.Contains([]string{"false", "0", "no", "n", "f"}, strings.ToLower(cmp.Or(env[prefix+"NAT_OUTGOING"], nat)))
	mode := func(name string) string {
		modes := map[string]string{"always": "Always", "crosssubnet": "CrossSubnet", "cross-subnet": "CrossSubnet"}
		return cmp.Or(modes[strings.ToLower(env[prefix+name])], calico.Never)
	}
	return family, calico.Pool{IPIPMode: mode("IPIP"), VXLANMode: mode("VXLAN")}.Encapsulation()
}

// MainPool returns the pool that stands for a family: one in use, and of those the one that the installer made.
func MainPool(pools []calico.Pool, ipv6 bool) *calico.Pool {
	var best *calico.Pool
	bestRank := -1
	for i, pool := range pools {
		rank := 0
		if !pool.Disabled {
			rank += 2
		}
		if strings.HasPrefix(pool.Name, "default-") {
			rank++
		}
		if pool.CIDR.Addr().Is6() == ipv6 && rank > bestRank {
			best, bestRank = &pools[i], rank
		}
	}
	return best
}

// FamilyOf returns the values that describe a pool.
func FamilyOf(pool calico.Pool) chart.Family {
	return chart.Family{Enabled: true, CIDR: pool.CIDR.String(), BlockSize: pool.BlockSize, NATOutgoing: pool.NATOutgoing}
}

func (d *deriver) readCNI(node *corev1.PodSpec) {
	v, env := &d.values, d.Install.Env(calico.CNIContainer)
	v.CNI.Install, v.CNI.ConfName, v.CNI.Config = "init", unless("10-calico.conflist", env["CNI_CONF_NAME"]), d.Install.Conflist()
	if calico.ContainerNamed(node, calico.CNIContainer) == nil {
		v.CNI.Install = "none"
	} else if slices.ContainsFunc(node.Containers, func(c corev1.Container) bool { return c.Name == calico.CNIContainer }) {
		v.CNI.Install = "sidecar"
	}
	if literal := literalMTU.FindStringSubmatch(v.CNI.Config); literal != nil {
		v.MTU, _ = strconv.Atoi(literal[1])
	} else if strings.Contains(v.CNI.Config, "__CNI_MTU__") {
		v.MTU, _ = strconv.Atoi(env["CNI_MTU"])
	}
}

func (d *deriver) readDataplane(env map[string]string) {
	v := &d.values
	v.Dataplane = map[string]string{"enabled": "nftables", "disabled": "iptables"}[strings.ToLower(env["FELIX_NFTABLESMODE"])]
	if port, err := strconv.Atoi(env["KUBERNETES_SERVICE_PORT"]); err == nil && strings.EqualFold(env["FELIX_BPFENABLED"], "true") {
		v.Dataplane, v.APIServer = "ebpf", chart.APIServer{Host: env["KUBERNETES_SERVICE_HOST"], Port: port}
	}
}

func volume(pod *corev1.PodSpec, name string) corev1.Volume {
	for _, volume := range pod.Volumes {
		if volume.Name == name {
			return volume
		}
	}
	return corev1.Volume{}
}
