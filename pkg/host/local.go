package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/kubestead/kubestead/pkg/userfile"
)

// Local returns this machine. Only Run and Arm need bash.
func Local() Host { return &local{shell: shell{launch: launchBash}} }

type local struct {
	shell
	lock *flock.Flock
}

func (*local) Name() string { return "" }

func (*local) Identify(context.Context) (Identity, error) {
	hostname, err := os.Hostname()
	if err != nil {
		return Identity{}, err
	}
	identity := Identity{Hostname: hostname}
	addresses, err := net.InterfaceAddrs()
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			identity.Addresses = append(identity.Addresses, prefix.Addr())
		}
	}
	return identity, err
}

func (*local) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, address)
}

func (*local) Read(_ context.Context, paths ...string) ([]File, error) {
	files := make([]File, len(paths))
	for i, path := range paths {
		files[i] = readLocal(path)
	}
	return files, nil
}

func readLocal(path string) File {
	file := Absent(path)
	file.Target = resolve(path)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return file
	}
	file.Missing = false
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = errNotRegular
	case info.Size() > MaxFileSize:
		err = errTooLarge
	default:
		file.Mode, file.Modified = info.Mode().Perm(), info.ModTime()
		file.UID, file.GID = ownerOf(info)
		file.Data, err = userfile.Read(path, MaxFileSize)
	}
	// Callers name the file themselves, since they know whether its name is safe to print.
	if named := new(fs.PathError); errors.As(err, &named) {
		err = named.Err
	}
	file.Err = err
	return file
}

// resolve follows symlinks, also a last one that leads nowhere.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	link, err := os.Readlink(path)
	switch {
	case err != nil:
		return path
	case filepath.IsAbs(link):
		return link
	default:
		return filepath.Join(resolve(filepath.Dir(path)), link)
	}
}

func (*local) List(_ context.Context, dirs ...string) ([]string, error) {
	var paths []string
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			paths = append(paths, dir+"/"+entry.Name())
		}
	}
	return paths, nil
}

func (*local) Write(_ context.Context, files ...File) error {
	staged := make([]string, len(files))
	for i, file := range files {
		staged[i] = StagedPath(file.Target)
		_ = os.Remove(staged[i])
		defer os.Remove(staged[i])
		if err := stage(file, staged[i]); err != nil {
			return fmt.Errorf("cannot write %s: %w", file.Path, err)
		}
	}
	for i, file := range files {
		if !file.Missing {
			if err := os.Rename(staged[i], file.Target); err != nil {
				return err
			}
		} else if err := os.Remove(file.Target); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func stage(file File, path string) error {
	if file.Missing {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if file.Link != "" {
		return os.Symlink(file.Link, path)
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = out.Write(file.Data); err == nil && file.UID >= 0 {
		err = out.Chown(file.UID, file.GID)
	}
	return errors.Join(err, out.Chmod(file.Mode), out.Sync(), out.Close())
}

func (l *local) TryLock(_ context.Context, path, holder string) (locked bool, other string, err error) {
	if l.lock != nil {
		return true, "", nil
	}
	lock := flock.New(path, flock.SetPermissions(0o600))
	if locked, err = lock.TryLock(); err != nil {
		return false, "", err
	}
	if !locked {
		name, _ := os.ReadFile(path)
		return false, string(name), nil
	}
	// A holder removes the file as it leaves, so what was locked must still be at the path.
	ours, _ := lock.Stat()
	if current, err := os.Stat(path); err != nil || !os.SameFile(ours, current) {
		return false, "", lock.Unlock()
	}
	l.lock = lock
	// The name is a courtesy, which Windows does not allow in a locked file.
	_ = os.WriteFile(path, []byte(holder), 0o600)
	return true, "", nil
}

func (l *local) Close() {
	if l.lock != nil {
		_ = os.Remove(l.lock.Path())
		_ = l.lock.Unlock()
		l.lock = nil
	}
	l.close()
}
