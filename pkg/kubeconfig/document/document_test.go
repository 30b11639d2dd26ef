package document_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/kubeconfig/document"
)

const oldServer = "https://old.example:6443"

func parse(t *testing.T, text string) *document.Document {
	t.Helper()
	doc, err := document.Parse([]byte(text))
	require.NoError(t, err, text)
	return doc
}

func cluster(doc *document.Document, name string) document.Entry {
	clusters := doc.Root.Entries(document.Cluster)
	return clusters[slices.IndexFunc(clusters, func(entry document.Entry) bool { return entry.Name == name })]
}

func TestAnEditChangesNothingButItsTarget(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		file := newSample(random, oldServer)
		server := pick(random, "https://a", "https://[2001:db8::1]:6443", oldServer+"0", "https://rancher.example/k8s/clusters/c-1")
		doc := parse(t, string(file.write(oldServer)))

		edited, err := doc.SetServer(cluster(doc, file.target), server)
		require.NoError(t, err, "seed %d:\n%s", seed, file.write(oldServer))
		require.Equal(t, string(file.write(server)), string(edited), "seed %d", seed)
		require.NotContains(t, document.Diff("file", nil, edited), secret, "seed %d", seed)
	}
}

func TestAServerThatAnchorsShareIsChangedAloneOrNotAtAll(t *testing.T) {
	const text = "clusters:\n- name: a\n  cluster: &base\n    server: &url https://old\n- name: b\n  cluster: {server: *url}\n- name: c\n  cluster:\n    <<: *base\n    proxy-url: x\n"
	doc := parse(t, text)
	_, err := doc.SetServer(cluster(doc, "a"), "https://new")
	require.ErrorIs(t, err, document.ErrUneditable)

	edited, err := doc.SetServer(cluster(doc, "b"), "https://new")
	require.NoError(t, err)
	assert.Equal(t, strings.Replace(text, "*url", `"https://new"`, 1), string(edited))
	edited, err = doc.SetServer(cluster(doc, "c"), "https://new")
	require.NoError(t, err)
	assert.Equal(t, strings.Replace(text, "proxy-url", "server: https://new\n    proxy-url", 1), string(edited))
}

func TestAValueStaysText(t *testing.T) {
	for _, value := range []string{"no", "1e3", "a: b", "a #b", "it's", `"`, "*a", "x\ny", "C:\\Users\\me", "-", "[a]", "a:", ""} {
		for _, text := range []string{"key: old\n", "key: 'old'\n", "key:\n", "other: 1\n", `{"key": "old"}`, "{other: 1}"} {
			doc := parse(t, text)
			edited, err := doc.Apply(doc.Set(doc.Root, "key", value))
			require.NoError(t, err)
			var got struct{ Key string }
			require.NoError(t, parse(t, string(edited)).Root.Decode(&got), string(edited))
			assert.Equal(t, value, got.Key, string(edited))
		}
	}
}

func TestRemoveTakesOutOneKey(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\r\nkey: x # why\r\nb: 2\r\n": "a: 1\r\nb: 2\r\n",
		"a: 1\nkey: 'x'":                   "a: 1\n",
		`{"key": "x", "b": 2}`:             `{"b": 2}`,
		"{\"a\": 1,\n \"key\": \"x\"\n}":   "{\"a\": 1\n}",
	} {
		doc := parse(t, text)
		edited, err := doc.Apply(doc.Remove(doc.Root, "key"))
		require.NoError(t, err)
		assert.Equal(t, want, string(edited))
	}
}

func TestADiffHidesWhatIsNotKnownToBePublic(t *testing.T) {
	for _, line := range []string{
		"token: %s", "Token:%s", "- --password=%s", "%s", "%s: x", "# name: %s", "token: a %s", "token: 'it''s, name: %s'", `"token": "a\" name: %s"`,
		"server: https://me:%s@host", "server: me:%s@host", "server: https://host/?token=%s", "client-key: LS0tLS1%s", `{"name":"a","token":"%s"}`, "token: \"a #%s\"",
	} {
		assert.NotContains(t, document.Diff("file", nil, fmt.Appendf(nil, line+"\n", secret)), secret)
	}
	assert.Contains(t, document.Diff("file", nil, []byte("- name: system:node:a@prod\n  server: https://[::1]:6443\n")), "+- name: system:node:a@prod\n+  server: https://[::1]:6443\n")
}

func TestAliasesCannotBlowUp(t *testing.T) {
	text := "a0: &a0 {x: y}\n"
	for i := 1; i < 40; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%[2]d, *a%[2]d, *a%[2]d]}\n", i, i-1)
	}
	doc := parse(t, text+"loop: &loop {<<: *loop}\n")
	assert.Empty(t, doc.Root.Map("a39").Text("missing")+doc.Root.Map("loop").Text("missing"))
	assert.False(t, doc.Root.Map("a39").Equal(doc.Root.Map("loop")))
}

func TestOnlyAWholeAndUniqueServerIsSalvaged(t *testing.T) {
	for text, want := range map[string]string{
		"[\n  server: https://a:1\n# server: https://b\n": "https://a:1",
		`{"server": "https://a:1", `:                      "https://a:1",
		"server: https://a:64":                            "",
		"server: https://a\nserver: https://b\n":          "",
	} {
		assert.Equal(t, want, document.SalvageServer([]byte(text)))
	}
}

func FuzzParse(f *testing.F) {
	for seed := range uint64(20) {
		file := newSample(rand.New(rand.NewPCG(seed, 1)), oldServer).write(oldServer)
		f.Add(file)
		f.Add(append(file, file...))
	}
	f.Add([]byte("clusters:\n- cluster:\n\tserver: a\n  name: b\nS0tCg==\n"))
	f.Add([]byte("clusters:\n- cluster:\n\u00a0 \u00a0 server:\u00a0a\n  name: b\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		doc, err := document.Parse(data)
		if err != nil {
			syntax := new(document.SyntaxError)
			require.True(t, errors.As(err, &syntax) && syntax.Line >= 1, "%v", err)
			require.NotContains(t, err.Error(), secret)
			return
		}
		if len(doc.Damage) == 0 {
			require.Equal(t, string(data), string(doc.Bytes()))
		}
		const server = "https://new.example"
		for i, entry := range doc.Root.Entries(document.Cluster) {
			_, _ = doc.Apply(doc.Remove(entry.Body, "server"), doc.RenameKey(entry.Item, "name", "other"))
			if edited, err := doc.Apply(doc.Set(entry.Body, "server", server)); err == nil {
				if _, err := doc.SetServer(entry, server); err == nil && entry.Body.Text("server") != server {
					require.Len(t, parse(t, string(edited)).Root.Entries(document.Cluster), len(doc.Root.Entries(document.Cluster)), "cluster %d", i)
				}
			}
		}
		if merged, err := doc.Consolidate(); err == nil {
			requireUsersKept(t, doc, parse(t, string(merged)))
		}
	})
}

func requireUsersKept(t *testing.T, before, after *document.Document) {
	var kept []document.Entry
	for _, part := range after.Parts {
		kept = append(kept, part.Entries(document.User)...)
	}
	for _, part := range before.Parts {
		for _, user := range part.Entries(document.User) {
			token := user.Body.Text("token")
			require.True(t, slices.ContainsFunc(kept, func(other document.Entry) bool { return other.Body.Text("token") == token }), "user %q is lost", user.Name)
		}
	}
}
