package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/Masterminds/semver/v3"
)

// Platform is an operating system and an architecture, as Go and Helm spell them.
type Platform struct{ OS, Arch string }

// ThisPlatform returns the platform that this program runs on.
func ThisPlatform() Platform { return Platform{runtime.GOOS, runtime.GOARCH} }

func (p Platform) String() string { return p.OS + "-" + p.Arch }

func (p Platform) program() string {
	if p.OS == "windows" {
		return "helm.exe"
	}
	return "helm"
}

func (p Platform) archive(version *semver.Version) string {
	name := "helm-" + tag(version) + "-" + p.String()
	if p.OS == "windows" {
		return name + ".zip"
	}
	return name + ".tar.gz"
}

// identify returns the version of the program at path, or nil if there is none that works.
// A program for another platform, or one that omits its patch number, is known only if it was installed from here.
func identify(ctx context.Context, path string, platform Platform) *Version {
	var said *Version
	if platform == ThisPlatform() {
		if said, _ = Ask(ctx, path); said == nil || !said.partial {
			return said
		}
	}
	if note, err := notePath(path, platform); err == nil {
		text, _ := os.ReadFile(note)
		if noted, err := parseVersion(string(text)); err == nil {
			return noted
		}
	}
	return said
}

// remember notes which release a program came from. Losing the note only costs a download.
func remember(path string, platform Platform, release *semver.Version) {
	if note, err := notePath(path, platform); err == nil && os.MkdirAll(filepath.Dir(note), 0o700) == nil {
		_ = os.WriteFile(note, []byte(tag(release)+"\n"), 0o600)
	}
}

func notePath(path string, platform Platform) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	sum, err := fileSum(path)
	return filepath.Join(cache, "kubestead", "helm", platform.String()+"-"+sum), err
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
