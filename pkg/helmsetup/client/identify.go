package client

import (
	"bytes"
	"cmp"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
)

// askTimeout stops a program that is named helm but never answers.
const askTimeout = 20 * time.Second

// Ask runs a helm program for its version. No cluster is contacted.
func Ask(ctx context.Context, path string) (*Version, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, askTimeout, fmt.Errorf("it gave no answer in %s", askTimeout))
	defer cancel()
	run := func(args ...string) ([]byte, error) {
		command := exec.CommandContext(ctx, path, append([]string{"version", "--short"}, args...)...)
		command.WaitDelay = time.Second
		return command.Output()
	}
	// Without --client Helm 2 would look for Tiller, but Helm 4 no longer knows the flag.
	args := []string{"--client"}
	if build, err := buildinfo.ReadFile(path); err == nil && strings.HasPrefix(build.Main.Path, "helm.sh/") {
		args = nil
	}
	output, err := run(args...)
	if errors.As(err, new(*exec.ExitError)) && args != nil {
		output, err = run() // It may be a wrapper around Helm 4.
	}
	if exit, failed := errors.AsType[*exec.ExitError](err); failed && len(exit.Stderr) > 0 {
		err = fmt.Errorf("%w: %.200q", err, bytes.TrimSpace(exit.Stderr))
	}
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return parseVersion(string(output))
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
