package ceph

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// No Ceph has ever issued these keys.
const (
	goodKey  = "AQCATStrBwAAABAAbWFkZS11cC10ZXN0LWtleQ=="
	longKey  = "AgCATStrBwAAACAAbWFkZS11cC10ZXN0LWtleW1hZGUtdXAtdGVzdC1rZXk="
	otherKey = "AQCBTStrBwAAABAAYW5vdGhlci10ZXN0LWtleQ=="

	goodKeyring = "[client.k8s]\n\tkey = " + goodKey + "\n\tcaps mon = \"allow r fsname=myfs\"\n\tcaps mgr = \"allow rw\"\n"
	jsonKeyring = "\n" + `[{"entity":"client.k8s","key":"` + goodKey + `","caps":{"mon":"allow r"}}]`
)

func twice(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestParseKey(t *testing.T) {
	for text, want := range map[string]KeyType{goodKey: AES, " " + goodKey + "\r\n": AES, `"` + goodKey + `"`: AES, longKey: AES256K} {
		key, err := ParseKey(text)
		require.NoError(t, err)
		assert.Equal(t, want, key.Type)
		assert.Contains(t, []string{goodKey, longKey}, key.Reveal())
	}
	for text, cause := range map[string]string{
		"":                                 "empty",
		"secret":                           "placeholder",
		"password":                         "not a Ceph key",
		twice(goodKey):                     "encoded twice",
		twice(goodKey + "\n"):              "encoded twice",
		twice(longKey):                     "encoded twice",
		goodKey[:20] + "\n" + goodKey[20:]: "line break",
		goodKey + "%":                      "not base64",
		goodKey[:38] + "AAAAAA":            "damaged",
	} {
		_, err := ParseKey(text)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), goodKey[:16])
	}
}

func TestAKeyCutAnywhereIsCalledCut(t *testing.T) {
	for _, key := range []string{goodKey, longKey} {
		for length := 4; length < len(key); length++ {
			_, err := ParseKey(key[:length])
			assert.ErrorContains(t, err, "cut short", length)
		}
	}
}

func TestKeysNeverPrint(t *testing.T) {
	user, err := NewUser("k8s", goodKey)
	require.NoError(t, err)
	encoded, err := json.Marshal(user)
	require.NoError(t, err)
	hidden := struct{ user User }{user}
	assert.NotContains(t, fmt.Sprintf("%v %+v %#v %+v %s", user, user, user, hidden, encoded), goodKey)

	for _, key := range []string{goodKey, longKey, goodKey[:30], twice(goodKey), twice(longKey)} {
		assert.Equal(t, "auth: failed to decode key '(hidden)'", Redact("auth: failed to decode key '"+key+"'"))
	}
	_, err = ReadKey(goodKey, "k8s")
	require.ErrorContains(t, err, "a key where a file's name belongs")
}

func TestKeyringAsPeoplePasteIt(t *testing.T) {
	for name, text := range map[string]string{
		"plain":            goodKeyring,
		"CRLF and BOM":     "\ufeff" + strings.ReplaceAll(goodKeyring, "\n", "\r\n"),
		"stderr first":     "exported keyring for client.k8s\n" + goodKeyring,
		"stderr last":      goodKeyring + "exported keyring for client.k8s",
		"prompt":           "$ ceph auth get client.k8s\n" + goodKeyring + "$ ",
		"comments":         "# for the cluster\n[client.k8s] ; ours\nkey=" + goodKey + " # rotated in May",
		"no-break spaces":  "[client.k8s]\n\u00a0\u00a0key\u00a0=\u00a0" + goodKey + "\u00a0",
		"pasted twice":     goodKeyring + goodKeyring,
		"beside a monitor": "[mon.]\nkey = " + otherKey + "\n" + goodKeyring,
		"JSON":             jsonKeyring,
		"JSON and stderr":  "exported keyring for client.k8s" + jsonKeyring + "exported keyring for client.k8s\n",
	} {
		path := saved(t, text)
		keyring, err := ReadKeyring(path)
		require.NoError(t, err, name)
		for _, asked := range []string{"", "k8s", "client.k8s"} {
			user, err := keyring.User(asked)
			require.NoError(t, err, name)
			assert.Equal(t, "k8s "+goodKey, user.ID+" "+user.Key.Reveal(), name)
		}
		user, err := ReadKey(path, "client.k8s")
		require.NoError(t, err, name)
		assert.Equal(t, goodKey, user.Key.Reveal(), name)
	}
}

func TestKeyringRefusals(t *testing.T) {
	two := goodKeyring + "[client.k8s.team]\nkey = " + otherKey
	for _, c := range []struct{ text, user, cause string }{
		{goodKey, "", "--key-file"},
		{two, "", "several users (k8s, k8s.team)"},
		{two, "admin", `no user "admin"`},
		{goodKeyring + "[client.k8s.team]", "k8s.team", "the key is empty"},
		{goodKeyring + "[client.k8s]\nkey = " + otherKey, "", "two different keys"},
		{"[client.k8s]\nkey = \"" + goodKey, "", "not closed"},
		{"[client.a,secret=b]\nkey = " + goodKey, "", "not the name of a Ceph user"},
		{jsonKeyring[:70], "", "cut short"},
	} {
		keyring, err := ParseKeyring(c.text)
		if err == nil {
			_, err = keyring.User(c.user)
		}
		require.ErrorContains(t, err, c.cause)
		assert.NotContains(t, err.Error(), goodKey[:16])
	}
}

func TestCommandQuotesForTheShell(t *testing.T) {
	assert.Equal(t, `ceph auth caps client.k8s 'allow r' 'a'\''; b'`, Command("auth", "caps", "client.k8s", "allow r", "a'; b"))
}

func FuzzParseKeyring(f *testing.F) {
	for _, seed := range []string{goodKeyring, jsonKeyring, goodKey, "[client.a]\nkey=" + twice(goodKey), "[client.a]\nkey=" + longKey} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var user User
		keyring, err := ParseKeyring(text)
		if err == nil {
			user, err = keyring.User("")
		}
		if err != nil {
			return
		}
		decoded, err := base64.StdEncoding.DecodeString(user.Key.Reveal())
		require.NoError(t, err)
		require.GreaterOrEqual(t, len(decoded), keyHeaderSize+shortestSecret)
		again, err := ParseKeyring("[client." + user.ID + "]\nkey = " + user.Key.Reveal())
		require.NoError(t, err)
		same, err := again.User("")
		require.NoError(t, err)
		require.Equal(t, user, same)
	})
}
