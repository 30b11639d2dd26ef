// Package userfile reads the files that users bring, up to a stated size.
package userfile

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MiB is the unit of size limits.
const MiB = 1 << 20

// Read returns the bytes of a file, or of standard input for "-", and refuses more than limit.
func Read(path string, limit int64) ([]byte, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %g MiB: check that it is the right file", path, float64(limit)/MiB)
	}
	return data, nil
}

// ReadText is Read followed by Text.
func ReadText(path string, limit int64) (string, error) {
	data, err := Read(path, limit)
	if err != nil {
		return "", err
	}
	return Text(path, data)
}

// Text returns the content of the named file as UTF-8, from any encoding that a byte order mark announces.
func Text(name string, data []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil {
		return "", fmt.Errorf("%s is not text: %w", name, err)
	}
	return string(text), nil
}
