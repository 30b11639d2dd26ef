package calicolifecycle

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/calico"
	fixtures "github.com/kubestead/kubestead/test/fixtures/calico"
)

// adopt requires that an adoption leaves every pod and its template as they are.
func (s *site) adopt(args ...string) {
	s.t.Helper()
	before, template := s.uids(), s.install().DaemonSet.Spec.Template
	s.run(append([]string{"adopt"}, args...)...).OK("no pod was restarted")
	for _, write := range s.proxy.Writes() {
		require.True(s.t, write.Method != http.MethodDelete || strings.Contains(write.Path, "/leases/"), write)
	}
	s.awaitRest()
	require.Equal(s.t, before, s.uids())
	require.Equal(s.t, template, s.install().DaemonSet.Spec.Template)
	require.Equal(s.t, appsv1.RollingUpdateDaemonSetStrategyType, s.strategy())
	s.idles("adopt")
}

// requireSettingsKept requires that calico-node and install-cni still get every variable and mount that they had.
func requireSettingsKept(t *testing.T, before, after *calico.Install) {
	t.Helper()
	for _, name := range []string{calico.NodeContainer, calico.CNIContainer} {
		was, is := before.Env(name), after.Env(name)
		for variable, value := range was {
			if !strings.HasPrefix(variable, "CALICO_IPV4POOL_") {
				require.Contains(t, is, variable, name)
				require.Equal(t, value, is[variable], "%s of %s", variable, name)
			}
		}
		require.Subset(t, mounts(after, name), mounts(before, name), name)
	}
}

func mounts(install *calico.Install, name string) map[string]string {
	pod, sources := &install.DaemonSet.Spec.Template.Spec, map[string]string{}
	if container := calico.ContainerNamed(pod, name); container != nil {
		for _, mount := range container.VolumeMounts {
			volume := pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
			if sources[mount.MountPath] = volume.VolumeSource.String(); volume.HostPath != nil {
				sources[mount.MountPath] = volume.HostPath.Path
			}
		}
	}
	return sources
}

func TestAdoptThenUpgradeLosesNoSetting(t *testing.T) {
	for name, derived := range map[string][]string{
		"manifest":  {"encapsulation: IPIP\n", "cidr: 10.244.0.0/16", "version: v3.32.1"},
		"kubespray": {"encapsulation: VXLAN\n", "cidr: 10.233.64.0/18", "version: v3.31.7", "maxUnavailable: 20%"},
		"etcd":      {"datastore: etcd", "existingSecret: calico-etcd-secrets", "https://etcd-2.invalid:2379"},
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t, 2, fixtures.Read(t, name))
			before := s.install()
			s.run("adopt", "--dry-run").OK(append(derived, "Every setting can be carried")...)
			require.Empty(t, s.proxy.Writes())
			s.adopt()
			if before.Version == "v3.32.1" {
				s.idles("upgrade")
			}

			s.run("upgrade", "--yes", "--set", "node.env.ADDED=1", "--debug").OK()
			requireSettingsKept(t, before, s.install())
			require.Equal(t, "1", s.env()["ADDED"])
			require.Equal(t, map[string]string{"node-1": "v3.32.1", "node-2": "v3.32.1"}, s.versions())
			require.NotContains(t, s.user.Run("helm3", "get", "all", "calico", "-n", namespace).OK().Stdout, "planted")
		})
	}
}

func TestAdoptCarriesACustomisedInstallInto332(t *testing.T) {
	s := running(t, 3, testdata(t, "customised"))
	before := s.install()
	s.adopt()
	requireSettingsKept(t, before, s.install())
	uids := s.uids()
	s.user.Run("helm4", "upgrade", "calico", chartDir, "-n", namespace, "--reuse-values").OK()
	s.user.Run("helm3", "upgrade", "calico", chartDir, "-n", namespace, "--reuse-values", "--set", "mtu=1300").Exits(1, "runs only Calico v3.32")
	s.run("upgrade", "--set", "typha.replicas=2").OK()
	s.awaitRest()
	require.Subset(t, s.uids(), uids)

	s.run("upgrade", "--yes").OK("Version: v3.31.7 to v3.32.1")
	after := s.install()
	requireSettingsKept(t, before, after)
	was, is := before.DaemonSet.Spec, after.DaemonSet.Spec
	require.Equal(t, was.UpdateStrategy, is.UpdateStrategy)
	require.Equal(t, "network", after.DaemonSet.Labels["team"])
	require.Subset(t, is.Template.Labels, was.Template.Labels)
	require.Subset(t, is.Template.Annotations, was.Template.Annotations)
	old, pod := was.Template.Spec, is.Template.Spec
	require.Equal(t, []any{old.DNSPolicy, old.Tolerations, old.ImagePullSecrets, old.Containers[1], old.InitContainers[2]},
		[]any{pod.DNSPolicy, pod.Tolerations, pod.ImagePullSecrets, pod.Containers[1], pod.InitContainers[2]})
	require.Equal(t, "ebpf-bootstrap", pod.InitContainers[1].Name)
	require.Len(t, pod.InitContainers, 3)

	agent := pod.Containers[0]
	require.Equal(t, "mirror.example.com/quay/calico/node:v3.32.1", agent.Image)
	require.Equal(t, []any{old.Containers[0].Resources, old.Containers[0].ReadinessProbe}, []any{agent.Resources, agent.ReadinessProbe})
	position := func(name string) int {
		return slices.IndexFunc(agent.Env, func(v corev1.EnvVar) bool { return v.Name == name })
	}
	require.Less(t, position("NODEIP"), position("IP_AUTODETECTION_METHOD"))
	require.Equal(t, "licence", agent.Env[position("LICENCE_TOKEN")].ValueFrom.SecretKeyRef.Name)
	require.Subset(t, s.env(), map[string]string{"CALICO_IPV4POOL_IPIP": "CrossSubnet", "CALICO_IPV4POOL_CIDR": "10.1.0.0/16", "FELIX_NFTABLESMODE": "Disabled"})
	require.NotContains(t, s.env(), "FELIX_VXLANMTU")

	others := s.Kubectl(t, "get", "-n", namespace, "-o", "yaml", "clusterrole/calico-node", "clusterrolebinding/calico-node", "sa/calico-node", "deployment/calico-typha")
	for _, kept := range []string{"- secrets", "name: exporter", "name: of-the-account", "name: TYPHA_PROMETHEUSMETRICSENABLED"} {
		require.Contains(t, others, kept)
	}
	require.NotContains(t, s.release().Deployed().Values, "pinned")
	s.idles("upgrade")
}

func TestAdoptSaysWhatItCannotCarry(t *testing.T) {
	s := running(t, 1, strings.NewReplacer(
		"strategy: {type: Recreate}", "strategy: {}",
		"command: [calico-node, -init, -best-effort]}", "command: [calico-node, -init]}",
	).Replace(testdata(t, "customised")))
	notes := []string{"spec.strategy.type is RollingUpdate, and becomes Recreate", "init container mount-bpffs gets the chart's command"}
	s.run("adopt", "--dry-run").OK(notes...)
	s.refuses("adopt", append(notes, "pass --yes")...)
	s.refuses("adopt --yes --set node.podLabels.a=b", "cannot adopt")
	s.adopt("--yes", "--set", "node.maxUnavailable=10%")
}

func TestAdoptRefusals(t *testing.T) {
	manifest := fixtures.Read(t, "manifest")
	for name, c := range map[string]struct{ manifest, reason string }{
		"operator": {fixtures.Read(t, "operator"), "belongs to the Tigera operator"},
		"kismatic": {fixtures.Read(t, "kismatic"), "Calico 2 stores its data in another form"},
		"canal":    {fixtures.Read(t, "canal"), "flannel"},
		"selector": {strings.ReplaceAll(manifest, "k8s-app: calico-kube-controllers", "app: controllers"), "field is immutable"},
		"password": {strings.Replace(manifest, "{name: IP, value: autodetect}", "{name: ETCD_PASSWORD, value: planted}", 1), "ETCD_PASSWORD holds a credential"},
		"token":    {strings.Replace(manifest, `{"type": "k8s"}`, `{"k8s_auth_token": "planted"}`, 1), "k8s_auth_token in the CNI configuration"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 0)
			s.Apply(t, c.manifest)
			s.refuses("adopt --yes --debug", c.reason)
		})
	}
}
