package journal

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"
)

func open(t testing.TB, dir string) *Journal {
	t.Helper()
	j, err := Open(dir, false)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, j.Close()) })
	return j
}

func TestRecordsOutliveTheRun(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	j := open(t, dir)
	require.NoError(t, j.Put(map[string]any{"a/1": 1, "a/2": 2, "b": 3}))
	require.NoError(t, j.Put(map[string]any{"a/2": nil}))
	require.Error(t, j.Put(map[string]any{"a/3": 3, "": 4}), "an empty key, which must undo the other")
	require.NoError(t, j.Close())

	j = open(t, dir)
	values, err := Scan[int](j, "a/")
	require.NoError(t, err)
	assert.Equal(t, map[string]int{"1": 1}, values)
	values, err = Scan[int](j, "b")
	require.NoError(t, err)
	assert.Equal(t, map[string]int{"": 3}, values)
	missing, err := Get[int](j, "a/2")
	require.NoError(t, err)
	assert.Nil(t, missing)
}

func TestEachOfManyWritersFindsItsRecordAtOnce(t *testing.T) {
	j := open(t, t.TempDir())
	var writers sync.WaitGroup
	for w := range 20 {
		writers.Go(func() {
			for i := range 20 {
				assert.NoError(t, j.Put(map[string]any{fmt.Sprint(w): i}))
				got, err := Get[int](j, fmt.Sprint(w))
				assert.NoError(t, err)
				assert.Equal(t, &i, got)
			}
		})
	}
	writers.Wait()
}

func TestASecondRunIsRefused(t *testing.T) {
	dir := t.TempDir()
	open(t, dir)
	_, err := Open(dir, false)
	assert.ErrorIs(t, err, ErrBusy)
}

func TestReadingMakesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "none")
	_, err := Open(dir, true)
	assert.ErrorIs(t, err, os.ErrNotExist)
	j, err := Peek(dir)
	require.NoError(t, err)
	require.NoError(t, j.Put(map[string]any{"a": 1}))
	assert.Empty(t, scan(t, j, ""))
	require.NoError(t, j.Close())
	assert.NoDirExists(t, dir)
}

func TestAnotherFormatOrGarbageIsRefused(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	require.NoError(t, j.db.bolt.Update(func(tx *bolt.Tx) error { return tx.Bucket(bucket).Put([]byte(formatKey), []byte("9")) }))
	require.NoError(t, j.Close())
	_, err := Open(dir, false)
	assert.ErrorContains(t, err, `format "9"`)

	require.NoError(t, os.WriteFile(filepath.Join(dir, fileName), bytes.Repeat([]byte("x"), 1<<16), 0o666))
	_, err = Open(dir, false)
	assert.ErrorContains(t, err, fileName+": it is damaged")
}

func TestATruncatedJournalIsReportedAsDamaged(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, open(t, dir).Close())
	require.NoError(t, os.Truncate(Path(dir), int64(2*os.Getpagesize())))
	_, err := Open(dir, true)
	require.ErrorContains(t, err, "it is damaged")
	assert.NotContains(t, err.Error(), "runtime error")
}

func TestNothingIsRecordedUnlessItsFoldersAreSynced(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("folders cannot be synced")
	}
	dir := t.TempDir()
	j := open(t, dir)
	require.NoError(t, j.Put(map[string]any{"a": 1}, dir, dir))
	require.ErrorIs(t, j.Put(map[string]any{"a": 2}, dir, filepath.Join(dir, "missing")), os.ErrNotExist)
	got, err := Get[int](j, "a")
	require.NoError(t, err)
	assert.Equal(t, new(1), got)
}

// BenchmarkPut writes records of a typical size under random keys, for callers that each wait for their write.
func BenchmarkPut(b *testing.B) {
	for _, callers := range []int{1, 12} {
		b.Run(fmt.Sprint("callers=", callers), func(b *testing.B) {
			j, value := open(b, b.TempDir()), strings.Repeat("x", 400)
			var all sync.WaitGroup
			for range callers {
				all.Go(func() {
					for range b.N/callers + 1 {
						assert.NoError(b, j.Put(map[string]any{rand.Text(): value}))
					}
				})
			}
			all.Wait()
			require.NoError(b, j.Close())
		})
	}
}

// BenchmarkLargeWrite stores many keys in one write, and deletes them in another.
func BenchmarkLargeWrite(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		stored, deleted := map[string]any{}, map[string]any{}
		for i := range n {
			stored[fmt.Sprint("file/", i)], deleted[fmt.Sprint("file/", i)] = i, nil
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			j := open(b, b.TempDir())
			for b.Loop() {
				require.NoError(b, j.Put(stored))
				require.NoError(b, j.Put(deleted))
			}
		})
	}
}
