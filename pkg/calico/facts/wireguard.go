package facts

import "strings"

// WireGuard is what a host must install for Calico's encryption.
type WireGuard struct {
	Packages []string `json:"packages"`
	// Match is the first of the host's names that has an entry, or "defaults".
	Match string `json:"match"`
}

var wireGuardPackages = map[string][]string{
	"debian":   {"wireguard"},
	"centos-9": {"wireguard-tools"},
	"redhat-9": {"wireguard-tools"},
	"rocky-9":  {"wireguard-tools"},
	"fedora":   {"wireguard-tools"},
	"opensuse": {"wireguard-tools"},
	"redhat":   {"wireguard-dkms", "wireguard-tools"},
	"amazon":   {"wireguard-dkms", "wireguard-tools"},
}

// wireGuard tries the host's names in kubespray's order, from the most specific.
func (o *OS) wireGuard() *WireGuard {
	major, _, _ := strings.Cut(o.Version, ".")
	for _, name := range []string{
		o.Distribution + "-" + o.Version, o.Distribution + "-" + o.Release, o.Distribution + "-" + major, o.Distribution,
		o.Family + "-" + o.Architecture, o.Family,
	} {
		if packages, found := wireGuardPackages[name]; found {
			return &WireGuard{Packages: packages, Match: name}
		}
	}
	return &WireGuard{Packages: []string{}, Match: "defaults"}
}
