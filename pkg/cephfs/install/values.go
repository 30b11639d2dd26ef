package install

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubestead/kubestead/charts"
	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/release"
)

// config is the part of the chart's values that the plugin reads or sets. What is unset stays out of the JSON.
type config struct {
	Clusters   map[string]*cluster `json:"clusters,omitempty"`
	Classes    map[string]*class   `json:"storageClasses,omitempty"`
	DriverName string              `json:"driverName,omitempty"`
	KubeletDir string              `json:"kubeletDir,omitempty"`
	Registry   string              `json:"registry,omitempty"`
	Images     struct {
		Plugin struct {
			Tag string `json:"tag"`
		} `json:"plugin"`
	} `json:"images,omitzero"`
	Controller struct {
		HostNetwork bool `json:"hostNetwork"`
	} `json:"controller,omitzero"`
	Node struct {
		UpdateStrategy string              `json:"updateStrategy,omitempty"`
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	} `json:"node,omitzero"`
}

type cluster struct {
	Monitors           []string `json:"monitors,omitempty"`
	Group              string   `json:"subvolumeGroup,omitempty"`
	RadosNamespace     string   `json:"radosNamespace,omitempty"`
	KernelMountOptions string   `json:"kernelMountOptions,omitempty"`
}

type class struct {
	ClusterID            string `json:"clusterID,omitempty"`
	FSName               string `json:"fsName,omitempty"`
	SecretName           string `json:"secretName,omitempty"`
	Pool                 string `json:"pool,omitempty"`
	Mounter              string `json:"mounter,omitempty"`
	KernelMountOptions   string `json:"kernelMountOptions,omitempty"`
	FuseMountOptions     string `json:"fuseMountOptions,omitempty"`
	ReclaimPolicy        string `json:"reclaimPolicy,omitempty"`
	Default              *bool  `json:"default,omitempty"`
	AllowVolumeExpansion *bool  `json:"allowVolumeExpansion,omitempty"`
}

func (c *cluster) group() string          { return cmp.Or(c.Group, driver.DefaultGroup) }
func (c *cluster) radosNamespace() string { return cmp.Or(c.RadosNamespace, "csi") }

var chartInfo = sync.OnceValues(func() (release.ChartInfo, error) { return release.Inspect(charts.CephFS()) })

// configOf reads values over a chart's defaults.
func configOf(chart release.ChartInfo, values release.Values) (config, error) {
	var c config
	err := chart.Effective(values).Decode(&c)
	maps.DeleteFunc(c.Clusters, func(_ string, entry *cluster) bool { return entry == nil })
	maps.DeleteFunc(c.Classes, func(_ string, entry *class) bool { return entry == nil })
	return c, err
}

// over returns values with everything that is set in the config laid over them.
func (c config) over(values release.Values) (release.Values, error) {
	layer, err := release.ValuesOf(c)
	return release.Merge(values, layer), err
}

func (c config) classNames() []string { return slices.Sorted(maps.Keys(c.Classes)) }

// choosesProtocol reports whether the user has told the kernel which protocol to speak for a class.
func (c config) choosesProtocol(class *class) bool {
	return strings.Contains(class.KernelMountOptions+c.Clusters[class.ClusterID].KernelMountOptions, "ms_mode=")
}

// dropRemoved forgets the clusters and classes that were set to null, so that their names can be used again.
func dropRemoved(values release.Values) {
	for _, key := range []string{"clusters", "storageClasses"} {
		if entries, ok := values[key].(map[string]any); ok {
			maps.DeleteFunc(entries, func(_ string, entry any) bool { return entry == nil })
		}
	}
}
