package document

import "regexp"

// serverLine requires the end of the value, since a file that was cut short may end in half a URL.
var serverLine = regexp.MustCompile(`(?m)^[^#\n]*?\bserver"?:[ \t]*["']?(https://[^\s"',]+)["'\s]`)

// SalvageServer returns the server of a file that cannot be parsed, if it shows exactly one.
func SalvageServer(data []byte) string {
	if found := serverLine.FindAllSubmatch(data, 2); len(found) == 1 {
		return string(found[0][1])
	}
	return ""
}
