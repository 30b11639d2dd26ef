package ceph

import (
	"fmt"
	"regexp"
)

// keyLike matches a key, a cut one and a twice-encoded one, all of which Ceph's own errors quote.
var keyLike = regexp.MustCompile(`\b(A[Qg][A-D]|QVF|QWd)[A-Za-z0-9+/]{17,}={0,2}`)

// Redact hides whatever looks like a key in text that Ceph, the driver or a user wrote.
func Redact(text string) string { return keyLike.ReplaceAllString(text, "(hidden)") }

// quotable quotes a word from a user's input, which may be a key that was pasted in the wrong place.
func quotable(word string) string { return fmt.Sprintf("%.80q", Redact(word)) }
