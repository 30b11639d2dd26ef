//go:build unix

package host

import (
	"io/fs"
	"os/exec"
	"syscall"
)

const canMultiplex = true

func ownerOf(info fs.FileInfo) (uid, gid int) {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return int(stat.Uid), int(stat.Gid)
	}
	return -1, -1
}

// detach keeps the terminal's Ctrl-C and hang-up from a command.
func detach(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
