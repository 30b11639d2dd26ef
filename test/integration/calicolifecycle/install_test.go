package calicolifecycle

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/calico/crds"
	"github.com/kubestead/kubestead/pkg/kube"
	fixtures "github.com/kubestead/kubestead/test/fixtures/calico"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

const (
	ipipPool = `{apiVersion: crd.projectcalico.org/v1, kind: IPPool, metadata: {name: kept},
spec: {cidr: 10.50.0.0/16, blockSize: 24, ipipMode: Always}}`
	workload = `{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default}, spec: {containers: [{name: web, image: web}]}}`
)

func (s *site) kubeadmNetworks(networking string) {
	s.Apply(s.t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: kubeadm-config, namespace: kube-system},
data: {ClusterConfiguration: "networking: `+networking+`"}}`)
}

func (s *site) startWorkload(manifest string) {
	s.Apply(s.t, manifest)
	s.Eventually(s.t, "the workload runs", func() bool {
		pods := s.pods("!k8s-app")
		return len(pods) > 0 && kube.PodReady(pods[0]) && kube.PodReady(pods[len(pods)-1])
	})
}

func TestInstallWithNoFlags(t *testing.T) {
	s := newSite(t, 3)
	s.removeCRDs("ippools.crd.projectcalico.org", "tiers.crd.projectcalico.org")
	s.kubeadmNetworks("{podSubnet: 10.32.0.0/12}")
	s.run("install", "--dry-run").OK("2 CRDs would be applied", "DaemonSet kube-system/calico-node")
	require.Empty(t, s.proxy.Writes())

	s.run("install").OK("Context", "Pod range 10.32.0.0/12, from kubeadm's configuration", "Calico v3.32.1 is ready")
	set := s.install().DaemonSet
	require.EqualValues(t, 3, set.Status.NumberReady)
	require.Empty(t, set.Spec.Template.Spec.InitContainers)
	require.Equal(t, appsv1.RollingUpdateDaemonSetStrategyType, s.strategy())
	require.Equal(t, "10%", set.Spec.UpdateStrategy.RollingUpdate.MaxUnavailable.String())
	require.Equal(t, "10.32.0.0/12", s.env()["CALICO_IPV4POOL_CIDR"])
	require.Equal(t, 22, s.calicoCRDs())
	require.NotContains(t, s.user.Run("helm3", "get", "manifest", "calico", "-n", namespace).OK().Stdout, "CustomResourceDefinition")

	s.idles("install")
	s.idles("install", "--set", "mtu=0", "--version", "3.32.1", "--pod-cidr", "10.32.0.0/12")
	s.idles("upgrade")
	s.idles("adopt")
	s.refuses("install --set mtu=1400", "kubectl calico upgrade")

	s.Kubectl(t, "delete", "clusterrole", "calico-cni-plugin")
	s.run("install").OK("1 object changed")
}

func TestInstallFindsThePodRange(t *testing.T) {
	s := newSite(t, 1)
	s.run("install", "--dry-run").OK("Pod range 10.244.0.0/16, chosen because the cluster names none")

	s.kubeadmNetworks("{podSubnet: '10.32.0.0/16,fd00:32::/56'}")
	s.run("install", "--dry-run").OK("value: 10.32.0.0/16", "value: fd00:32::/56", "name: IP6")
	require.NotContains(t, s.run("install", "--dry-run", "--set", "ipv6.enabled=false").OK().Stdout, "fd00")
	s.run("install", "--dry-run", "--pod-cidr", "10.40.0.0/16").OK("kube-proxy will masquerade")

	s.Apply(t, ipipPool)
	s.refuses("install --set encapsulation=VXLAN", "IPPool kept (10.50.0.0/16, IPIP) remains")
	s.run("install").OK("from the existing IPPools")
	require.Subset(t, s.env(), map[string]string{"CALICO_IPV4POOL_CIDR": "10.50.0.0/16", "CALICO_NETWORKING_BACKEND": "bird", "CALICO_IPV4POOL_BLOCK_SIZE": "24"})
}

func TestInstallRefusals(t *testing.T) {
	s := newSite(t, 2)
	s.refuses("install --pod-cidr 10.96.128.0/20", "overlaps the service range "+lab.ServiceCIDR)
	s.refuses("install --pod-cidr 198.18.0.0/16", "overlaps the address 198.18.0.1 of node node-1")
	s.refuses("install --pod-cidr 10.244.0.1/16", "did you mean 10.244.0.0/16")
	s.refuses("install --set ipv6.enabled=true", "names no such pod range")
	s.refuses("install --version v3.31.7", "runs only Calico v3.32")
	const etcd = "install --set datastore=etcd,etcd.endpoints={https://e.invalid},etcd.existingSecret=tls"
	s.refuses(etcd, "must name a Secret in namespace kube-system")
	s.Kubectl(t, "create", "secret", "generic", "tls", "-n", namespace, "--from-literal=etcd-key=planted")
	s.refuses(etcd, "lacks the keys etcd-ca, etcd-cert")
	s.refuses("upgrade", "kubectl calico install")
	s.refuses("adopt", "nothing to adopt")

	s.startWorkload(workload)
	s.refuses("install", "pod default/web already has a network")
	s.Apply(t, `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: net, namespace: default}, spec: {selector: {matchLabels: {a: b}},
template: {metadata: {labels: {a: b}}, spec: {hostNetwork: true, containers: [{name: main, image: "ghcr.io/flannel-io/flannel:v0.26.0"}]}}}}`)
	s.refuses("install", "another CNI is installed: DaemonSet default/net")
	s.run("install", "--allow-other-cni", "--dry-run").OK()
}

func TestAServerThatIsTooOldForTheCRDsGetsNone(t *testing.T) {
	s := newSite(t, 1)
	s.removeCRDs(crds.Shared)
	s.proxy.SetFaults(func(request proxy.Request) proxy.Fault {
		if request.Path == "/version" {
			return proxy.Fault{Status: http.StatusOK, Body: `{"gitVersion": "v1.30.3-eks-4096722"}`}
		}
		return proxy.Fault{}
	})
	s.run("install").Exits(1, "need Kubernetes 1.31 or later, and this is v1.30.3-eks-4096722")
	require.Empty(t, s.proxy.Writes())
}

func TestACalicoThatTheReleaseDoesNotOwnIsLeftAlone(t *testing.T) {
	s := running(t, 1, fixtures.Read(t, "manifest"))
	for _, command := range []string{"install", "upgrade --yes", "uninstall --purge --yes"} {
		s.refuses(command, "`kubectl calico adopt` takes it over")
	}
	s.Kubectl(t, "annotate", "-n", namespace, "daemonset/calico-node", "meta.helm.sh/release-name=theirs")
	for _, command := range []string{"install", "adopt"} {
		s.refuses(command, "belongs to Helm release theirs")
	}
}

func TestAFailedInstallNamesThePodAndCanBeCorrected(t *testing.T) {
	s := newSite(t, 1)
	s.SetBehavior(func(pod *corev1.Pod) lab.Behavior {
		if strings.HasPrefix(pod.Spec.Containers[0].Image, "typo.example.com") {
			return lab.Behavior{Waiting: "ImagePullBackOff"}
		}
		return lab.Behavior{}
	})
	process := s.user.Start(plugin, "install", "--registry", "typo.example.com", "--set", "mtu=1400")
	process.AwaitStderr("ImagePullBackOff")
	process.Signal(os.Interrupt)
	process.Wait().Exits(1, "interrupted", "on node node-1")

	s.run("install", "--registry", "mirror.example.com").OK()
	require.Equal(t, "1400", s.env()["FELIX_VXLANMTU"])
}

func TestUninstall(t *testing.T) {
	s := installed(t, 2)
	s.Apply(t, ipipPool)
	s.startWorkload(workload + "\n---\n" + strings.NewReplacer("name: web,", "name: agent,", "spec: {", "spec: {hostNetwork: true, ").Replace(workload))

	s.refuses("uninstall", "1 running pod would lose the pod network", "pass --yes")
	s.run("uninstall", "--dry-run", "--purge").OK("22 CRDs would be deleted")
	require.Empty(t, s.proxy.Writes())

	s.run("uninstall", "--yes").OK("CRDs, pools and policies stay", "Calico is uninstalled")
	require.Empty(t, s.pods("k8s-app"))
	require.Nil(t, s.release().Latest())
	require.NotContains(t, s.Kubectl(t, "get", "clusterroles,serviceaccounts,configmaps", "-n", namespace, "-o", "name"), "calico")
	s.Kubectl(t, "get", "ippools.crd.projectcalico.org/kept")
	s.idles("uninstall")

	s.run("install").OK("from the existing IPPools")
	s.run("uninstall", "--yes", "--purge").OK()
	require.Zero(t, s.calicoCRDs())
	s.Kubectl(t, "get", "crd/clusternetworkpolicies.policy.networking.k8s.io")
	s.idles("uninstall", "--purge")
}
