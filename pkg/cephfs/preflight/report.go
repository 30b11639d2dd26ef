package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
	"github.com/kubestead/kubestead/pkg/report"
)

// Linux's error numbers, whatever system the plugin runs on.
const (
	notPermitted = 1
	denied       = 13
	timedOut     = 110
)

// oldestRelease is Pacific, the oldest Ceph whose CephFS the driver supports.
const oldestRelease = 16

// Report is what the Script saw.
type Report struct {
	// Monitors holds for each of the Target's "v1", "v2" or why it does not answer.
	Monitors     []string
	FSID         string
	Release      int
	Filesystems  []string
	Pools        []string
	CreatedGroup bool
	Failures     []failure
}

type failure struct {
	Step  string
	Errno int
	Text  string
}

func answers(banner string) bool { return banner == "v1" || banner == "v2" }

func (r Report) reached() bool { return slices.ContainsFunc(r.Monitors, answers) }

func (t Target) fault(code, message, fix string) report.Finding {
	return report.Finding{Severity: report.Error, Code: code, Object: "StorageClass " + t.Class, Message: ceph.Redact(message), Fix: fix}
}

func (t Target) note(severity report.Severity, code, message, fix string) report.Finding {
	finding := t.fault(code, message, fix)
	finding.Severity = severity
	return finding
}

// Judge gives each fault its own finding, with the command that fixes it.
func (r Report) Judge(t Target) report.Findings {
	findings := r.judgeMonitors(t)
	if r.FSID != "" && ceph.IsFSID(t.ClusterID) && !strings.EqualFold(r.FSID, t.ClusterID) {
		findings = append(findings, t.fault("other-cluster", fmt.Sprintf("these monitors belong to the Ceph cluster %s, not to %s", r.FSID, t.ClusterID),
			"take the fsid and the monitors from the same cluster: "+ceph.Command("config", "generate-minimal-conf")))
	}
	if r.Release != 0 && r.Release < oldestRelease {
		findings = append(findings, t.note(report.Warning, "ceph-too-old", fmt.Sprintf("this is Ceph %d, and Ceph-CSI supports CephFS from %d.2 on", r.Release, oldestRelease), "upgrade Ceph"))
	}
	if r.CreatedGroup {
		findings = append(findings, t.note(report.Info, "group-created", fmt.Sprintf("created the subvolume group %s in %s", t.Group, t.Filesystem), ""))
	}
	for _, failed := range r.Failures {
		findings = append(findings, r.judgeStep(t, failed))
	}
	return findings
}

func (r Report) judgeMonitors(t Target) (findings report.Findings) {
	var silent, v2 []string
	for i, banner := range r.Monitors[:min(len(r.Monitors), len(t.Monitors))] {
		if !answers(banner) {
			silent = append(silent, t.Monitors[i]+" ("+banner+")")
		} else if banner == "v2" {
			v2 = append(v2, t.Monitors[i])
		}
	}
	const fix = "compare with `ceph mon dump`, and open the ports 3300, 6789 and 6800-7568 to the cluster"
	if !r.reached() {
		return report.Findings{t.fault("monitors-unreachable", "no monitor answers from inside the cluster: "+strings.Join(silent, ", "), fix)}
	}
	if len(silent) > 0 {
		findings = append(findings, t.note(report.Warning, "monitor-down", "some monitors do not answer: "+strings.Join(silent, ", "), fix))
	}
	if t.NeedsV1 && len(v2) > 0 {
		findings = append(findings, t.fault("port-3300", strings.Join(v2, ", ")+" speaks only Ceph's v2 protocol: volumes would be made, but the kernel could not mount them",
			"use the v1 addresses of `ceph mon dump`, or add --set clusters."+t.ClusterID+".kernelMountOptions=ms_mode=prefer-crc"))
	}
	return findings
}

func (r Report) judgeStep(t Target, failed failure) report.Finding {
	entity := "client." + t.User.ID
	capsFix := ceph.Command(slices.Concat([]string{"auth", "caps", entity}, ceph.Caps(t.Filesystem, t.Group))...) +
		"\nThat replaces all of the user's caps, so add any that " + "`" + ceph.Command("auth", "get", entity) + "` shows it needs elsewhere."
	refused := failed.Errno == notPermitted || failed.Errno == denied
	switch step := failed.Step; {
	case failed.Errno == timedOut:
		daemon := cmp.Or(map[string]string{"mgr": "manager", "metadata": "OSDs", "data": "OSDs", "mds": "MDS"}[step], "monitors' quorum")
		return t.fault("ceph-unreachable", "no answer from Ceph's "+daemon, "see `ceph status`, and open the ports 6800-7568 to the cluster")
	case step == "connect" && refused:
		return t.fault("key-refused", "the monitors refuse "+entity+": the key is wrong, the user does not exist, or it has no mon cap",
			ceph.Command(slices.Concat([]string{"auth", "get-or-create", entity}, ceph.Caps(t.Filesystem, t.Group))...)+
				"\nIf the user exists, `"+ceph.Command("auth", "get", entity)+"` prints its keyring.")
	case step == "list" && refused:
		return t.fault("cap-mon", entity+" may not list filesystems: its mon cap is too narrow", capsFix)
	case step == "filesystem":
		return t.fault("filesystem-missing", fmt.Sprintf("there is no filesystem %s that %s can see; it sees: %s", t.Filesystem, entity, cmp.Or(strings.Join(r.Filesystems, ", "), "none")),
			"pass a name from `ceph fs ls` as --fs-name, or make it: "+ceph.Command("fs", "volume", "create", t.Filesystem))
	case step == "pool":
		return t.fault("pool-wrong", fmt.Sprintf("%s is not a data pool of %s, which has: %s", t.Pool, t.Filesystem, strings.Join(r.Pools, ", ")),
			"pass one of those as --pool, or add it: "+ceph.Command("fs", "add_data_pool", t.Filesystem, t.Pool))
	case step == "mgr" && refused:
		return t.fault("cap-mgr", entity+" may not manage subvolumes: it lacks the mgr cap, as a user from `ceph fs authorize` does", capsFix)
	case step == "metadata" && refused:
		return t.fault("cap-osd-metadata", entity+" may not write to the metadata pool, where the driver keeps its records: it lacks that osd cap", capsFix)
	case step == "data" && refused:
		return t.fault("cap-osd-data", entity+" may not write to the data pool: it lacks that osd cap, so volumes would mount, but no file could be read or written", capsFix)
	case step == "mds" && refused:
		return t.fault("cap-mds", fmt.Sprintf("%s may not write under /volumes/%s: its mds cap does not cover it", entity, t.Group), capsFix)
	default:
		return t.fault("ceph-error", fmt.Sprintf("Ceph fails at the step %q: %s", step, failed.Text), "see `ceph health detail`")
	}
}
