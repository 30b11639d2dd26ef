package preflight

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/cephfs/ceph"
)

func TestEachFaultHasItsOwnMessageAndFix(t *testing.T) {
	target := Target{Monitors: []string{"mon1:6789"}, Filesystem: "myfs", Pool: "fast", Group: "csi", User: ceph.User{ID: "k8s"}}
	messages := map[string]bool{}
	for failure, want := range map[string][2]string{
		`"step":"connect","errno":13`:  {"key-refused", "ceph auth get client.k8s"},
		`"step":"list","errno":13`:     {"cap-mon", "mon 'allow r fsname=myfs'"},
		`"step":"filesystem"`:          {"filesystem-missing", "ceph fs ls"},
		`"step":"pool"`:                {"pool-wrong", "ceph fs add_data_pool myfs fast"},
		`"step":"mgr","errno":13`:      {"cap-mgr", "mgr 'allow rw'"},
		`"step":"metadata","errno":1`:  {"cap-osd-metadata", "tag cephfs metadata=myfs"},
		`"step":"data","errno":1`:      {"cap-osd-data", "tag cephfs data=myfs"},
		`"step":"mds","errno":1`:       {"cap-mds", "path=/volumes/csi"},
		`"step":"data","errno":110`:    {"ceph-unreachable", "ceph status"},
		`"step":"mds","errno":110`:     {"ceph-unreachable", "ceph status"},
		`"step":"data","text":"full!"`: {"ceph-error", "ceph health detail"},
	} {
		var report Report
		require.NoError(t, json.Unmarshal([]byte(`{"monitors":["v1"],"failures":[{`+failure+`}]}`), &report))
		findings := report.Judge(target)
		require.Len(t, findings, 1, failure)
		assert.True(t, findings.HasError())
		assert.Equal(t, want[0], findings[0].Code)
		assert.Contains(t, findings[0].Fix, want[1])
		assert.False(t, messages[findings[0].Message], failure)
		messages[findings[0].Message] = true
	}
}
