// Package host reads files, replaces them and runs commands, on this machine or on another through the system's ssh.
package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"path/filepath"
	"strings"
	"time"

	"github.com/kubestead/kubestead/pkg/userfile"
)

// MaxFileSize is the most that Read returns of one file.
const MaxFileSize = 16 * userfile.MiB

// stagedSuffix ends the name of a file that waits to be renamed. The name is fixed, so that a rerun replaces a leftover.
const stagedSuffix = ".kubestead-new"

// StagedPath is where Write keeps the new content of a file until it renames it.
func StagedPath(target string) string {
	name := strings.LastIndexAny(target, "/"+string(filepath.Separator)) + 1
	return target[:name] + "." + target[name:] + stagedSuffix
}

var (
	// ErrLost says that the shell on a host ended, which releases its lock and sets off its Guard.
	ErrLost = errors.New("the connection was lost")

	errTooLarge   = fmt.Errorf("it is larger than the limit of %d MiB", MaxFileSize/userfile.MiB)
	errNotRegular = errors.New("it is not a regular file")
)

// Host is a machine. Several goroutines may use one at once.
type Host interface {
	// Name is the ssh destination, or "" for this machine.
	Name() string
	// Identify asks the machine for its own name and addresses.
	Identify(ctx context.Context) (Identity, error)
	// Read returns one File for each path. Trouble with a single file is in that File, not in the error.
	Read(ctx context.Context, paths ...string) ([]File, error)
	// List returns the paths in the folders. A missing folder is empty.
	List(ctx context.Context, dirs ...string) ([]string, error)
	// Write stages every file beside its target, and only then renames each into place, in order.
	Write(ctx context.Context, files ...File) error
	// Dial opens a TCP connection that leaves from the machine.
	Dial(ctx context.Context, network, address string) (net.Conn, error)
	// TryLock locks a file until Close, or until this process dies. If another has the lock, it returns that holder's name.
	TryLock(ctx context.Context, path, holder string) (locked bool, other string, err error)
	// Run returns a command's standard output, which must be text. Commands run one at a time.
	Run(ctx context.Context, command Command) (string, error)
	// Arm replaces the machine's Guard.
	Arm(ctx context.Context, guard Guard) error
	// Close releases the lock and the connection. A later call connects again.
	Close()
}

// Identity is what a machine knows of itself.
type Identity struct {
	Hostname  string
	Addresses []netip.Addr
}

// File is a file as it was read, or as it is to be written.
type File struct {
	// Path is the name that was asked for, and Target is where its symlinks lead.
	Path   string      `json:"path"`
	Target string      `json:"target"`
	Mode   fs.FileMode `json:"mode"`
	// UID and GID are -1 where the writer's own will do.
	UID int `json:"uid"`
	GID int `json:"gid"`
	// Missing says that there is no such file. Writing such a File removes its Target.
	Missing bool `json:"missing,omitempty"`

	Data     []byte    `json:"-"`
	Modified time.Time `json:"-"`
	// Link makes Write put a symlink to this name at Target.
	Link string `json:"-"`
	// Err is why a file that exists could not be read.
	Err error `json:"-"`
}

// Absent returns a File that does not exist. Given content, it becomes private to its writer.
func Absent(path string) File {
	return File{Path: path, Target: path, Mode: 0o600, UID: -1, GID: -1, Missing: true}
}

// With returns the file with other content, and the same place, mode and owner.
func (f File) With(data []byte) File {
	f.Data, f.Missing = data, false
	return f
}

// Command is a bash script that stops at its first failure. Args are its "$@": they never become code, nor show in a process list.
type Command struct {
	Script string
	Args   []string
}

// Guard is what a machine does by itself if this process dies or falls silent.
type Guard struct {
	// While names a file. The Guard acts only if that still exists.
	While string
	// Lock is taken first, in the name of GuardHolder.
	Lock  string
	Steps []Command
}

// GuardHolder holds a lock while a Guard acts.
const GuardHolder = "the rollback of an interrupted run"
