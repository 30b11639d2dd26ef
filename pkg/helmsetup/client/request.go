package client

import (
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
)

const newestMajor = 4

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
