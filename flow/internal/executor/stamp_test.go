package executor

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAStampChangesThoughSizeAndModificationTimeDoNot(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	writeBackdated := func(path, text string) {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
	}
	_, err := StampOf(path)
	require.ErrorIs(t, err, fs.ErrNotExist)
	writeBackdated(path, "a")
	for _, c := range []struct {
		name   string
		change func()
		same   bool
	}{
		{"read", func() { _, _ = os.ReadFile(path) }, true},
		{"overwritten", func() { writeBackdated(path, "b") }, false},
		{"replaced", func() { writeBackdated(path+".new", "c"); require.NoError(t, os.Rename(path+".new", path)) }, false},
	} {
		before, err := StampOf(path)
		require.NoError(t, err)
		require.NoError(t, before.Settle(t.Context()))
		c.change()
		after, err := StampOf(path)
		require.NoError(t, err)
		assert.Equal(t, c.same, before == after, c.name)
	}
}

func TestAStampSettlesAfterOneTickOfItsFileSystem(t *testing.T) {
	now := time.Unix(1e9, 5e8)
	for age, want := range map[time.Duration]time.Duration{
		time.Millisecond:              fineTick - time.Millisecond,
		time.Second:                   0,
		500 * time.Millisecond:        coarseTick - 500*time.Millisecond, // a whole second
		2*time.Second + time.Second/2: 0,
		-time.Hour:                    fineTick,
	} {
		assert.Equal(t, want, max(Stamp{Changed: now.Add(-age).UnixNano()}.timeToSettle(now), 0), age)
	}
}

func TestAKnownFileIsUnchangedExactlyWhileItHasItsContent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for _, size := range []int64{1, 16 << 20} {
		writeBackdated := func(text string) {
			require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
			require.NoError(t, os.Truncate(path, size))
			require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
		}
		writeBackdated("a")
		read, err := NewKnownFile(path, Digest)
		require.NoError(t, err)
		written := WrittenFile(t.Context(), path, read.Digest)
		for _, text := range []string{"b", "a", "c"} {
			writeBackdated(text)
			assert.Equal(t, []bool{text == "a", text == "a"}, []bool{read.Unchanged(), written.Unchanged()}, "%s, of size %d", text, size)
		}
	}
}
