package bench

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	calicoprobe "github.com/kubestead/kubestead/pkg/calico/probe"
	fixtures "github.com/kubestead/kubestead/test/fixtures/cephfs"
	"github.com/kubestead/kubestead/test/lab"
)

// networkByHand makes the objects of calico check, with as few calls of kubectl as its steps allow.
const networkByHand = `ns=check-$$
nodes=$($kubectl get nodes -o jsonpath='{.items[*].metadata.name}' | cut -d' ' -f1-6)
pods() {
	for node in $nodes; do
		echo '{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "'$1-$node'", "labels": {"role": "'$1'"}}, "spec": {"nodeName": "'$node'",
			"serviceAccountName": "probe", "restartPolicy": "Never", "containers": [{"name": "probe", "image": "example.test/busybox"}]}}'
	done
}
{
	echo '{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "'$ns'"}}
	{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "probe"}}
	{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "servers"}, "spec": {"selector": {"role": "server"}, "ports": [{"port": 80}]}}
	{"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "deny"}, "spec": {"podSelector": {}, "ingress": [{"ports": [{"port": 80}]}]}}'
	pods server
} | $kubectl -n $ns create --validate=false -f -
$kubectl -n $ns wait pods -l role=server --for=condition=Ready -o jsonpath='{.status.podIP}'
pods once | $kubectl -n $ns create --validate=false -f -
$kubectl -n $ns wait pods -l role=once --for=jsonpath='{.status.phase}'=Succeeded -o jsonpath='{..terminated.message}'
$kubectl delete namespace $ns --wait=false`

func BenchmarkCalicoCheck(b *testing.B) {
	for _, nodes := range []int{3, 100} {
		cluster := labWithCalico(b, nodes)
		cluster.SetBehavior(func(pod *corev1.Pod) lab.Behavior {
			var verdicts strings.Builder
			for position := range pod.Spec.Containers[0].Args {
				fmt.Fprintln(&verdicts, position, "ok")
			}
			return lab.Behavior{Exits: pod.Labels[calicoprobe.RoleLabel] == calicoprobe.RoleClient || pod.Labels["role"] == "once", Message: verdicts.String()}
		})
		user := cluster.User(b)
		compare(b, fmt.Sprintf("Check the network of %d simulated nodes, whose pods answer at once", nodes), 5,
			contender{name: "calico check", run: func() { user.Run("kubectl-calico", "check").OK("No problems found") }},
			contender{name: "the same objects with kubectl", run: func() { script(user, networkByHand) }})
	}
}

// storageByHand makes the objects of cephfs check, and waits as it does until the volume is gone.
const storageByHand = `run() {
	echo '{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "'$1'"}, "spec": {"nodeName": "'$2'", "restartPolicy": "Never",
		"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "trial"}}], "containers": [{"name": "probe", "image": "example.test/busybox"}]}}' "$3" |
		$kubectl create --validate=false -f -
	$kubectl wait pod/$1 --for=jsonpath='{.status.phase}'=Succeeded
}
run write node-1 '{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "trial"},
	"spec": {"storageClassName": "cephfs", "accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "64Mi"}}}}'
run read node-2 ''
volume=$($kubectl get pvc/trial -o jsonpath='{.spec.volumeName}')
$kubectl delete pod/write pod/read pvc/trial
$kubectl wait pv/$volume --for=delete`

func BenchmarkCephFSCheck(b *testing.B) {
	cluster := lab.Get(b, lab.Nodes(3)...)
	user := cluster.User(b)
	installCephFS(user)
	fixtures.SimulateProvisioner(b, cluster.Client, "cephfs", "")
	cluster.SetBehavior(func(*corev1.Pod) lab.Behavior { return lab.Behavior{Exits: true} })
	compare(b, "Check a class on simulated nodes and a simulated driver", 5,
		contender{name: "cephfs check", run: func() { user.Run(cephFS, "check").OK("works") }},
		contender{name: "the same objects with kubectl", run: func() { script(user, storageByHand) }})
}
