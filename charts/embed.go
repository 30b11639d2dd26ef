// Package charts ships the Helm charts inside the plugins.
package charts

import (
	"embed"
	"io/fs"
)

// The "all:" prefix keeps files such as _helpers.tpl.
var (
	//go:embed all:calico
	calico embed.FS
	//go:embed all:cephfs
	cephFS embed.FS
	//go:embed all:helm-deployer
	helmDeployer embed.FS
)

// Calico returns the Calico chart.
func Calico() fs.FS { return chartIn(calico, "calico") }

// CephFS returns the Ceph-CSI chart.
func CephFS() fs.FS { return chartIn(cephFS, "cephfs") }

// HelmDeployer returns the chart of a deploy account.
func HelmDeployer() fs.FS { return chartIn(helmDeployer, "helm-deployer") }

func chartIn(files embed.FS, folder string) fs.FS {
	chart, _ := fs.Sub(files, folder) // It fails only for a malformed name.
	return chart
}
