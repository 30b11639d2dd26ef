package ceph

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"gopkg.in/ini.v1"

	"github.com/kubestead/kubestead/pkg/userfile"
)

// Conf is what a client needs of a ceph.conf.
type Conf struct {
	// FSID is "" if the file names none.
	FSID     string
	Monitors []string
}

// ErrNoMonitors comes with the rest of a Conf that names no monitors, such as one that relies on DNS records.
var ErrNoMonitors = errors.New("it has no mon_host under [global]: use the output of `ceph config generate-minimal-conf`, or pass --monitors")

// ReadConf reads a ceph.conf.
func ReadConf(path string) (Conf, error) {
	text, err := userfile.ReadText(path, FileLimit)
	if err != nil {
		return Conf{}, err
	}
	conf, err := ParseConf(text)
	if err != nil {
		return conf, fmt.Errorf("%s: %w", path, err)
	}
	return conf, nil
}

// ParseConf parses a ceph.conf. As in Ceph, [client] wins over [global], and mon_host over the mon_addr of [mon.NAME] sections.
func ParseConf(text string) (Conf, error) {
	sections, err := parseINI(text)
	if err != nil {
		return Conf{}, err
	}
	var fsid, globalHosts, clientHosts, daemonHosts string
	for _, section := range sections {
		switch name := strings.ToLower(section.name); {
		case name == "global" || section.name == ini.DefaultSection:
			stated := strings.ToLower(section.settings["fsid"])
			if fsid != "" && stated != "" && stated != fsid {
				return Conf{}, errors.New("it names two different fsids: keep the lines of one Ceph cluster")
			}
			fsid, globalHosts = cmp.Or(stated, fsid), cmp.Or(section.settings["mon_host"], globalHosts)
		case name == "client":
			clientHosts = cmp.Or(section.settings["mon_host"], clientHosts)
		case strings.HasPrefix(name, "mon."):
			daemonHosts += " " + section.settings["mon_addr"]
		}
	}
	hosts := cmp.Or(clientHosts, globalHosts, strings.TrimSpace(daemonHosts))
	if hosts == "" {
		return Conf{FSID: fsid}, ErrNoMonitors
	}
	monitors, err := ParseMonitors(hosts)
	if err != nil {
		return Conf{}, fmt.Errorf("mon_host: %w", err)
	}
	return Conf{FSID: fsid, Monitors: monitors}, nil
}

var fsidForm = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// IsFSID reports whether a cluster ID has the form of an fsid, as opposed to a name that someone chose.
func IsFSID(id string) bool { return fsidForm.MatchString(id) }
