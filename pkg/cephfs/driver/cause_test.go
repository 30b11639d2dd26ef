package driver

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestExplain(t *testing.T) {
	for text, code := range map[string]string{
		"failed to get connection: connecting failed: rados: ret=-13, Permission denied":                     "key-refused",
		"running ceph-fuse args: [...] stderr: failed to fetch mon config (--no-mon-config to skip)":         "key-refused",
		"auth: failed to decode key 'AQCATStrBwAAABAAbWFkZS11cC10ZX'\nfailed to fetch mon config":            "key-malformed",
		`rados: ret=-13, Permission denied: "access denied: does your client key have mgr caps?"`:            "cap-mgr",
		"rados: ret=-1, Operation not permitted":                                                             "cap-osd",
		"mds.0 rejected us (non-allowable root '/')\nceph mount failed with (1) Operation not permitted":     "cap-mds",
		"mdsmap subscription failed: (2) No such file or directory\nceph mount failed with (2) No such file": "filesystem-missing",
		"ceph-fuse[7]: ceph mount failed with (2) No such file or directory":                                 "path-missing",
		`rados: ret=-2, No such file or directory: "subvolume group 'csi' does not exist"`:                   "group-missing",
		`rados: ret=-22, Invalid argument: "invalid pool layout 'nopool' -- need a valid data pool"`:         "pool-wrong",
		"missing ID field 'adminID' in secrets":                                                              "secret-incomplete",
		`error getting secret: secrets "cephfs-user" not found`:                                              "secret-missing",
		"stat /var/lib/kubelet/pods/x/mount: transport endpoint is not connected":                            "fuse-ended",
		"hostPath type check failed: /var/lib/kubelet/plugins_registry is not a directory":                   "kubelet-dir",
		"rpc error: code = Aborted desc = an operation with the given Volume ID pvc-1 already exists":        "ceph-unreachable",
		"kubernetes.io/csi: driver name cephfs.csi.ceph.com not found in the list of registered CSI drivers": "driver-unregistered",
		"mount error: no mds server is up or the cluster is laggy":                                           "ceph-unreachable",
		"head: ./db/table: Input/output error":                                                               "cap-osd",
		"something new":                                                                                      "unknown",
	} {
		cause := Explain(text)
		assert.Equal(t, code, cause.Code, text)
		assert.NotContains(t, cause.String(), "AQCAT")
	}
}
