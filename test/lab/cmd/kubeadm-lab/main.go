// Command kubeadm-lab runs a command beside a fresh three-node kubeadm cluster, and removes the cluster afterwards.
// It takes Kubernetes, etcd and crictl from its own folder: hack/e2e.sh builds it into .tools/bin.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kubestead/kubestead/test/lab/kubeadm"
	"github.com/kubestead/kubestead/test/lab/kubeadm/boot"
)

const usage = `usage (the default COMMAND is a shell):
  kubeadm-lab run [-images GLOB] [-routed] [-ceph] [COMMAND...]
                                      boot a cluster, run the command beside it, remove the cluster
  kubeadm-lab enter [COMMAND...]      run a command beside the running cluster, with kubectl and ssh set up
  kubeadm-lab node NAME [COMMAND...]  run a command on cp1, worker1 or worker2`

func main() { boot.Exit(dispatch(context.Background(), os.Args[1:])) }

func dispatch(ctx context.Context, args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	tools := filepath.Dir(self)
	switch {
	case len(args) > 0 && args[0] == "run" && !boot.Isolated():
		return boot.Isolate(tools, append([]string{self}, args...)...)
	case len(args) > 0 && args[0] == "run":
		return run(ctx, tools, args[1:])
	case len(args) > 0 && args[0] == "enter":
		return boot.Enter(ctx, tools, "", orShell(args[1:])...)
	case len(args) > 1 && args[0] == "node":
		return boot.Enter(ctx, tools, args[1], orShell(args[2:])...)
	}
	return errors.New(usage)
}

func run(ctx context.Context, tools string, args []string) error {
	var archives []string
	flags := flag.NewFlagSet("run", flag.ExitOnError)
	flags.Func("images", "import the image archives that match this `glob` on every node (repeatable)", func(glob string) error {
		matches, _ := filepath.Glob(glob)
		if len(matches) == 0 {
			return errors.New("no file matches")
		}
		archives = append(archives, matches...)
		return nil
	})
	routed := flags.Bool("routed", false, "give pods a routed network, so that nodes are Ready without Calico")
	withCeph := flags.Bool("ceph", false, "start Ceph, and point CEPH_CONF at it")
	if err := flags.Parse(args); err != nil {
		return err
	}

	state, err := boot.Cluster(ctx, tools, archives...)
	if err != nil {
		return err
	}
	if *routed {
		_, client, err := kubeadm.Connect()
		if err != nil {
			return err
		}
		if err := state.UseRoutedNetwork(ctx, client); err != nil {
			return err
		}
	}
	if *withCeph {
		ceph, err := kubeadm.StartCeph(ctx)
		if err := errors.Join(err, os.Setenv("CEPH_CONF", ceph.Conf)); err != nil {
			return fmt.Errorf("start Ceph: %w", err)
		}
	}
	return boot.Enter(ctx, tools, "", orShell(flags.Args())...)
}

func orShell(command []string) []string {
	if len(command) == 0 {
		return []string{"bash"}
	}
	return command
}
