// Package client installs the Helm client, and tells which one is installed.
package client

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/Masterminds/semver/v3"
)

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

// is reports whether this is certainly the wanted release.
func (v *Version) is(wanted *semver.Version) bool {
	return v != nil && wanted != nil && !v.partial && v.release.Equal(wanted)
}

// follows reports whether this is certainly a later release of the same line.
func (v *Version) follows(other *semver.Version) bool {
	return v != nil && other != nil && v.Major() == other.Major() && v.release.GreaterThan(other)
}

// mayBe reports whether nothing that the program says contradicts the wanted release.
func (v *Version) mayBe(wanted *semver.Version) bool {
	return v.is(wanted) || v.partial && v.Major() == wanted.Major() && v.release.Minor() == wanted.Minor()
}
