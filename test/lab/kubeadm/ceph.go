package kubeadm

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"sync"
)

// Ceph is a one-OSD Ceph cluster on [BridgeIP] that nodes and pods can reach. Its data lives in memory.
// It starts with one empty filesystem, no subvolume group, and no user but the admin.
type Ceph struct {
	FSID string
	IP   string
	// Monitor is the monitor's v1 address. Port 3300 answers too.
	Monitor      string
	FSName       string
	MetadataPool string
	DataPool     string
	// Dir holds the daemons' data and logs.
	Dir string
	// Conf is the admin's ceph.conf.
	Conf string
}

var cephStart sync.Mutex

// StartCeph starts Ceph if it is not running yet, and returns when its filesystem can be used.
func StartCeph(ctx context.Context) (Ceph, error) {
	const dir = StateDir + "/ceph"
	ceph := Ceph{
		FSID:         "3f6d2a1c-7b54-4e08-9c1d-5a2e8b7f0c93",
		IP:           BridgeIP,
		Monitor:      BridgeIP + ":6789",
		FSName:       "labfs",
		MetadataPool: "labfs-metadata",
		DataPool:     "labfs-data",
		Dir:          dir,
		Conf:         dir + "/ceph.conf",
	}

	cephStart.Lock()
	defer cephStart.Unlock()
	if _, err := os.Stat(ceph.Conf); err != nil {
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(ceph.Conf, render("ceph.conf", ceph), 0o600)); err != nil {
			return ceph, err
		}
		if _, err := Output(exec.CommandContext(ctx, "sh", "-c", string(render("ceph-up.sh", ceph)))); err != nil {
			return ceph, err
		}
	}
	// The manager's volumes module is ready last, and this call of it also needs the MDS and the OSD.
	return ceph, Retry(ctx, func(ctx context.Context) error {
		_, err := Output(ceph.Command(ctx, "fs", "subvolumegroup", "ls", ceph.FSName))
		return err
	})
}

// Command prepares a ceph command that runs as client.admin.
func (c Ceph) Command(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "ceph", append([]string{"--conf", c.Conf}, args...)...)
}
