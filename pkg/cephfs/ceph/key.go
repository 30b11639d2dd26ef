// Package ceph reads what a Ceph admin already has: ceph.conf, monitor lists, keyrings and keys.
package ceph

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A key is the base64 of a header (type, creation time, length of the secret) and the secret.
const (
	keyHeaderSize   = 12
	keyLengthOffset = 10
	shortestSecret  = 16
)

// KeyType is the cipher of a key.
type KeyType uint16

// The key types that Ceph issues.
const (
	AES     KeyType = 1
	AES256K KeyType = 2
)

var base64Text = regexp.MustCompile(`^[A-Za-z0-9+/]+={0,2}$`)

// Key is a cephx key. Printing or encoding it never shows the secret; only Reveal does.
type Key struct {
	// A pointer, because fmt prints the unexported fields of an enclosing struct without asking them.
	text *string
	Type KeyType
}

// Reveal returns the key as Ceph prints it.
func (k Key) Reveal() string {
	if k.text == nil {
		return ""
	}
	return *k.text
}

func (Key) String() string { return "(hidden)" }

// ParseKey checks a key's structure. Its errors name the cause and never quote the key.
func ParseKey(text string) (Key, error) {
	text = strings.Trim(strings.TrimSpace(text), `"'`)
	kind, err := keyType(text)
	if err == nil {
		return Key{text: &text, Type: kind}, nil
	}
	if inner, notBase64 := base64.StdEncoding.DecodeString(text); notBase64 == nil {
		if _, notKey := keyType(strings.TrimSpace(string(inner))); notKey == nil {
			return Key{}, errors.New("the key is base64-encoded twice: give it exactly as `ceph auth get-key` prints it, or pass it through `base64 -d` once")
		}
	}
	return Key{}, fmt.Errorf("%w; copy it again from `ceph auth get-key client.NAME`", err)
}

func keyType(text string) (KeyType, error) {
	switch {
	case text == "":
		return 0, errors.New("the key is empty")
	case text == "secret":
		return 0, errors.New("the key is kubespray's placeholder, not a Ceph key")
	case len(strings.Fields(text)) > 1:
		return 0, errors.New("the key has a space or a line break in it")
	case !base64Text.MatchString(text):
		return 0, errors.New("the key has characters that are not base64")
	}
	// Whole groups of four decode even when the end is missing, and the header then tells how much is.
	decoded, _ := base64.StdEncoding.DecodeString(text[:len(text)/4*4])
	if len(decoded) < 2 || decoded[1] != 0 {
		return 0, errors.New("the text is not a Ceph key, which starts with AQ or Ag")
	}
	if len(decoded) < keyHeaderSize {
		return 0, fmt.Errorf("the key is cut short: it has %d characters of at least 40", len(text))
	}
	secretSize := int(binary.LittleEndian.Uint16(decoded[keyLengthOffset:]))
	want := base64.StdEncoding.EncodedLen(keyHeaderSize + secretSize)
	switch {
	case secretSize < shortestSecret:
		return 0, errors.New("the text is not a Ceph key: it holds no secret")
	case len(text) < want:
		return 0, fmt.Errorf("the key is cut short: it has %d characters of %d, counting any = at its end", len(text), want)
	case len(text) > want || len(decoded) != keyHeaderSize+secretSize:
		return 0, fmt.Errorf("the key is damaged: it should be %d characters of padded base64", want)
	}
	return KeyType(binary.LittleEndian.Uint16(decoded)), nil
}
