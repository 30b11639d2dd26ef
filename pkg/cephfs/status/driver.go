package status

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubestead/kubestead/pkg/cephfs/driver"
	"github.com/kubestead/kubestead/pkg/kube"
	"github.com/kubestead/kubestead/pkg/report"
)

const repairFix = "`kubectl cephfs upgrade` restores it"

// troubleOf explains a pod of the driver that is not ready.
func (o *observer) troubleOf(pod *corev1.Pod) driver.Cause {
	if cause, found := o.warnings.About(pod); found && cause.Meaning != "" {
		return cause
	}
	return driver.Explain(kube.PodTrouble(pod).Reason)
}

func (o *observer) addController(s *Status) {
	if !o.driver.Announced {
		s.add(report.Error, "csidriver-missing", "CSIDriver "+s.Driver, "it is missing, so pods wait for an attachment that never comes", repairFix)
	}
	severity := report.Warning
	if s.Controller.Ready == 0 {
		severity = report.Error
		s.add(severity, "controller-down", "controller", "no pod is ready, so volumes are neither made nor deleted", "")
	}
	for _, pod := range o.controllerPods.List() {
		if !kube.PodReady(pod) && pod.DeletionTimestamp == nil {
			cause := o.troubleOf(pod)
			s.add(severity, "controller-pod", "pod "+pod.Name, cause.String(), cause.Fix)
		}
	}
}

func (o *observer) addNodes(s *Status) {
	fuseUsers := o.storage.FuseUsers(s.Driver, o.nodes)
	var outdated []string
	for _, node := range o.nodes.List(s.Driver) {
		row := Node{
			Name: node.Name, Pod: node.Plugin.Name, Ready: kube.PodReady(node.Plugin), Registered: node.Registered,
			Current: kube.PodRevision(node.Plugin) == o.revision, FusePods: fuseUsers[node.Name],
		}
		if s.Nodes = append(s.Nodes, row); !row.Current {
			outdated = append(outdated, node.Name)
		}
		switch object := "node " + node.Name; {
		case !kube.NodeReady(node.Node):
			s.add(report.Warning, "node-down", object, "it is not Ready", "")
		case !row.Ready:
			cause := o.troubleOf(node.Plugin)
			s.add(report.Error, "plugin-down", object, "pod "+row.Pod+": "+cause.String(), cause.Fix)
		case !row.Registered:
			s.add(report.Error, "driver-unregistered", object, "the plugin runs, but the kubelet does not know the driver", driver.UnregisteredFix)
		}
	}
	if len(outdated) > 0 {
		s.add(report.Warning, "plugins-outdated", "", "the node plugin is outdated on "+report.Few(outdated), "move pods with fuse mounts off those nodes, then run `kubectl cephfs upgrade`")
	}
	for _, set := range o.daemonSets.List() {
		if wanted := min(int(set.Status.DesiredNumberScheduled), o.nodes.All.Len()); len(s.Nodes) < wanted || len(s.Nodes) == 0 {
			cause, _ := o.warnings.About(set)
			s.add(report.Error, "plugins-missing", "DaemonSet "+set.Name, fmt.Sprintf("%d of %d nodes have a node plugin: %s", len(s.Nodes), wanted, cmp.Or(cause.Text, "there is no warning about it")), "")
		}
	}
}

func (o *observer) addClasses(s *Status) {
	for _, class := range o.driver.Classes {
		monitors := o.driver.Monitors[class.ClusterID()]
		s.Classes = append(s.Classes, Class{Name: class.Name, ClusterID: class.ClusterID(), FSName: class.FSName(), Mounter: cmp.Or(class.Parameters["mounter"], "kernel"), Monitors: monitors})
		if len(monitors) == 0 {
			s.add(report.Error, "cluster-unknown", "StorageClass "+class.Name, "the driver's configuration lacks its cluster ID "+class.ClusterID(), repairFix)
		}
	}
}
