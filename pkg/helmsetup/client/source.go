package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/Masterminds/semver/v3"

	"github.com/kubestead/kubestead/pkg/userfile"
)

// obtain puts the archive at path, and returns its SHA-256 once that has proved right.
// A local archive is copied too, so that the bytes that are checked are the bytes that are unpacked.
func (o Options) obtain(ctx context.Context, wanted *semver.Version, path string) (string, error) {
	want, err := o.expectedSum(ctx, wanted)
	if err != nil {
		return "", err
	}
	err = writeFile(path, func(out *os.File) error {
		if o.Archive != "" {
			return copyArchive(o.Archive, out)
		}
		o.Progress.Infof("Downloading %s", o.source(wanted))
		return o.Mirror.fetch(ctx, o.Platform.archive(wanted), maxArchive, out, o.Meter)
	})
	if err != nil {
		return "", err
	}
	got, err := fileSum(path)
	if err != nil {
		return "", err
	}
	return got, checkSum(o.source(wanted), got, want)
}

func (o Options) source(wanted *semver.Version) string {
	if o.Archive != "" {
		return o.Archive
	}
	return o.Mirror.address(o.Platform.archive(wanted))
}

func (o Options) expectedSum(ctx context.Context, wanted *semver.Version) (string, error) {
	if o.SHA256 != "" {
		return o.SHA256, nil
	}
	if o.Archive == "" {
		if o.Mirror.unprotected() {
			o.Progress.Warnf("the checksum comes over plain http too, so it cannot show tampering: use https, or pin it with --sha256")
		}
		name := o.Platform.archive(wanted)
		sum, err := publishedSum(name, func(suffix string) (string, error) { return o.Mirror.text(ctx, name+suffix) })
		if err != nil {
			return "", fmt.Errorf("cannot get the checksum of Helm %s: %w", tag(wanted), err)
		}
		return sum, nil
	}
	if _, err := os.Stat(o.Archive); err != nil {
		return "", err
	}
	sum, err := publishedSum(filepath.Base(o.Archive), func(suffix string) (string, error) { return userfile.ReadText(o.Archive+suffix, maxText) })
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s cannot be verified: pass --sha256, or put its .sha256sum file beside it", o.Archive)
	}
	return sum, err
}

func copyArchive(path string, out io.Writer) error {
	archive, err := os.Open(path)
	if err != nil {
		return err
	}
	defer archive.Close()
	size, err := io.Copy(out, io.LimitReader(archive, maxArchive+1))
	if size > maxArchive {
		return tooLarge(path, maxArchive)
	}
	return err
}

func writeFile(path string, fill func(*os.File) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}
