// Command lab starts the local control plane: for `make demo`, or for `make lab` to try things on.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
)

const podStartup = 700 * time.Millisecond

func main() {
	klog.SetLogger(logr.Discard())
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func run() error {
	nodes := flag.Int("nodes", 5, "number of simulated nodes")
	flag.Parse()
	job := map[string]func(context.Context, *workbench) error{"demo": demo, "up": stayUp}[flag.Arg(0)]
	if job == nil {
		return errors.New("usage: lab [-nodes N] demo|up")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	fmt.Println("Starting etcd, kube-apiserver, kube-controller-manager and kube-scheduler on loopback.")
	cluster, err := lab.Start(ctx)
	if err != nil {
		return err
	}
	defer fmt.Println("\nThe cluster is stopped, and its files are removed.")
	defer cluster.Stop()
	cluster.SetBehavior(func(*corev1.Pod) lab.Behavior { return lab.Behavior{Startup: podStartup} })
	if err := errors.Join(cluster.AddNodes(ctx, lab.Nodes(*nodes)...), cluster.UploadKubeadmConfig(ctx)); err != nil {
		return err
	}
	fmt.Printf("The control plane is real. Its %d nodes are simulated: pods turn ready, but no container runs.\n", *nodes)

	parent := filepath.Join(blackbox.Root(), ".lab")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	defer func() { _ = os.Remove(parent) }()
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	bench := &workbench{cluster: cluster, dir: dir}
	if err := bench.writeFiles(); err != nil {
		return err
	}
	return job(ctx, bench)
}

func stayUp(ctx context.Context, bench *workbench) error {
	if err := installCalico(ctx, bench); err != nil {
		return err
	}
	fmt.Printf(`
The lab runs until Ctrl-C. In another terminal:

  cd %q && . ./env

  kubectl calico status
  kubectl calico roll --all
  kubectl %s
  kubectl kubeconfig-fix check --kubeconfig stale.conf

To make a node's new pods slow, or to make them fail:

  kubectl annotate node node-1 %s=10s
  kubectl annotate node node-2 %s=CrashLoopBackOff
`, bench.dir, installCephFS, lab.StartupAnnotation, lab.WaitingAnnotation)
	<-ctx.Done()
	return nil
}
