package client

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
)

var (
	sumPattern = regexp.MustCompile(`\b[[:xdigit:]]{64}\b`)
	// sumSuffixes make the names of the checksum files that Helm publishes beside an archive.
	sumSuffixes = []string{".sha256sum", ".sha256"}
)

// ParseSum reads a SHA-256 as a user types it: 64 hex digits in either case, with or without "sha256:".
func ParseSum(text string) (string, error) {
	sum := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "sha256:")
	if sumPattern.FindString(sum) != sum {
		return "", fmt.Errorf("%q is not a SHA-256, which has 64 hex digits", text)
	}
	return sum, nil
}

// publishedSum reads the checksum that lies beside an archive; read gets the suffix to add to the archive's name.
func publishedSum(archive string, read func(suffix string) (string, error)) (sum string, err error) {
	for _, suffix := range sumSuffixes {
		var text string
		if text, err = read(suffix); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return "", err
		}
		if sum, err = findSum(text, archive); err != nil {
			return "", fmt.Errorf("%s %w", archive+suffix, err)
		}
		return sum, nil
	}
	return "", err
}

// findSum takes the only hash in a checksum file, or among several the one on the archive's line.
func findSum(text, archive string) (string, error) {
	switch sums := sumPattern.FindAllString(text, 2); len(sums) {
	case 0:
		return "", errors.New("holds no SHA-256")
	case 1:
		return strings.ToLower(sums[0]), nil
	}
	for _, line := range split(text, "\r\n") {
		if sum := sumPattern.FindString(line); sum != "" && slices.Contains(split(line, " \t*()/\\"), archive) {
			return strings.ToLower(sum), nil
		}
	}
	return "", fmt.Errorf("holds several hashes, and none for %s", archive)
}

func split(text, separators string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(separators, r) })
}

func fileSum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
