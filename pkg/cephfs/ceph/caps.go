package ceph

import (
	"fmt"
	"strings"

	"github.com/kubestead/kubestead/pkg/report"
)

// Command returns a ceph command line that is safe to paste into a shell.
func Command(args ...string) string {
	words := []string{"ceph"}
	for _, arg := range args {
		words = append(words, report.ShellWord(arg))
	}
	return strings.Join(words, " ")
}

// Caps returns the least caps with which Ceph-CSI can serve a filesystem, as arguments of `ceph auth`.
func Caps(filesystem, group string) []string {
	return []string{
		"mon", "allow r fsname=" + filesystem,
		"mgr", "allow rw",
		"osd", fmt.Sprintf("allow rw tag cephfs metadata=%[1]s, allow rw tag cephfs data=%[1]s", filesystem),
		"mds", fmt.Sprintf("allow r fsname=%[1]s path=/volumes, allow rws fsname=%[1]s path=/volumes/%[2]s", filesystem, group),
	}
}
