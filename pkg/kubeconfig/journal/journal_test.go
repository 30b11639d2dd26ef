package journal_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubestead/kubestead/pkg/host"
	"github.com/kubestead/kubestead/pkg/kubeconfig/journal"
)

// Users keep backups for years: this sample must open in every later release.
func TestFormat1Opens(t *testing.T) {
	store := journal.Store{Host: host.Local(), Dir: "testdata/v1"}
	records, err := store.Records(t.Context())
	require.NoError(t, err)
	require.Len(t, records, 1)
	assert.Equal(t, journal.Done, records[0].State)
	assert.Equal(t, []string{"kubelet"}, records[0].Restarts)

	originals, _, err := store.Originals(t.Context(), records[0])
	require.NoError(t, err)
	assert.Equal(t, []host.File{{
		Path: "/nonexistent/admin.conf", Target: "/nonexistent/real.conf", Mode: 0o640, GID: 10, Data: []byte("server: https://old.example:6443\n"),
	}}, originals)
}

func TestANewerFormatAndADamagedBackupAreRefused(t *testing.T) {
	store := journal.Store{Host: host.Local(), Dir: t.TempDir()}
	require.NoError(t, os.CopyFS(store.Dir, os.DirFS("testdata/v1")))
	records, err := store.Records(t.Context())
	require.NoError(t, err)
	require.NoError(t, os.Truncate(store.Path(records[0].Files[0].Backup), 5))
	_, _, err = store.Originals(t.Context(), records[0])
	require.ErrorContains(t, err, "missing or damaged")

	require.NoError(t, os.WriteFile(store.Path("0002-20990101T000000Z.json"), []byte(`{"version": 2, "files": {}}`), 0o600))
	_, err = store.Records(t.Context())
	require.ErrorContains(t, err, "from a newer release")
}
