package roll

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
)

func TestAVersion1JournalOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/journal-v1.json")
	require.NoError(t, err)
	parsed, err := parseRecord(string(text))
	require.NoError(t, err)
	assert.Equal(t, record{
		Version: 1, Started: time.Date(2027, 1, 3, 1, 0, 0, 0, time.UTC), Settings: "5d41402abc4b",
		Pods: map[string]types.UID{"node-1": "1b4e28ba-2fa1-41d2-883f-0016d3cca427"}, Failed: []types.UID{"6fa459ea-ee8a-4ca4-894e-db77e160355e"},
	}, parsed)
}

// A later release finds a journal only if it derives the same name from the same selection.
func TestJournalNamesAreStable(t *testing.T) {
	assert.Equal(t, "bfe2ad0c42e6", digest([]string(nil), false))
	assert.Equal(t, "85db95d98df6", digest([]string{"node-1"}, true))
}

func TestOtherJournalsAreRefused(t *testing.T) {
	_, err := parseRecord(`{"version":2,"pods":[]}`)
	assert.ErrorContains(t, err, "newer")
	_, err = parseRecord(`{"version":1,`)
	assert.ErrorContains(t, err, "damaged")
}
