package publish

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/internal/executor"
)

func TestAStampSparesTheReadingOfASmallFileOnlyUntilTheMachineRestarts(t *testing.T) {
	target := &Target{Path: filepath.Join(t.TempDir(), "file"), Sources: []Source{{Name: ".", Text: "right"}}}
	require.NoError(t, Prepare(target))
	records, _, err := Place(t.Context(), []*Target{target})
	require.NoError(t, err)

	// This is what a crash could leave: other content under the recorded stamp.
	record := &records[0]
	require.NoError(t, os.WriteFile(target.Path, []byte("wrong"), 0o600))
	record.Entries[0].Stamp, err = executor.StampOf(target.Path)
	require.NoError(t, err)
	intact, _ := record.Verify(target.Path)
	assert.True(t, intact)

	record.Boot = "an earlier one"
	intact, _ = record.Verify(target.Path)
	assert.False(t, intact)
}
