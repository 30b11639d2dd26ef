package client

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/Masterminds/semver/v3"

	"github.com/kubestead/kubestead/pkg/report"
)

// Options say which Helm to install, from where, and into which folder.
type Options struct {
	Request  Request
	Platform Platform
	// Dir is "" for the default folder.
	Dir string
	// Archive, if set, is a local file to use instead of the Mirror.
	Archive string
	Mirror  *Mirror
	// SHA256, if set, is trusted instead of the checksum that lies beside the archive.
	SHA256   string
	DryRun   bool
	Progress report.Progress
	Meter    Meter
}

// Result is what Install did, or in a dry run would do.
type Result struct {
	Changed bool   `json:"changed"`
	Path    string `json:"path"`
	// Version is empty only for a local archive of another platform.
	Version  string          `json:"version,omitempty"`
	Previous string          `json:"previous,omitempty"`
	Source   string          `json:"source,omitempty"`
	SHA256   string          `json:"sha256,omitempty"`
	Findings report.Findings `json:"findings"`
}

// Install makes the helm in a folder the requested one. Whatever fails, the folder holds the old program or the new.
func Install(ctx context.Context, options Options) (*Result, error) {
	dir, err := resolveDir(options.Dir)
	if err != nil {
		return nil, err
	}
	target := filepath.Join(dir, options.Platform.program())
	existing, _ := os.Stat(target)
	if existing != nil && !existing.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file: move it away, or choose another --dir", target)
	}
	installed := identify(ctx, target, options.Platform)
	wanted, err := options.resolve(ctx, installed)
	if err != nil {
		return nil, err
	}
	newer := options.Request.Exact == nil && installed.follows(wanted)
	if newer {
		options.Progress.Infof("The mirror's latest is %s; keeping the newer %s", tag(wanted), installed)
	}

	result := &Result{Path: target, Version: installed.String(), Previous: installed.String()}
	switch {
	case newer || installed.is(wanted):
		if !options.DryRun && abandoned(dir) {
			if _, release, err := stage(dir); err == nil {
				release()
			}
		}
	case options.DryRun && options.Archive == "":
		result.Changed, result.Version, result.Source = true, tag(wanted), options.source(wanted)
	default:
		if err := options.replace(ctx, wanted, result); err != nil {
			if existing != nil {
				err = fmt.Errorf("%w\n%s was left untouched", err, target)
			}
			return nil, err
		}
	}
	if options.Platform == ThisPlatform() {
		result.Findings = pathFindings(target)
	}
	result.Findings = result.Findings.Sorted()
	return result, nil
}

// resolve returns the release to have, or nil if that is whatever the local archive holds.
func (o Options) resolve(ctx context.Context, installed *Version) (*semver.Version, error) {
	if o.Request.Exact != nil || o.Archive != "" {
		return o.Request.Exact, nil
	}
	major := o.Request.Major
	if major == 0 {
		// Scripts break from one major version to the next, so that step is never taken unasked.
		if major = newestMajor; installed != nil && installed.Major() >= 3 {
			major = installed.Major()
		}
	}
	return o.Mirror.latest(ctx, major)
}

// replace verifies, unpacks and tries the new program beside the old one, and only then renames it.
func (o Options) replace(ctx context.Context, wanted *semver.Version, result *Result) error {
	dir := filepath.Dir(result.Path)
	if o.DryRun {
		var err error
		if dir, err = os.MkdirTemp("", "helm-setup-"); err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
	}
	scratch, release, err := stage(dir)
	if err != nil {
		return err
	}
	defer release()

	archive, sum, err := o.obtain(ctx, wanted)
	if err != nil {
		return err
	}
	result.Source, result.SHA256 = o.source(wanted), sum
	o.Progress.Donef("", "SHA-256 is %s, as expected", sum)
	program := filepath.Join(scratch, o.Platform.program())
	if err := unpack(archive, o.Platform, program); err != nil {
		return fmt.Errorf("cannot unpack %s: %w", result.Source, err)
	}
	if result.Version, err = o.try(ctx, program, wanted); err != nil {
		return fmt.Errorf("the helm in %s %w", result.Source, err)
	}
	if result.Changed = !sameProgram(program, result.Path); !result.Changed || o.DryRun {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return os.Rename(program, result.Path)
}

// try runs the new program if this machine can, and returns its version.
func (o Options) try(ctx context.Context, program string, wanted *semver.Version) (string, error) {
	var said *Version
	if o.Platform == ThisPlatform() {
		var err error
		switch said, err = Ask(ctx, program); {
		case err != nil:
			return "", fmt.Errorf("does not run on this machine: %w", err)
		case said.Major() < 3:
			return "", fmt.Errorf("is %s, which needs Tiller: install Helm 3 or 4", said)
		case wanted != nil && !said.mayBe(wanted):
			return "", fmt.Errorf("is %s, not %s", said, tag(wanted))
		case o.Request.Major != 0 && said.Major() != o.Request.Major:
			return "", fmt.Errorf("is %s, not Helm %d", said, o.Request.Major)
		}
	}
	if wanted == nil {
		return said.String(), nil
	}
	if !said.is(wanted) && !o.DryRun {
		remember(program, o.Platform, wanted)
	}
	return tag(wanted), nil
}

func sameProgram(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	if errFirst != nil || errSecond != nil || first.Size() != second.Size() || first.Mode() != second.Mode() {
		return false
	}
	sumFirst, errFirst := fileSum(a)
	sumSecond, errSecond := fileSum(b)
	return errFirst == nil && errSecond == nil && sumFirst == sumSecond
}
