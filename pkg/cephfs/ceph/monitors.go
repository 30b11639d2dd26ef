package ceph

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
)

// The ports of Ceph's two wire protocols.
const (
	PortV1 = "6789"
	PortV2 = "3300"
)

const mostMonitors = 64

var (
	nonce = regexp.MustCompile(`/\d+$`)
	// fragment is what remains of an address that was cut short, and would pass for a host's name.
	fragment = regexp.MustCompile(`^([\d.]+|v1|v2|any)$`)
)

type address struct {
	host, port string
	v2         bool
}

// ParseMonitors turns any spelling of mon_host into the plain host:port that Ceph-CSI needs.
// Of a monitor that speaks both protocols it keeps the v1 address, which every kernel can mount.
func ParseMonitors(list string) ([]string, error) {
	if strings.Count(list, "[") != strings.Count(list, "]") {
		return nil, errors.New("a bracket is not closed: the list seems to be cut short")
	}
	words := strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(`,;"'`, r) || unicode.IsSpace(r) })
	if len(words) > mostMonitors {
		return nil, fmt.Errorf("the list has more than the limit of %d addresses", mostMonitors)
	}
	var addresses []address
	for _, word := range words {
		if word = outsideVector(word); word == "" {
			continue
		}
		parsed, err := parseAddress(word)
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, parsed)
	}
	var monitors []string
	for _, one := range addresses {
		hasV1 := slices.ContainsFunc(addresses, func(other address) bool { return other.host == one.host && !other.v2 })
		if text := net.JoinHostPort(one.host, one.port); (!one.v2 || !hasV1) && !slices.Contains(monitors, text) {
			monitors = append(monitors, text)
		}
	}
	if len(monitors) == 0 {
		return nil, errors.New("the list of monitors is empty")
	}
	return monitors, nil
}

// outsideVector drops the brackets of an address vector, and keeps those of an IPv6 address.
func outsideVector(word string) string {
	switch depth := strings.Count(word, "[") - strings.Count(word, "]"); {
	case depth > 0:
		return strings.TrimPrefix(word, "[")
	case depth < 0:
		return strings.TrimSuffix(word, "]")
	case strings.HasPrefix(word, "[") && strings.HasSuffix(word, "]"):
		return word[1 : len(word)-1]
	}
	return word
}

func parseAddress(word string) (address, error) {
	rest, v2 := strings.CutPrefix(strings.ToLower(word), "v2:")
	rest = nonce.ReplaceAllString(strings.TrimPrefix(strings.TrimPrefix(rest, "v1:"), "any:"), "")
	host, port, err := net.SplitHostPort(rest)
	if err != nil {
		host, port = strings.TrimSuffix(strings.TrimPrefix(rest, "["), "]"), ""
	}
	if ip, err := netip.ParseAddr(host); err == nil && ip.Zone() == "" {
		host = ip.String()
	} else if fragment.MatchString(host) || len(validation.IsDNS1123Subdomain(strings.TrimSuffix(host, "."))) > 0 {
		return address{}, fmt.Errorf("%s is not a monitor's address, such as 10.0.0.1:6789, mon1.example.com or [fd00::1]:6789", quotable(word))
	}
	usualPort := PortV1
	if v2 {
		usualPort = PortV2
	}
	number, err := strconv.ParseUint(cmp.Or(port, usualPort), 10, 16)
	if err != nil || number == 0 {
		return address{}, fmt.Errorf("%s has no valid port", quotable(word))
	}
	port = strconv.FormatUint(number, 10)
	return address{host: host, port: port, v2: v2 || port == PortV2}, nil
}

// SpeaksOnlyV2 reports whether a monitor's port is the one that kernels can use only with the ms_mode option.
func SpeaksOnlyV2(monitor string) bool { return strings.HasSuffix(monitor, ":"+PortV2) }

// ShareMonitor reports whether two parsed lists name a monitor in common, and so the same Ceph cluster.
func ShareMonitor(some, others []string) bool {
	asV1 := func(monitor string) string {
		if host, found := strings.CutSuffix(monitor, ":"+PortV2); found {
			return host + ":" + PortV1
		}
		return monitor
	}
	return slices.ContainsFunc(some, func(one string) bool {
		return slices.ContainsFunc(others, func(other string) bool { return asV1(one) == asV1(other) })
	})
}
