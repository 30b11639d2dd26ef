package client

import (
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
