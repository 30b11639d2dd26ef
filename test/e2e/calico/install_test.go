//go:build e2e

package calico

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestInstallNeedsNoFlags(t *testing.T) {
	c, user := withChart(t)

	require.Equal(t, "10.244.0.0/16 Always", c.Kubectl(t, "get", "ippools.crd.projectcalico.org", "--output=jsonpath={.items[*].spec['cidr','vxlanMode']}"))
	require.Empty(t, daemonSetField(t, c, ".spec.template.spec.initContainers"))
	pods := calicoPods(t, c)
	require.Len(t, pods, 4)
	for name, pod := range pods {
		require.Zero(t, pod.Restarts, name)
	}
	// The chart grants less than Calico's own manifest does.
	for _, workload := range []string{"daemonset/calico-node", "deployment/calico-kube-controllers"} {
		require.NotContains(t, c.Kubectl(t, "logs", "--namespace=kube-system", workload), "is forbidden")
	}
	user.Run(plugin, "check").OK()

	require.False(t, user.Run(plugin, "install", "--output=json").OK().Changed())
	require.Equal(t, pods, calicoPods(t, c))
}
