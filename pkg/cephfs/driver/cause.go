package driver

import (
	"regexp"
	"strings"
	"sync"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/report"
)

// Cause is what an error of the driver, the kubelet or Ceph means.
type Cause struct {
	Code, Meaning, Fix string
	// Lasting is set if waiting will not help.
	Lasting bool
	// Text is the error itself, without any key.
	Text string
}

const (
	newKeyFix = "compare with `ceph auth get client.NAME`, then run `kubectl cephfs upgrade --keyring FILE`; for a migrated or imported volume, correct its own Secret"
	capsFix   = "`ceph auth get client.NAME` shows the user's caps, and `kubectl cephfs upgrade --preflight` names those that a class lacks"
)

// causes are ordered from the specific to the general.
var causes = []struct {
	pattern, code, meaning, fix string
	lasting                     bool
}{
	{`invalid pool layout`, "pool-wrong", "the pool is not a data pool of the filesystem", "see `ceph fs ls`, then run `kubectl cephfs upgrade --pool NAME`", true},
	{`failed to decode key|rados: ret=-22`, "key-malformed", "the key in the Secret is cut short or encoded twice", newKeyFix, true},
	{`missing (ID|key) field|provided secret is empty`, "secret-incomplete", "the Secret lacks the user or the key; Ceph-CSI before v3.14 also needs adminID and adminKey", newKeyFix, true},
	{`secrets? "[^"]*" not found`, "secret-missing", "the Secret with the Ceph key does not exist", newKeyFix, true},
	{`mgr caps`, "cap-mgr", "the Ceph user lacks the mgr cap", capsFix, true},
	{`non-allowable root|doesn't have caps for FS`, "cap-mds", "the Ceph user's mds cap does not cover this directory", capsFix, true},
	{`rados: ret=-13|RADOS permission denied|mount error 13|failed to fetch mon config`, "key-refused", "the monitors refuse the user or its key, or cannot be reached", newKeyFix, true},
	{`subvolume group '[^']*' does not exist`, "group-missing", "the subvolume group does not exist", "`kubectl cephfs upgrade --preflight` creates it", true},
	{`FS '[^']*' not found|mdsmap subscription failed|volume '[^']*' (not found|does not exist)|could not find metadata pool|volume not found`, "filesystem-missing", "Ceph has no filesystem of that name for this user", "see `ceph fs ls`, then run `kubectl cephfs upgrade --fs-name NAME`", true},
	{`ceph mount failed with \(2\)|mount error 2 =`, "path-missing", "the directory does not exist in this filesystem", "check the path, and choose the filesystem with --storage-class", true},
	{`modprobe|unknown filesystem type 'ceph'`, "kernel-module", "the node's kernel has no ceph module", "install the module on the node, or run `kubectl cephfs upgrade --mounter fuse`", true},
	{`rados: ret=-1\b|Operation not permitted`, "cap-osd", "the Ceph user's osd cap does not cover the pool", capsFix, true},
	{`Input/output error`, "cap-osd", "files can be listed but not read or written, which usually means that the Ceph user's osd cap does not cover the pool", capsFix, true},
	{`Permission denied`, "cap-write", "the Ceph user may not write to this directory", "give it `allow rw path=DIR` in its mds cap, or use the directory's own user through --keyring", true},
	{`[Tt]ransport endpoint is not connected`, "fuse-ended", "the fuse mount ended when the node plugin restarted", "delete the pod, so that it mounts again", true},
	{`Disk quota exceeded|No space left`, "full", "the volume or the Ceph cluster is full", "see `ceph df`", true},
	{`hostPath type check failed`, "kubelet-dir", "the kubelet's folder is not where the driver expects it", UnregisteredFix, true},
	{`no volume plugin matched`, "in-tree-removed", "this node's Kubernetes can no longer mount in-tree cephfs volumes", "run `kubectl cephfs migrate --all --dry-run`", true},
	{`x86-64-v3`, "cpu-too-old", "this Ceph-CSI image needs a newer CPU", "choose another with --set images.plugin.tag=TAG", true},
	{`missing configuration for cluster ID`, "cluster-unknown", "the driver does not know this cluster ID; a new one takes about a minute to reach its pods", "if this lasts, add the cluster with `kubectl cephfs upgrade`", false},
	{`not found in the list of registered CSI drivers`, "driver-unregistered", "the kubelet does not know the driver", "`kubectl cephfs status` shows the driver on each node", false},
	{`no mds (server )?is up|mount error 110|rados: ret=-110|DeadlineExceeded|Volume ID \S+ already exists`, "ceph-unreachable", "Ceph does not answer", "see `ceph status`, and open the ports 3300, 6789 and 6800-7568 to nodes and pods", false},
}

var patterns = sync.OnceValue(func() (compiled []*regexp.Regexp) {
	for _, known := range causes {
		compiled = append(compiled, regexp.MustCompile(known.pattern))
	}
	return compiled
})

// Explain translates an error. The Code of one that it does not know is "unknown".
func Explain(text string) Cause {
	text = ceph.Redact(strings.Join(strings.Fields(text), " "))
	for i, known := range causes {
		if patterns()[i].MatchString(text) {
			return Cause{Code: known.code, Meaning: known.meaning, Fix: known.fix, Lasting: known.lasting, Text: text}
		}
	}
	return Cause{Code: "unknown", Text: text}
}

func (c Cause) String() string {
	if c.Meaning == "" {
		return c.Text
	}
	return c.Meaning + " (" + c.Text + ")"
}

// Finding returns the cause as an error about an object.
func (c Cause) Finding(object string) report.Finding {
	return report.Finding{Severity: report.Error, Code: c.Code, Object: object, Message: c.String(), Fix: c.Fix}
}
