package document

import (
	"slices"
	"strings"
)

// The keys that kubectl knows at the top level and in an exec block.
var (
	TopKeys  = []string{"apiVersion", "kind", "preferences", "clusters", "users", "contexts", "current-context", "extensions"}
	ExecKeys = []string{"apiVersion", "command", "args", "env", "installHint", "provideClusterInfo", "interactiveMode"}
)

var bodyKeys = map[Kind][]string{
	Cluster: {
		"server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority", "certificate-authority-data",
		"proxy-url", "disable-compression", "extensions",
	},
	User: {
		"client-certificate", "client-certificate-data", "client-key", "client-key-data", "token", "tokenFile",
		"as", "as-uid", "as-groups", "as-user-extra", "username", "password", "auth-provider", "exec", "extensions",
	},
	Context: {"cluster", "user", "namespace", "extensions"},
}

var allKeys = slices.Concat(TopKeys, ExecKeys, bodyKeys[Cluster], bodyKeys[User], bodyKeys[Context], []string{"name", "context"})

// ItemKeys are the keys of an entry itself.
func (k Kind) ItemKeys() []string { return []string{"name", string(k)} }

// BodyKeys are the keys that kubectl knows in an entry's body.
func (k Kind) BodyKeys() []string { return bodyKeys[k] }

// ProperKey returns the one of the known keys that differs from key at most in letter case, or "".
func ProperKey(key string, known []string) string {
	if i := slices.IndexFunc(known, func(proper string) bool { return strings.EqualFold(key, proper) }); i >= 0 {
		return known[i]
	}
	return ""
}

func isKnownKey(key string) bool { return slices.Contains(allKeys, key) }
