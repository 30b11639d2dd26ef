// Package cluster gives each end-to-end test package a fresh three-node kubeadm cluster.
//
// A package calls [Main] from TestMain, and each of its tests calls [Get].
package cluster

import (
	"os"
	"testing"

	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab/kubeadm/boot"
)

// Main builds the plugins, such as "kubectl-calico", and runs the tests in private namespaces that end with them.
// It does not return. Under kubeadm-lab the tests use the cluster that is already running.
func Main(m *testing.M, plugins ...string) {
	if boot.Isolated() {
		os.Exit(m.Run())
	}
	boot.Exit(runIsolated(plugins))
}

// runIsolated installs and builds first, since the namespaces reach no network.
func runIsolated(plugins []string) error {
	if err := blackbox.InstallTools("kubernetes", "etcd", "crictl", "helm3", "helm4"); err != nil {
		return err
	}
	for _, plugin := range plugins {
		if _, err := blackbox.Plugin(plugin); err != nil {
			return err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if len(plugins) > 0 {
		if err := os.Setenv("KUBESTEAD_PREBUILT", "1"); err != nil {
			return err
		}
	}
	return boot.Isolate(blackbox.Tool(""), append([]string{self}, os.Args[1:]...)...)
}
