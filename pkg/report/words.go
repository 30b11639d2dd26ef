package report

import (
	"fmt"
	"strings"
)

// Count returns "1 node" or "3 nodes".
func Count(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "s"):
		return fmt.Sprintf("%d %ses", n, noun)
	default:
		return fmt.Sprintf("%d %ss", n, noun)
	}
}

// Some lists at most limit names and counts the rest, so that a message stays short on a large cluster.
func Some(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}

// Few is Some with the limit that suits a sentence.
func Few(names []string) string { return Some(names, 5) }

// Title names an object as "Kind namespace/name", or as "Kind name" if it has no namespace.
func Title(kind, namespace, name string) string {
	return kind + " " + strings.TrimPrefix(namespace+"/"+name, "/")
}
