package facts

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"gopkg.in/ini.v1"
	corev1 "k8s.io/api/core/v1"
)

// OS is an operating system, in the lower-cased names that Ansible gives it.
type OS struct {
	Distribution string `json:"distribution"`
	Version      string `json:"version,omitempty"`
	Release      string `json:"release,omitempty"`
	Family       string `json:"family"`
	Architecture string `json:"architecture,omitempty"`
}

// distribution ties together what os-release, a kubelet and Ansible call one system.
type distribution struct {
	// id is the ID in os-release, up to its first hyphen; image is how a Node's osImage starts.
	id, image    string
	name, family string
}

var distributions = []distribution{
	{"debian", "debian", "debian", "debian"},
	{"raspbian", "raspbian", "debian", "debian"},
	{"ubuntu", "ubuntu", "ubuntu", "debian"},
	{"rhel", "red hat", "redhat", "redhat"},
	{"centos", "centos", "centos", "redhat"},
	{"rocky", "rocky", "rocky", "redhat"},
	{"almalinux", "almalinux", "almalinux", "redhat"},
	{"ol", "oracle", "oraclelinux", "redhat"},
	{"fedora", "fedora", "fedora", "redhat"},
	{"amzn", "amazon", "amazon", "redhat"},
	{"openeuler", "openeuler", "openeuler", "redhat"},
	{"kylin", "kylin", "kylin linux advanced server", "redhat"},
	{"opensuse", "opensuse", "opensuse", "suse"},
	{"sles", "suse", "sles", "suse"},
	{"flatcar", "flatcar", "flatcar", "flatcar"},
}

func knownID(id string) (distribution, bool) {
	id, _, _ = strings.Cut(id, "-")
	for _, known := range distributions {
		if known.id == id {
			return known, true
		}
	}
	return distribution{}, false
}

// ParseOSRelease reads the text of /etc/os-release.
func ParseOSRelease(text string) (*OS, error) {
	file, err := ini.LoadSources(ini.LoadOptions{
		KeyValueDelimiters: "=", SkipUnrecognizableLines: true, SpaceBeforeInlineComment: true, IgnoreContinuation: true,
	}, []byte(strings.ReplaceAll(text, "\r", "\n")))
	if err != nil {
		// The library's message quotes the line, which in the wrong file could be a secret.
		return nil, errors.New("it is not an os-release file, whose lines are NAME=value")
	}
	value := func(key string) string {
		return strings.ToLower(strings.Trim(file.Section("").Key(key).Value(), `"' `))
	}
	id := value("ID")
	if id == "" {
		return nil, errors.New("it has no ID line, so it is not an os-release file")
	}
	system := &OS{Distribution: id, Family: id, Version: value("VERSION_ID"), Release: value("VERSION_CODENAME")}
	if known, ok := knownID(id); ok {
		system.Distribution, system.Family = known.name, known.family
		return system, nil
	}
	for like := range strings.FieldsSeq(value("ID_LIKE")) {
		if known, ok := knownID(like); ok {
			system.Family = known.family
			break
		}
	}
	return system, nil
}

var versionInImage = regexp.MustCompile(`\b\d+(\.\d+)?`)

// osOfNode reads the PRETTY_NAME that a kubelet reports, such as "Rocky Linux 9.4 (Blue Onyx)".
func osOfNode(info corev1.NodeSystemInfo) *OS {
	image := strings.ToLower(strings.TrimSpace(info.OSImage))
	if image == "" {
		return nil
	}
	name, _, _ := strings.Cut(image, " ")
	system := &OS{
		Distribution: name, Family: name, Version: versionInImage.FindString(image),
		Architecture: cmp.Or(map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[info.Architecture], info.Architecture),
	}
	for _, known := range distributions {
		if strings.HasPrefix(image, known.image) {
			system.Distribution, system.Family = known.name, known.family
		}
	}
	return system
}
