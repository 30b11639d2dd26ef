package lab

import "syscall"

// endWithParent also gives the child its own process group, so that Ctrl-C reaches only the Lab.
func endWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
