package calicolifecycle

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubestead/kubestead/test/blackbox"
)

var chartDir = filepath.Join(blackbox.Root(), "charts", "calico")

func TestTheServerAcceptsEveryVariantAndItsPods(t *testing.T) {
	s := newSite(t, 0)
	variants, err := filepath.Glob(filepath.Join(blackbox.Root(), "pkg/calico/chart/testdata/variants/*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, variants)
	s.Kubectl(t, "create", "secret", "generic", "calico-etcd", "-n", namespace, "--from-literal=etcd-ca=planted", "--from-literal=etcd-cert=planted", "--from-literal=etcd-key=planted")
	for _, path := range variants {
		// The dry run has the server check each object, strictly.
		require.True(t, s.run("install", "--dry-run", "-o", "json", "-f", path).OK().Changed(), path)
		require.Empty(t, s.proxy.Writes())
	}

	// Some rules hold only for a pod, and not for its template.
	for _, path := range variants {
		var list struct {
			Items []struct {
				Spec struct{ Template corev1.PodTemplateSpec }
			}
		}
		s.user.Run(plugin, "template", "-o", "json", "-f", path).OK().JSON(&list)
		for _, item := range list.Items {
			if pod := item.Spec.Template.Spec; len(pod.Containers) > 0 {
				s.requireValidPod(pod, path)
			}
		}
	}
}

func TestTemplateWritesOneFileForEachObjectOffline(t *testing.T) {
	user := blackbox.NewUser(t, "")
	printed := user.Run(plugin, "template", "--pod-cidr", "10.7.0.0/16", "--registry", "mirror.example.com").OK("10.7.0.0/16", "mirror.example.com/calico/node:v3.32.1")
	require.NotContains(t, printed.Stdout, "quay.io")

	user.Run(plugin, "template", "--output-dir", "out").OK()
	files, err := os.ReadDir(filepath.Join(user.Home, "out"))
	require.NoError(t, err)
	require.Len(t, files, strings.Count(printed.Stdout, "\nkind: "))
	require.False(t, user.Run(plugin, "template", "--output-dir", "out", "-o", "json").OK().Changed())

	user.Run(plugin, "template", "--set", "datastore=etcd").Exits(1, "needs etcd.endpoints")
	user.Run(plugin, "template", "--pod-cidr", "10.7.0.0").Exits(2, "--pod-cidr takes a range")
}

func TestAKilledTemplateIsFinishedByARerun(t *testing.T) {
	user := blackbox.NewUser(t, "")
	contents := func(dir string) map[string]string {
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		files := map[string]string{}
		for _, entry := range entries {
			files[entry.Name()] = blackbox.ReadFile(t, filepath.Join(dir, entry.Name()))
		}
		return files
	}
	whole := t.TempDir()
	user.Run(plugin, "template", "--output-dir", whole).OK()
	want := contents(whole)
	for n := 1; n <= 2*len(want); n++ {
		dir := t.TempDir()
		// The killed run has objects that the next one lacks.
		user.Start(plugin, "template", "--output-dir", dir, "--set", fmt.Sprint("typha.enabled=", n%2 == 0)).KillAfterChanges(n, dir)
		user.Run(plugin, "template", "--output-dir", dir).OK()
		require.Equal(t, slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(contents(dir))), "killed after change %d", n)
		require.Equal(t, want, contents(dir), "killed after change %d", n)
	}
}

func TestValuesFilesAsPeopleSaveThem(t *testing.T) {
	user := blackbox.NewUser(t, "")
	render := func(content string) blackbox.Result {
		return user.Run(plugin, "template", "-f", user.WriteFile("values.yaml", content))
	}
	clean := render("mtu: 1400\nnode:\n  env: {A: 1}\n").OK(`veth_mtu: "1400"`).Stdout
	for _, content := range []string{
		"\ufeff---\r\nmtu: 1400 # ours\r\nnode:\r\n  env: {A: 1}\r\n",
		"mtu: 1400\ntypha:\nipv4:\n  cidr:\nnode:\n  env:\n    A: '1'\n  tolerations:\n",
		`{"mtu": 1400, "node": {"env": {"A": 1}}}`,
	} {
		require.Equal(t, clean, render(content).OK().Stdout, "%q", content)
	}
	render("mtu: big\n").Exits(1, "mtu")
}

func TestPlainHelmInstallsTheChartAndThePluginCarriesOn(t *testing.T) {
	for _, helm := range []string{"helm3", "helm4"} {
		t.Run(helm, func(t *testing.T) {
			s := newSite(t, 2)
			s.user.Run(helm, "lint", "--strict", chartDir).OK()
			s.user.Run(helm, "install", "calico", chartDir, "-n", namespace, "--set", "node.env.KEPT=1").OK()
			s.awaitRest()
			s.idles("upgrade")

			s.run("upgrade", "--yes", "--set", "mtu=1400").OK()
			require.Equal(t, "1", s.env()["KEPT"])
			before := s.uids()
			s.user.Run(helm, "upgrade", "calico", chartDir, "-n", namespace, "--reuse-values").OK()
			s.awaitRest()
			require.Equal(t, before, s.uids())

			s.user.Run(helm, "rollback", "calico", "1", "-n", namespace).OK()
			require.NotContains(t, s.env(), "FELIX_VXLANMTU")
		})
	}
}

func (s *site) requireValidPod(spec corev1.PodSpec, variant string) {
	s.t.Helper()
	spec.ServiceAccountName = "default"
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "trial"}, Spec: spec}
	_, err := s.Client.CoreV1().Pods(namespace).Create(s.t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	require.NoError(s.t, err, variant)
}
