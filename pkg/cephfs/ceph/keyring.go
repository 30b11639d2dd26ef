package ceph

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubestead/kubestead/pkg/report"
	"github.com/kubestead/kubestead/pkg/userfile"
)

const clientPrefix = "client."

var (
	jsonStart = regexp.MustCompile(`\[\s*\{\s*"`)
	// validID is narrower than what Ceph allows: the driver joins the ID into mount options, unquoted.
	validID = regexp.MustCompile(`^[\w.@+:-]+$`)
)

// User is a Ceph client and its key. Its ID has no "client." prefix.
type User struct {
	ID  string
	Key Key
}

// NewUser checks a user's name, with or without the "client." prefix, and its key.
func NewUser(name, key string) (User, error) {
	id := UserID(name)
	if !validID.MatchString(id) {
		return User{}, fmt.Errorf("%s is not the name of a Ceph user", quotable(name))
	}
	parsed, err := ParseKey(key)
	if err != nil {
		return User{}, fmt.Errorf("client.%s: %w", id, err)
	}
	return User{ID: id, Key: parsed}, nil
}

// UserID returns a user's name as Ceph-CSI needs it.
func UserID(name string) string { return strings.TrimPrefix(strings.TrimSpace(name), clientPrefix) }

// Keyring holds the clients of a keyring. Keys are checked only when they are asked for.
type Keyring struct{ keys map[string]*string }

// ReadKeyring reads a keyring.
func ReadKeyring(path string) (Keyring, error) {
	text, err := readSecretFile(path)
	if err != nil {
		return Keyring{}, err
	}
	keyring, err := ParseKeyring(text)
	if err != nil {
		return Keyring{}, fmt.Errorf("%s: %w", path, err)
	}
	return keyring, nil
}

// ReadKey reads a file that holds one user's key, alone or in a keyring.
func ReadKey(path, name string) (User, error) {
	text, err := readSecretFile(path)
	if err != nil {
		return User{}, err
	}
	user, err := NewUser(name, text)
	if strings.Contains(text, "[") {
		var keyring Keyring
		if keyring, err = ParseKeyring(text); err == nil {
			user, err = keyring.User(name)
		}
	}
	if err != nil {
		return User{}, fmt.Errorf("%s: %w", path, err)
	}
	return user, nil
}

func readSecretFile(path string) (string, error) {
	if _, err := ParseKey(path); err == nil {
		return "", errors.New("that is a key where a file's name belongs: save it in a file, or pass - and write it to standard input")
	}
	return userfile.ReadText(path, FileLimit)
}

type entry struct{ Entity, Key string }

// ParseKeyring parses what `ceph auth get` prints, as text or as JSON.
func ParseKeyring(text string) (Keyring, error) {
	entries, err := keyringEntries(text)
	if err != nil {
		return Keyring{}, err
	}
	keyring := Keyring{keys: map[string]*string{}}
	for _, entry := range entries {
		id, isClient := strings.CutPrefix(entry.Entity, clientPrefix)
		if !isClient {
			continue
		}
		if earlier := keyring.keys[id]; earlier != nil && *earlier != entry.Key {
			return Keyring{}, fmt.Errorf("it has two different keys for %s: keep the current one", quotable(entry.Entity))
		}
		keyring.keys[id] = &entry.Key
	}
	if len(keyring.keys) == 0 {
		return Keyring{}, errors.New("it has no [client.NAME] section: use the output of `ceph auth get client.NAME`, or for a bare key pass --user and --key-file")
	}
	return keyring, nil
}

func keyringEntries(text string) (entries []entry, err error) {
	if start := jsonStart.FindStringIndex(text); start != nil {
		// A decoder stops at the end of the list, before any pasted line of standard error.
		if json.NewDecoder(strings.NewReader(text[start[0]:])).Decode(&entries) != nil {
			return nil, errors.New("its JSON is cut short, or is not that of `ceph auth get --format json`")
		}
		return entries, nil
	}
	sections, err := parseINI(text)
	for _, section := range sections {
		entries = append(entries, entry{Entity: section.name, Key: section.settings["key"]})
	}
	return entries, err
}

// User returns the named client, or for "" the only one.
func (k Keyring) User(name string) (User, error) {
	ids := slices.Sorted(maps.Keys(k.keys))
	id, held := UserID(name), Redact(report.Some(ids, 10))
	switch {
	case id == "" && len(ids) == 1:
		id = ids[0]
	case id == "":
		return User{}, fmt.Errorf("the keyring holds several users (%s): choose one with --user", held)
	case k.keys[id] == nil:
		return User{}, fmt.Errorf("the keyring has no user %s, only %s", quotable(id), held)
	}
	return NewUser(clientPrefix+id, *k.keys[id])
}

// Has reports whether the keyring holds a client.
func (k Keyring) Has(name string) bool { return k.keys[UserID(name)] != nil }
