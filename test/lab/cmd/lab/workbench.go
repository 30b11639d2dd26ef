package main

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubestead/kubestead/pkg/report"
	"github.com/kubestead/kubestead/test/blackbox"
	"github.com/kubestead/kubestead/test/lab"
)

// workbench is a folder with the files that an admin would have, and a kubectl that finds the plugins.
type workbench struct {
	cluster *lab.Lab
	dir     string
}

type step struct {
	title, command string
	status         int
}

func (w *workbench) environment() []string {
	programs := []string{filepath.Join(blackbox.Root(), "bin"), filepath.Dir(blackbox.Tool("kubectl")), os.Getenv("PATH")}
	return []string{"KUBECONFIG=" + w.cluster.Kubeconfig, "PATH=" + strings.Join(programs, string(os.PathListSeparator))}
}

func (w *workbench) writeFiles() error {
	admin, err := os.ReadFile(w.cluster.Kubeconfig)
	if err != nil {
		return err
	}
	// The stale file points at a port that was ours a moment ago.
	former, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	_ = former.Close()
	// A Ceph key is its type, its time of creation, its length and 16 random bytes.
	key := slices.Concat([]byte{1, 0}, make([]byte, 8), []byte{16, 0}, []byte(rand.Text()[:16]))
	var exports strings.Builder
	for _, setting := range w.environment() {
		fmt.Fprintf(&exports, "export %s\n", report.ShellWord(setting))
	}

	for name, content := range map[string]string{
		"env":                            exports.String(),
		"stale.conf":                     strings.ReplaceAll(string(admin), w.cluster.URL, "https://"+former.Addr().String()),
		"ceph.conf":                      "[global]\nfsid = 5b0e6c1a-3d52-4f0b-9a47-0c8d2e7f6a31\nmon_host = [v2:192.0.2.1:3300/0,v1:192.0.2.1:6789/0]\n",
		"ceph.client.kubernetes.keyring": "[client.kubernetes]\n\tkey = " + base64.StdEncoding.EncodeToString(key) + "\n",
	} {
		if err := os.WriteFile(filepath.Join(w.dir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// kubectl shows and runs a command, with the folder as its home, so that it touches nothing of the user's.
func (w *workbench) kubectl(ctx context.Context, next step) error {
	if next.title != "" {
		fmt.Printf("\n=== %s\n", next.title)
	}
	fmt.Printf("\n$ kubectl %s\n", next.command)
	command := exec.CommandContext(ctx, blackbox.Tool("kubectl"), strings.Fields(next.command)...)
	command.Dir, command.Stdout, command.Stderr = w.dir, os.Stdout, os.Stderr
	command.Env = append(w.environment(), "HOME="+w.dir, "USER="+os.Getenv("USER"), "TERM="+os.Getenv("TERM"), "NO_COLOR="+os.Getenv("NO_COLOR"))
	if err := command.Run(); command.ProcessState == nil {
		return err
	}
	if status := command.ProcessState.ExitCode(); status != next.status {
		return fmt.Errorf("kubectl %s: exit status %d, where %d was expected", next.command, status, next.status)
	}
	return nil
}
