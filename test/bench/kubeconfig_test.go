package bench

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/blackbox"
	fixtures "github.com/kubestead/kubestead/test/fixtures/kubeconfig"
	"github.com/kubestead/kubestead/test/lab"
)

const kubeconfigFix = "kubectl-kubeconfig-fix"

// kubeconfigPlaybook has the steps of kubespray's task, without the handlers that restart components.
const kubeconfigPlaybook = `
- hosts: localhost
  connection: local
  gather_facts: false
  vars:
    names: [admin.conf, controller-manager.conf, kubelet.conf, scheduler.conf]
  tasks:
    - command: "grep -F -L {{ endpoint }} {{ names | join(' ') }}"
      args: {chdir: "{{ dir }}"}
      register: lacking
      failed_when: false
    - when: lacking.stdout != ""
      block:
        - tempfile: {state: directory}
          register: temp
        - command: "{{ kubeadm }} init phase kubeconfig all --config {{ config }} --kubeconfig-dir {{ temp.path }}"
          environment: {http_proxy: "", https_proxy: ""}
        - copy: {src: "{{ temp.path }}/{{ item }}", dest: "{{ dir }}/{{ item }}", mode: "0640", remote_src: true}
          loop: "{{ names }}"
        - file: {path: "{{ temp.path }}", state: absent}
`

// playbookConfig has kubeadm's default keys. The address only passes kubeadm's check, and is never dialled.
const playbookConfig = `apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 198.18.0.1}
nodeRegistration: {name: node-1, criSocket: "unix:///none"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
controlPlaneEndpoint: %s
certificatesDir: %q
`

func BenchmarkKubeconfigEndpoint(b *testing.B) {
	l := lab.Get(b)
	user, dir, original := l.User(b), fixtures.Folder{T: b, Dir: b.TempDir()}, fixtures.Snapshot(b, l.KubeDir, false)
	stale := func() {
		require.NoError(b, os.RemoveAll(dir.Dir))
		for name, file := range original {
			dir.Write(name, strings.ReplaceAll(file.Content, l.URL, fixtures.DeadURL))
		}
	}
	playbook := user.WriteFile("playbook.yaml", kubeconfigPlaybook)
	config := user.WriteFile("kubeadm.yaml", fmt.Sprintf(playbookConfig, strings.TrimPrefix(l.URL, "https://"), dir.Path("pki")))

	compare(b, "Move a control plane's kubeconfigs to another endpoint, without restarts", 5,
		contender{name: "kubectl kubeconfig-fix endpoint --all-files", setUp: stale, run: func() {
			user.Run(kubeconfigFix, "endpoint", l.URL, "--kube-dir", dir.Dir, "--all-files", "--no-restart").OK("Done.")
		}},
		contender{name: "the playbook", setUp: stale, run: func() {
			user.Run("ansible-playbook", "-e", "endpoint="+l.URL, "-e", "dir="+dir.Dir, "-e", "config="+config, "-e", "kubeadm="+blackbox.Tool("kubeadm"), playbook).OK()
		}})
	require.Equal(b, l.URL, dir.Server("admin.conf"))
}

func BenchmarkKubeconfigCheck(b *testing.B) {
	const contexts, hanging, timeout = 200, 20, "--request-timeout=2s"
	l := lab.Get(b)
	servers := slices.Repeat([]string{l.URL}, contexts)
	for i := range hanging {
		servers[1+i*contexts/hanging] = fixtures.Hanging(b)
	}
	user := l.User(b)
	user = user.With("KUBECONFIG=" + user.WriteFile("config", fixtures.Folder{T: b, Dir: l.KubeDir}.Contexts(servers...)))

	compare(b, fmt.Sprintf("Check %d contexts, of which %d hang (%s)", contexts, hanging, timeout), 1,
		contender{name: "kubectl kubeconfig-fix check", run: func() {
			require.Equal(b, hanging, strings.Count(user.Run(kubeconfigFix, "check", timeout).OK().Stdout, "gave no answer"))
		}},
		contender{name: "a loop of kubectl version", run: func() {
			failed := 0
			for i := range contexts {
				failed += user.Run("kubectl", "version", timeout, fmt.Sprint("--context=context-", i)).Code
			}
			require.Equal(b, hanging, failed)
		}})
}

// BenchmarkKubeconfigAtScale shows that reading and repairing take no more than linear time.
func BenchmarkKubeconfigAtScale(b *testing.B) {
	dir := fixtures.NewControlPlane(b, "RSA-2048")
	for _, contexts := range []int{20, 200, 2000} {
		user, content := blackbox.NewUser(b, ""), dir.Contexts(slices.Repeat([]string{fixtures.DeadURL}, contexts)...)
		write := func(content string) func() { return func() { user.WriteFile(".kube/config", content) } }
		compare(b, fmt.Sprintf("Move one of %d contexts, offline", contexts), 9,
			contender{name: "kubectl kubeconfig-fix endpoint", setUp: write(content), run: func() { user.Run(kubeconfigFix, "endpoint", dir.Own, "--no-probe").OK() }},
			contender{name: "kubectl config set-cluster", setUp: write(content), run: func() { user.Run("kubectl", "config", "set-cluster", "context-0", "--server", dir.Own).OK() }})

		shadowed := user.With("KUBECONFIG=.kube/config:" + user.WriteFile("other", strings.ReplaceAll(content, fixtures.DeadURL, dir.Own)))
		compare(b, fmt.Sprintf("A kubeconfig of %d contexts, offline", contexts), 3,
			contender{name: "kubectl kubeconfig-fix check", setUp: write(content), run: func() { user.Run(kubeconfigFix, "check", "--offline").OK() }},
			contender{name: "kubectl kubeconfig-fix check, with a second file whose every cluster is shadowed", setUp: write(content), run: func() {
				shadowed.Run(kubeconfigFix, "check", "--offline").Exits(3, "is shadowed")
			}},
			contender{name: "kubectl kubeconfig-fix repair, of every server", setUp: write(strings.ReplaceAll(content, "https://", "")), run: func() {
				user.Run(kubeconfigFix, "repair", "--offline").OK("Done.")
			}})
	}
}

func BenchmarkKubeconfigRenewAndUndo(b *testing.B) {
	for _, algorithm := range []string{"RSA-2048", "ECDSA-P256"} {
		node, user := fixtures.NewControlPlane(b, algorithm), blackbox.NewUser(b, "")
		user = user.With("PATH="+blackbox.Tool("")+":"+os.Getenv("PATH"), "dir="+node.Dir)
		node.Replace("admin.conf", fixtures.DeadURL, node.Own)
		node.Replace("super-admin.conf", fixtures.DeadURL, node.Own)
		// kubeadm does not renew the last of the kubeconfigs, the kubelet's.
		expire := func() { node.Age(-fixtures.Day, slices.Concat(fixtures.Leaves, fixtures.Confs[:4])...) }
		renew := func() { user.Run(kubeconfigFix, "renew", "--kube-dir", node.Dir, "--no-restart").OK("Done.") }
		expireAndCopy := func() {
			expire()
			script(user, `rm -rf root/etc && mkdir root/etc && cp -a "$dir" root/etc/kubernetes && rm -rf root/etc/kubernetes/kubestead-backups`)
		}
		user.WriteFile("root/kubeadm.yaml", fmt.Sprintf(playbookConfig, "127.0.0.1:1", "/etc/kubernetes/pki")+"encryptionAlgorithm: "+algorithm+"\n")
		compare(b, "Renew a control plane's 11 certificates, without restarts, "+algorithm, 9,
			contender{name: "kubectl kubeconfig-fix renew", setUp: expire, run: renew},
			contender{name: "kubeadm certs renew all", setUp: expireAndCopy, run: func() {
				// It always works on /etc/kubernetes, so it gets a root of its own.
				output := script(user, `unshare --map-root-user kubeadm certs renew all --rootfs="$HOME/root" --config=/kubeadm.yaml --kubeconfig=none`).Stdout
				require.Equal(b, 11, strings.Count(output, " renewed\n"), output)
			}})

		renewed := func() {
			expireAndCopy()
			renew()
		}
		compare(b, "Take that back, "+algorithm, 5,
			contender{name: "kubectl kubeconfig-fix undo", setUp: renewed, run: func() { user.Run(kubeconfigFix, "undo", "--kube-dir", node.Dir, "--no-restart").OK("Done.") }},
			contender{name: "cp -a from a copy", setUp: renewed, run: func() { script(user, `cp -a root/etc/kubernetes/. "$dir"`) }})
	}
}
