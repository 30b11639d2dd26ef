package client

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/Masterminds/semver/v3"

	"github.com/kubestead/kubestead/pkg/userfile"
)

// obtain returns the archive and its SHA-256, once that has proved right.
// It stays in memory, so that the bytes that are checked are the bytes that are unpacked.
func (o Options) obtain(ctx context.Context, wanted *semver.Version) (archive []byte, sum string, err error) {
	want, err := o.expectedSum(ctx, wanted)
	if err != nil {
		return nil, "", err
	}
	if o.Archive != "" {
		archive, err = userfile.Read(o.Archive, maxArchive)
	} else {
		o.Progress.Infof("Downloading %s", o.source(wanted))
		archive, err = o.Mirror.fetch(ctx, o.Platform.archive(wanted), maxArchive, o.Meter)
	}
	if err != nil {
		return nil, "", err
	}
	if sum = fmt.Sprintf("%x", sha256.Sum256(archive)); sum != want {
		return nil, "", fmt.Errorf("checksum mismatch: %s has SHA-256 %s, not the expected %s. It is damaged, or it is another file", o.source(wanted), sum, want)
	}
	return archive, sum, nil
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
