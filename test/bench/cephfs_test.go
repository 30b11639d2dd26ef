package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/test/blackbox"
	fixtures "github.com/kubestead/kubestead/test/fixtures/cephfs"
	"github.com/kubestead/kubestead/test/lab"
	"github.com/kubestead/kubestead/test/lab/proxy"
)

const cephFS = "kubectl-cephfs"

// installCephFS skips the preflight, for which Helm has no counterpart and the lab no Ceph.
func installCephFS(user blackbox.User) {
	user.Run(cephFS, "install", "--fs-name", "myfs", "--skip-preflight", "--ceph-conf", user.WriteFile("ceph.conf", fixtures.Conf),
		"--keyring", user.WriteFile("keyring", fixtures.Keyring("k8s", fixtures.Key("k8s")))).OK()
}

var cephFSValues = fmt.Sprintf(`{clusters: {%[1]s: {monitors: ["%[2]s"]}}, storageClasses: {cephfs: {clusterID: %[1]s, fsName: myfs, secretName: cephfs-user}}}`, fixtures.FSID, fixtures.Monitor)

func helmOnCephFS(user blackbox.User, helm string) {
	user.Run(helm, "upgrade", "--install", "cephfs", filepath.Join(blackbox.Root(), "charts", "cephfs"),
		"--namespace", "ceph-csi", "--create-namespace", "--wait", "-f", user.WriteFile("values.yaml", cephFSValues)).OK()
}

func BenchmarkCephFSNothingToChange(b *testing.B) {
	for _, nodes := range []int{3, 100} {
		cluster := lab.Get(b, lab.Nodes(nodes)...)
		user := cluster.User(b)
		installCephFS(user)
		compare(b, fmt.Sprintf("CephFS install with nothing to change, %d nodes", nodes), 9,
			contender{name: "cephfs install", run: func() { installCephFS(user) }},
			contender{name: "helm3 upgrade --wait", run: func() { helmOnCephFS(user, "helm3") }},
			contender{name: "helm4 upgrade --wait", run: func() { helmOnCephFS(user, "helm4") }})
		counter := proxy.New(b, cluster.Kubeconfig)
		installCephFS(counter.User(b))
		note("cephfs install: %d requests, %d writes", len(counter.Requests()), len(counter.Writes()))
	}
}

func BenchmarkCephFSFreshInstall(b *testing.B) {
	slow := proxy.New(b, lab.Get(b).Kubeconfig)
	slow.SetLatency(50 * time.Millisecond)
	user, empty := slow.User(b), func() { lab.Get(b, lab.Nodes(3)...) }
	compare(b, "Fresh CephFS install, 50 ms added to each round trip", 5,
		contender{name: "cephfs install", setUp: empty, run: func() { installCephFS(user) }},
		contender{name: "helm3 install --wait", setUp: empty, run: func() { helmOnCephFS(user, "helm3") }},
		contender{name: "helm4 install --wait", setUp: empty, run: func() { helmOnCephFS(user, "helm4") }})
}

func addLegacyClaims(b *testing.B, cluster *lab.Lab, count int) {
	claims := make([]fixtures.Legacy, count)
	for i := range claims {
		claims[i] = fixtures.NewLegacy(fmt.Sprint("team-", i%20), fmt.Sprint("data-", i))
	}
	fixtures.Create(b, cluster.Client, claims...)
}

// migrateByHand takes migrate's steps for one claim after another, with as few calls of kubectl as they allow.
const migrateByHand = `set -eu
kubectl=$1
$kubectl get pods -A -o jsonpath='{..claimName}' >in-use
$kubectl get pv -o go-template='{{range .items}}{{if .spec.cephfs}}{{.metadata.name}} {{.spec.claimRef.namespace}} {{.spec.claimRef.name}} {{.spec.cephfs.path}} {{.spec.cephfs.user}} {{.spec.cephfs.secretRef.name}}{{"\n"}}{{end}}{{end}}' |
while read -r pv ns name path user secret; do
	grep -qw "$name" in-use && continue
	$kubectl patch pv "$pv" -p '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}'
	key=$($kubectl get secret -n "$ns" "$secret" -o jsonpath='{.data.key}')
	$kubectl get pvc -n "$ns" "$name" -o json | grep -Ev '"(pv.kubernetes.io/.*|uid|resourceVersion)":' | sed "s/\"$pv\"/\"$pv-csi\"/" >claim.json
	$kubectl create --validate=false -f - <<END
{"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "ceph-csi", "name": "$pv"}, "stringData": {"userID": "$user"}, "data": {"userKey": "$key"}}
{"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "$pv-csi"}, "spec": {
 "accessModes": ["ReadWriteMany"], "capacity": {"storage": "1Gi"}, "storageClassName": "cephfs", "claimRef": {"namespace": "$ns", "name": "$name"},
 "csi": {"driver": "cephfs.csi.ceph.com", "volumeHandle": "$pv-csi", "nodeStageSecretRef": {"namespace": "ceph-csi", "name": "$pv"},
  "volumeAttributes": {"staticVolume": "true", "clusterID": "$2", "fsName": "myfs", "rootPath": "$path"}}}}
END
	$kubectl delete pvc -n "$ns" "$name"
	$kubectl create --validate=false -f claim.json
done
until [ -z "$($kubectl get pvc -A --no-headers | grep -vw Bound)" ]; do sleep 0.2; done`

func BenchmarkCephFSMigrate(b *testing.B) {
	for _, count := range []int{10, 500} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			cluster := lab.Get(b)
			user := cluster.User(b)
			setUp := func() {
				lab.Get(b, lab.Nodes(3)...)
				installCephFS(user)
				addLegacyClaims(b, cluster, count)
			}
			// It runs after the clock has stopped.
			verify := func() time.Duration {
				require.Equal(b, count, strings.Count(cluster.Kubectl(b, "get", "pvc", "-A", "-o", "jsonpath={range .items[*]}{.spec.volumeName} {.status.phase},{end}"), "-csi Bound"))
				return 0
			}
			var peak float64
			compare(b, fmt.Sprintf("Migrate %d claims, without trial mounts", count), 1,
				contender{name: "cephfs migrate", setUp: setUp, exclude: verify, run: func() {
					run := user.Start(cephFS, "migrate", "--all", "--yes", "--skip-preflight")
					peak = run.PeakMiB()
					run.Wait().OK()
				}},
				contender{name: "kubectl, claim by claim", setUp: setUp, exclude: verify, run: func() {
					// Not user.Run, which would take so long a script for a hung one.
					script := exec.CommandContext(b.Context(), "/bin/sh", "-c", migrateByHand, "sh", blackbox.Tool("kubectl"), fixtures.FSID)
					script.Dir, script.Env = user.Home, append([]string{"HOME=" + user.Home, "PATH=" + os.Getenv("PATH")}, user.Env...)
					output, err := script.CombinedOutput()
					require.NoError(b, err, "%s", output)
				}})
			note("cephfs migrate: %.0f MiB at most", peak)
		})
	}
}

func BenchmarkCephFSStatus(b *testing.B) {
	cluster := lab.Get(b, lab.Nodes(300)...)
	user := cluster.User(b)
	installCephFS(user)
	addLegacyClaims(b, cluster, 1000)
	compare(b, "CephFS status, 300 nodes and 1,000 claims", 5,
		contender{name: "cephfs status", run: func() { user.Run(cephFS, "status").OK() }},
		contender{name: "kubectl get -o json", run: func() { cluster.Kubectl(b, "get", "nodes,csinodes,pods,pv,pvc,storageclasses", "-A", "-o", "json") }})
}

// importByHand makes the objects of cephfs import in one call.
const importByHand = `$kubectl create --validate=false -f - <<END
{"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "web-$$"}, "spec": {
 "accessModes": ["ReadWriteMany"], "capacity": {"storage": "1Gi"}, "claimRef": {"namespace": "default", "name": "web-$$"},
 "csi": {"driver": "cephfs.csi.ceph.com", "volumeHandle": "web-$$", "nodeStageSecretRef": {"namespace": "ceph-csi", "name": "cephfs-user"},
  "volumeAttributes": {"staticVolume": "true", "clusterID": "` + fixtures.FSID + `", "fsName": "myfs", "rootPath": "/web-$$"}}}}
{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "web-$$"}, "spec": {
 "accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}, "storageClassName": "", "volumeName": "web-$$"}}
END
$kubectl wait pvc/web-$$ --for=jsonpath='{.status.phase}'=Bound`

func BenchmarkCephFSImport(b *testing.B) {
	for _, others := range []int{0, 1000} {
		cluster := lab.Get(b, lab.Nodes(3)...)
		user, imported := cluster.User(b), 0
		installCephFS(user)
		addLegacyClaims(b, cluster, others)
		compare(b, fmt.Sprintf("Import a directory beside %d other claims, without the trial mount", others), 5,
			contender{name: "cephfs import", run: func() {
				imported++
				user.Run(cephFS, "import", "--skip-preflight", fmt.Sprint("--path=/site-", imported), fmt.Sprint("--pvc=default/site-", imported)).OK()
			}},
			contender{name: "kubectl create and wait", run: func() { script(user, importByHand) }})
	}
}
