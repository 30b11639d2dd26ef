package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
)

// factsPlaybook has kubespray's steps, without the gathering of the host's own facts.
const factsPlaybook = `
- hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - slurp: {src: "{{ playbook_dir }}/10-calico.conflist"}
      register: conflist
    - set_fact: {datastore: "{{ 'etcd' if 'etcd_endpoints' in conflist.content | b64decode else 'kdd' }}"}
    - shell: "{{ kubectl }} get nodes -o wide | grep -Fw {{ address }} | cut -d' ' -f1"
      register: node
      failed_when: node.stdout != "node-2"
    - include_vars: "{{ item }}"
      with_first_found: [ubuntu-24.04.yml, ubuntu-noble.yml, ubuntu-24.yml, ubuntu.yml, debian-x86_64.yml, debian.yml]
`

func BenchmarkCalicoFacts(b *testing.B) {
	for _, nodes := range []int{3, 1000} {
		user := lab.Get(b, lab.Nodes(nodes)...).User(b).With("LC_ALL=C.UTF-8")
		address := lab.Node(2).Status.Addresses[0].Address
		conflist, osRelease := user.WriteFile("10-calico.conflist", `{"plugins": [{"type": "calico"}]}`), user.WriteFile("os-release", "ID=ubuntu\nVERSION_ID=24.04\n")
		user.WriteFile("debian.yml", "packages: [wireguard]")
		playbook := user.WriteFile("facts.yaml", factsPlaybook)
		compare(b, fmt.Sprintf("A host's facts, %d simulated nodes", nodes), 5,
			contender{name: "calico facts", run: func() {
				user.Run("kubectl-calico", "facts", "--node", address, "--cni-config", conflist, "--os-release", osRelease).OK("node-2")
			}},
			contender{name: "the playbook", run: func() {
				user.Run("ansible-playbook", "-e", "address="+address, "-e", "kubectl="+blackbox.Tool("kubectl"), playbook).OK()
			}},
			contender{name: "its kubectl get nodes alone", run: func() { user.Run("kubectl", "get", "nodes", "-o", "wide").OK("node-2") }})
	}
}

// ctlConfigPlaybook has kismatic's step.
const ctlConfigPlaybook = `
- hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - template: {src: calicoctl.cfg.j2, dest: "{{ playbook_dir }}/calicoctl.cfg", mode: "0600"}
`

func BenchmarkCalicoCtlConfig(b *testing.B) {
	user := labWithCalico(b, 3).User(b).With("LC_ALL=C.UTF-8")
	user.WriteFile("calicoctl.cfg.j2", "apiVersion: projectcalico.org/v3\nkind: CalicoAPIConfig\nspec:\n  kubeconfig: {{ playbook_dir }}/config\n")
	playbook := user.WriteFile("ctl.yaml", ctlConfigPlaybook)
	remove := func() { require.NoError(b, os.RemoveAll(filepath.Join(user.Home, "calicoctl.cfg"))) }
	compare(b, "Write calicoctl.cfg", 5,
		contender{name: "calico ctl-config", setUp: remove, run: func() { user.Run("kubectl-calico", "ctl-config").OK() }},
		contender{name: "the playbook", setUp: remove, run: func() { user.Run("ansible-playbook", playbook).OK() }})
}
