package host

import (
	"io/fs"
	"os/exec"
)

// Windows' OpenSSH has no ControlMaster.
const canMultiplex = false

func ownerOf(fs.FileInfo) (uid, gid int) { return -1, -1 }

func detach(*exec.Cmd) {}
