// Package client installs the Helm client, and tells which one is installed.
package client

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
)

const (
	newestMajor  = 4
	lastMinorOf3 = 22
	// askTimeout stops a program that is named helm but never answers.
	askTimeout = 20 * time.Second
)

// kubernetesOffset turns the minor version of a Helm line into that of the Kubernetes that it was built against.
var kubernetesOffset = map[uint64]uint64{3: 15, 4: 34}

// Request is the Helm that a user asks for: an exact release, the latest of a major version, or no preference.
type Request struct {
	Major uint64
	Exact *semver.Version
}

// ParseRequest reads "v3.19.0", "3.19.0", "3", "v4", "latest" or "".
func ParseRequest(text string) (Request, error) {
	var request Request
	switch bare := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "v"); bare {
	case "":
		return request, nil
	case "3":
		request.Major = 3
	case "4", "latest":
		request.Major = newestMajor
	default:
		exact, err := semver.StrictNewVersion(bare)
		if err != nil || exact.Metadata() != "" {
			return request, fmt.Errorf("%q is not a Helm version: give a whole one such as v4.2.0, or 3 or 4 for the latest of that line", text)
		}
		if exact.Major() < 3 {
			return request, fmt.Errorf("%s needs Tiller and gets no security fixes: install Helm 3 or 4", tag(exact))
		}
		request = Request{Major: exact.Major(), Exact: exact}
	}
	return request, nil
}

func tag(version *semver.Version) string { return "v" + version.String() }

// Version is what a helm program says about itself. Some distributions' builds leave out the patch number.
type Version struct {
	release *semver.Version
	partial bool
}

var versionPattern = regexp.MustCompile(`(?m)^(?:Client: )?v?(\d+\.\d+(\.\d+)?(?:-[0-9A-Za-z.-]+)?)`)

func parseVersion(output string) (*Version, error) {
	match := versionPattern.FindStringSubmatch(output)
	if match == nil {
		return nil, errors.New("it prints no Helm version")
	}
	release, err := semver.NewVersion(match[1])
	if err != nil {
		return nil, err
	}
	return &Version{release: release, partial: match[2] == ""}, nil
}

// String returns "v4.2.0", or "" for no version.
func (v *Version) String() string {
	switch {
	case v == nil:
		return ""
	case v.partial:
		return fmt.Sprintf("v%d.%d", v.release.Major(), v.release.Minor())
	default:
		return tag(v.release)
	}
}

// Major returns 2, 3 or 4.
func (v *Version) Major() uint64 { return v.release.Major() }

// Kubernetes returns the oldest and newest minor version of Kubernetes 1 that this Helm supports:
// the one that it was built against, and the three before. It returns zeros for Helm 2 and unknown lines.
func (v *Version) Kubernetes() (oldest, newest uint64) {
	offset, known := kubernetesOffset[v.Major()]
	if !known {
		return 0, 0
	}
	if newest = v.release.Minor() + offset; v.Major() == 3 && v.release.Minor() < 3 {
		newest++ // 3.2 and 3.3 were built against the same Kubernetes.
	}
	return newest - 3, newest
}

// ReleaseFor returns a Helm release that was built against that minor version of Kubernetes 1, of the preferred line if there is one.
func ReleaseFor(preferredMajor, kubernetes uint64) string {
	major := preferredMajor
	if kubernetes < kubernetesOffset[4] {
		major = 3
	} else if kubernetes > kubernetesOffset[3]+lastMinorOf3 {
		major = 4
	}
	return fmt.Sprintf("v%d.%d.0", major, max(kubernetes, kubernetesOffset[major])-kubernetesOffset[major])
}

// is reports whether this is certainly the wanted release.
func (v *Version) is(wanted *semver.Version) bool {
	return v != nil && !v.partial && v.release.Equal(wanted)
}

// mayBe reports whether nothing that the program says contradicts the wanted release.
func (v *Version) mayBe(wanted *semver.Version) bool {
	return v.is(wanted) || v.partial && v.Major() == wanted.Major() && v.release.Minor() == wanted.Minor()
}

// Ask runs a helm program for its version. No cluster is contacted.
func Ask(ctx context.Context, path string) (*Version, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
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
	if err != nil {
		return nil, err
	}
	return parseVersion(string(output))
}
