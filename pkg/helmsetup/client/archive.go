package client

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"

	"github.com/kubestead/kubestead/pkg/userfile"
)

const (
	maxUnpacked = 512 * userfile.MiB
	maxEntries  = 1000
)

type entry struct {
	name, link string
	mode       fs.FileMode
	size       int64
	open       func() (io.Reader, error)
}

// unpack writes the archive's helm program to path, ready to run.
func unpack(archive []byte, platform Platform, path string) error {
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	if err = extract(archive, platform, out); err == nil {
		err = errors.Join(out.Chmod(0o755), out.Sync())
	}
	return errors.Join(err, out.Close())
}

// extract copies the helm program out of a .tar.gz or .zip. Nothing else is written anywhere,
// but an archive that tries to leave its folder is refused all the same: it is not what Helm published.
func extract(archive []byte, platform Platform, out io.Writer) error {
	wanted := platform.String() + "/" + platform.program()
	var found, other string
	var entries, room int64 = 0, maxUnpacked
	err := walk(archive, func(item entry) error {
		name := path.Clean(strings.ReplaceAll(item.name, `\`, "/"))
		if escapes(name) || item.link != "" && (path.IsAbs(item.link) || escapes(path.Join(path.Dir(name), item.link))) {
			return fmt.Errorf("its entry %q escapes the folder", item.name)
		}
		if entries++; entries > maxEntries {
			return fmt.Errorf("it has more than %d entries", maxEntries)
		}
		if item.size < 0 || item.size > room {
			return tooLarge("its content", maxUnpacked)
		}
		room -= item.size
		switch {
		case name != wanted:
			if strings.TrimSuffix(path.Base(name), ".exe") == "helm" {
				other = name
			}
			return nil
		case found != "":
			return fmt.Errorf("it holds %s twice", wanted)
		case !item.mode.IsRegular() || item.link != "" || item.size == 0:
			return fmt.Errorf("its entry %s is not a program", wanted)
		}
		found = name
		content, err := item.open()
		if err == nil {
			_, err = io.Copy(out, content)
		}
		return err
	})
	switch {
	case err != nil || found != "":
		return err
	case other != "":
		return fmt.Errorf("it holds %q, not %s: take the archive for this platform, or pass --os and --arch", other, wanted)
	default:
		return fmt.Errorf("it holds no %s", wanted)
	}
}

func escapes(name string) bool {
	// The colon is that of a Windows drive.
	return !fs.ValidPath(name) || strings.Contains(name, ":")
}

func walk(archive []byte, visit func(entry) error) error {
	switch kind := http.DetectContentType(archive); {
	case kind == "application/x-gzip":
		return walkTar(bytes.NewReader(archive), visit)
	case kind == "application/zip":
		return walkZip(bytes.NewReader(archive), visit)
	case isWebPage(archive):
		return errors.New("it is an HTML page, not an archive")
	default:
		return errors.New("it is neither a .tar.gz nor a .zip")
	}
}

func walkTar(archive io.Reader, visit func(entry) error) error {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return err
	}
	reader := tar.NewReader(io.LimitReader(unzipped, 2*maxUnpacked))
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := visit(entry{
			name: header.Name, link: header.Linkname, mode: header.FileInfo().Mode(), size: header.Size,
			open: func() (io.Reader, error) { return reader, nil },
		}); err != nil {
			return err
		}
	}
}

func walkZip(archive *bytes.Reader, visit func(entry) error) error {
	reader, err := zip.NewReader(archive, archive.Size())
	if err != nil {
		return err
	}
	for _, file := range reader.File {
		// The zip reader fails on an entry that is longer than it declares.
		if err := visit(entry{
			name: file.Name, mode: file.Mode(), size: file.FileInfo().Size(),
			open: func() (io.Reader, error) { return file.Open() },
		}); err != nil {
			return err
		}
	}
	return nil
}
