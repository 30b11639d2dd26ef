package boot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"github.com/kubestead/kubestead/test/lab/kubeadm"
)

// lockFile lets one lab run at a time, and holds the PID of its first process.
const lockFile = "/run/kubestead-lab.lock"

// firstProcess hides the machine's /run, then stays as PID 1 to reap the daemons that tests leave behind.
const firstProcess = `
mount --make-rprivate /
mount -t proc proc /proc
mount -t tmpfs -o mode=755,size=75% tmpfs /run
mkdir ` + kubeadm.StateDir + `
"$@"
exit`

// Isolated reports whether this process runs under [Isolate].
func Isolated() bool {
	_, err := os.Stat(kubeadm.StateDir)
	return err == nil
}

// Isolate runs a command in new network, mount and PID namespaces, on this process's standard streams.
// When the command ends, or this process is interrupted or killed, the kernel kills all that it started.
// It waits for another lab on this machine to end first.
func Isolate(tools string, command ...string) error {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return errors.New("the kubeadm cluster needs root on Linux")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	lock, err := os.OpenFile(lockFile, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := waitForLock(ctx, lock); err != nil {
		return err
	}
	removeCgroups, err := startJanitor(lock)
	if err != nil {
		return err
	}

	// The kernel sends the parent-death signal when the starting thread ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd := attached(ctx, tools, append([]string{"sh", "-ec", firstProcess, "sh"}, command...))
	cmd.SysProcAttr = labNamespaces()
	if err := cmd.Start(); err != nil {
		return errors.Join(err, removeCgroups())
	}
	recordErr := os.WriteFile(lockFile, []byte(strconv.Itoa(cmd.Process.Pid)), 0o600)
	return errors.Join(cmd.Wait(), recordErr, lock.Truncate(0), removeCgroups())
}

// Enter runs a command inside the running lab, on this process's standard streams: on a node, or beside the tests if node is empty.
func Enter(ctx context.Context, tools, node string, command ...string) error {
	if node != "" {
		return enterNode(ctx, tools, node, command)
	}
	if !Isolated() {
		pid, _, err := runningLab()
		if err != nil {
			return err
		}
		command = append([]string{"nsenter", "--target", pid, "--mount", "--net", "--pid", "--wd", "--"}, command...)
	}
	return attached(ctx, tools, command).Run()
}

func enterNode(ctx context.Context, tools, name string, command []string) error {
	_, state, err := runningLab()
	if err != nil {
		return err
	}
	for _, node := range state.Nodes {
		if node.Name == name {
			onNode := node.Command(ctx, command...)
			return Enter(ctx, tools, "", slices.Concat([]string{"env", "-i", "TERM=" + os.Getenv("TERM")}, onNode.Env, onNode.Args)...)
		}
	}
	return fmt.Errorf("the cluster has no node %q", name)
}

// runningLab returns the lab's first process and its state, from inside or outside.
func runningLab() (pid string, state kubeadm.State, err error) {
	pid = "1"
	if !Isolated() {
		recorded, _ := os.ReadFile(lockFile)
		pid = string(recorded)
	}
	if state, err = kubeadm.ReadState(filepath.Join("/proc", pid, "root", kubeadm.StateFile)); err != nil {
		err = fmt.Errorf("no cluster is running: %w", err)
	}
	return pid, state, err
}

// attached prepares a command for the lab: pointed at the cluster, and without proxies, which it cannot reach.
func attached(ctx context.Context, tools string, command []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(),
		"KUBECONFIG="+kubeadm.Kubeconfig,
		"KUBECACHEDIR="+kubeadm.StateDir+"/kubectl-cache",
		"PATH="+tools+":"+os.Getenv("PATH")+":"+kubeadm.NodePath,
		"http_proxy=", "https_proxy=", "HTTP_PROXY=", "HTTPS_PROXY=",
	)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd
}

// Exit ends this process with the status of the command that err comes from, or prints err if there was none.
func Exit(err error) {
	if err == nil {
		os.Exit(0)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() && err.Error() == exit.Error() {
		os.Exit(exit.ExitCode())
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}
