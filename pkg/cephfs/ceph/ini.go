package ceph

import (
	"errors"
	"strings"

	"gopkg.in/ini.v1"

	"github.com/kubestead/kubestead/pkg/userfile"
)

// FileLimit is the size of the largest ceph.conf, keyring or key file.
const FileLimit = userfile.MiB

// section is one section of a file in Ceph's INI dialect, with its setting names in the form mon_host.
type section struct {
	name     string
	settings map[string]string
}

// parseINI skips lines that are no setting, such as a pasted prompt or what ceph wrote to standard error.
func parseINI(text string) ([]section, error) {
	file, err := ini.LoadSources(ini.LoadOptions{
		KeyValueDelimiters: "=", SkipUnrecognizableLines: true, AllowNonUniqueSections: true, UnescapeValueDoubleQuotes: true,
	}, []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)))
	if err != nil {
		// The library's message quotes the line, which may hold a key.
		return nil, errors.New("a [section] or a quotation is not closed")
	}
	var sections []section
	for _, parsed := range file.Sections() {
		settings := map[string]string{}
		for _, setting := range parsed.Keys() {
			words := strings.Fields(strings.NewReplacer("_", " ", "-", " ").Replace(strings.ToLower(setting.Name())))
			settings[strings.Join(words, "_")] = strings.TrimSpace(setting.Value())
		}
		sections = append(sections, section{name: strings.TrimSpace(parsed.Name()), settings: settings})
	}
	return sections, nil
}
