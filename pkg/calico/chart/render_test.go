package chart

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/calico"
	"github.com/kubestead/kubestead/pkg/calico/crds"
	"github.com/kubestead/kubestead/pkg/release"
	"github.com/kubestead/kubestead/pkg/report"
)

var (
	update = flag.Bool("update", false, "rewrite the golden files")
	target = release.Target{Name: "calico", Namespace: "kube-system"}
	// noise would make every golden file change with every change to the chart.
	noise = regexp.MustCompile(`(?m)^.*-checksum: .*\n|^@@.*@@`)
)

func parse(t *testing.T, text string) release.Values {
	t.Helper()
	values, err := release.ParseValues(text)
	require.NoError(t, err)
	return values
}

func render(t *testing.T, values release.Values) Objects {
	t.Helper()
	objects, err := Render(values, target)
	require.NoError(t, err)
	return objects
}

func manifest(objects Objects) string {
	var text strings.Builder
	for _, object := range objects {
		text.WriteString("---\n" + object.YAML)
	}
	return noise.ReplaceAllString(text.String(), "")
}

func requireGolden(t *testing.T, path, actual string) {
	t.Helper()
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(actual), 0o644))
	}
	golden, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(golden), actual, "if the change is meant, run this test with -update")
}

// A variant's golden file holds only how it differs from the default.
func TestGoldenRenders(t *testing.T) {
	plain := manifest(render(t, nil))
	requireGolden(t, "testdata/default.golden", plain)
	variants, err := filepath.Glob("testdata/variants/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, variants)
	for _, path := range variants {
		t.Run(filepath.Base(path), func(t *testing.T) {
			values, err := release.Sources{Files: []string{path}}.Over(nil)
			require.NoError(t, err)
			diff := report.Diff("calico", plain, manifest(render(t, values)))
			requireGolden(t, strings.TrimSuffix(path, "yaml")+"golden", noise.ReplaceAllString(diff, "@@"))
		})
	}
}

func TestChartAndCRDsAreOfOneRelease(t *testing.T) {
	info, err := Info()
	require.NoError(t, err)
	require.Equal(t, crds.Version, info.AppVersion)
}

func TestInvalidValuesAreRefusedWithAReason(t *testing.T) {
	const etcd = "datastore: etcd\netcd: {endpoints: [https://e:2379]}\n"
	for values, reason := range map[string]string{
		"version: v3.31.7":               "runs only Calico v3.32",
		"version: v3.33.1":               "runs only Calico v3.32",
		"images: {node: {tag: v3.29.0}}": "images.node.tag is v3.29.0",
		"encapsulation: vxlan":           "encapsulation",
		"typo: 1":                        "typo",
		"ipv4: {enabled: false}":         "pods need an address",
		"ipv4: {cidr: 10.0.0.0/33}":      "ipv4/cidr",
		"ipv4: {cidr: 10.0.0.0/28}":      "smaller than one block",
		"ipv4: {detection: eth0}":        "ipv4.detection must be",
		"ipv6: {cidr: 'fd00::/56'}":      "ipv6.enabled is not",
		"{encapsulation: IPIP, ipv4: {enabled: false}, ipv6: {enabled: true}}": "IPIP carries only IPv4",
		"{encapsulation: None, backend: vxlan}":                                "nothing would program routes",
		"backend: none":                                                        "leaves networking to another plugin",
		"datastore: etcd":                                                      "needs etcd.endpoints",
		"etcd: {existingSecret: x}":                                            "datastore is not etcd",
		etcd + "typha: {enabled: true}":                                        "Typha works only",
		etcd + "dataplane: ebpf":                                               "ebpf works only",
		etcd + "node: {upgradeIPAM: true}":                                     "upgradeIPAM works only",
		"dataplane: ebpf":                                                      "apiServer.host",
		"{mtu: 1200, ipv6: {enabled: true}}":                                   "1280",
		"node: {maxUnavailable: 0}":                                            "maxUnavailable",
		"node: {maxUnavailable: 0%}":                                           "maxUnavailable",
		"hostPaths: {lib: var/lib}":                                            "hostPaths/lib",
		"cni: {config: '{'}":                                                   "not a JSON object",
		"cni: {confName: 'a; reboot'}":                                         "confName",
		"staged: {format: 2}":                                                  "a newer kubectl-calico",
	} {
		_, err := Render(parse(t, values), target)
		require.ErrorContains(t, err, reason, values)
	}
}

func TestCredentialsAreRefusedAndNotRepeated(t *testing.T) {
	for _, values := range []string{
		"node: {env: {ETCD_PASSWORD: planted}}",
		"cni: {env: {K8S_API_TOKEN: planted}}",
		"controllers: {extraContainers: [{name: x, image: x, env: [{name: ETCD_KEY, value: planted}]}]}",
		"config: {etcd_password: planted}",
		"config: {tls: '-----BEGIN PRIVATE KEY----- planted'}",
		`cni: {config: '{"policy": {"k8s_auth_token": "planted"}}'}`,
		"{datastore: etcd, etcd: {endpoints: ['https://root:planted@e:2379']}}",
	} {
		_, err := Render(parse(t, values), target)
		require.ErrorContains(t, err, "which Helm would store", values)
		require.NotContains(t, err.Error(), "planted")
	}
	render(t, parse(t, `cni: {config: '{"policy": {"k8s_auth_token": "__SERVICEACCOUNT_TOKEN__"}}'}`))
}

func TestTheMTUReachesEveryConflist(t *testing.T) {
	for _, conflist := range []string{`{"type": "calico"}`, `{"type":"calico", "mtu" : 1440}`} {
		objects := render(t, release.Values{"mtu": 1300, "cni": release.Values{"config": conflist}})
		written := objects.Find("ConfigMap", "calico-config").Object["data"].(map[string]any)["cni_network_config"].(string)
		require.JSONEq(t, `{"type": "calico", "mtu": 1300}`, written)
		_, err := calico.ParseConflist(written)
		require.NoError(t, err)
	}
}

func TestAPinHoldsUntilAValueChangesThosePods(t *testing.T) {
	running := render(t, parse(t, "node: {env: {OLD: x}}\ncontrollers: {env: {OLD: x}}")).Templates()
	pinned, err := Pin(nil, running, target)
	require.NoError(t, err)
	require.Equal(t, running, render(t, release.Merge(pinned, parse(t, "node: {maxUnavailable: 3}"))).Templates())

	changed := release.Merge(pinned, parse(t, "mtu: 1400"))
	objects := render(t, changed)
	require.Equal(t, render(t, parse(t, "mtu: 1400")).Templates()[Node], objects.Templates()[Node])
	require.Equal(t, running[Controllers], objects.Templates()[Controllers])

	changed, err = DropLapsedPins(changed, objects)
	require.NoError(t, err)
	require.NotContains(t, changed[PinnedKey], "node")
	require.Contains(t, changed[PinnedKey], "controllers")
}

// Releases in users' clusters hold such values, so every later version must read this file as it is.
func TestStoredStateOfFormat1(t *testing.T) {
	values, err := release.Sources{Files: []string{"testdata/staged-format-1.yaml"}}.Over(nil)
	require.NoError(t, err)
	staged, err := StagedIn(values)
	require.NoError(t, err)
	require.Equal(t, "v3.31.7", staged.Previous["version"])
	require.Equal(t, &PutBack{Nodes: []string{"node-1"}, Target: release.Values{"version": "v3.32.1"}}, staged.PutBack)

	objects := render(t, values)
	require.Equal(t, staged.Hold[Typha]["spec"], objects.Templates()[Typha]["spec"])
	require.Contains(t, objects.Find("DaemonSet", "calico-node").YAML, "type: OnDelete")

	_, err = StagedIn(parse(t, "staged: {format: 2, hold: []}"))
	require.ErrorContains(t, err, "a newer kubectl-calico")
}
