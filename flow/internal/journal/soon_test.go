package journal

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPutSoonReachesTheDiskAfterItsDelayOrAtTheClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		onDisk := func() []string {
			snapshot, err := Open(dir, true)
			require.NoError(t, err)
			defer func() { assert.NoError(t, snapshot.Close()) }()
			keys, err := Keys(snapshot, "k/")
			require.NoError(t, err)
			return keys
		}
		j, err := Open(dir, false)
		require.NoError(t, err)
		require.NoError(t, j.PutSoon(map[string]any{"k/a": 1}))
		assert.Empty(t, onDisk())
		time.Sleep(2 * soonDelay)
		assert.Equal(t, []string{"a"}, onDisk())
		require.NoError(t, j.PutSoon(map[string]any{"k/b": 2}))
		require.NoError(t, j.Close())
		assert.Equal(t, []string{"a", "b"}, onDisk())
	})
}
