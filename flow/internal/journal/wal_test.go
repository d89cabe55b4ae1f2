package journal

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// kill leaves the journal's files as the death of the process would.
func kill(t *testing.T, j *Journal) { require.NoError(t, j.release()) }

func scan(t *testing.T, j *Journal, prefix string) map[string]int {
	values, err := Scan[int](j, prefix)
	require.NoError(t, err)
	return values
}

// snapshotOf returns the records under "k/", as a reader finds them.
func snapshotOf(t *testing.T, dir string) map[string]int {
	j, err := Open(dir, true)
	require.NoError(t, err)
	defer func() { assert.NoError(t, j.Close()) }()
	return scan(t, j, "k/")
}

func TestAJournalIsAMapAcrossCheckpointsKillsAndCompactions(t *testing.T) {
	random, dir, want := rand.New(rand.NewPCG(1, 2)), t.TempDir(), map[string]int{}
	j, recovered := open(t, dir), 0
	for step := range 200 {
		j.wal.limit = 300
		values := map[string]any{}
		for range random.IntN(4) * random.IntN(8) {
			key := fmt.Sprint(random.IntN(30))
			if values["k/"+key], want[key] = step, step; random.IntN(3) == 0 {
				values["k/"+key] = nil
				delete(want, key)
			}
		}
		require.NoError(t, j.Put(values))
		switch random.IntN(16) {
		case 0, 1, 2:
			kill(t, j)
			require.Equal(t, want, snapshotOf(t, dir))
			j = open(t, dir)
			recovered += j.recent.Len()
		case 3:
			require.NoError(t, j.Close())
			j = open(t, dir)
		case 4:
			require.NoError(t, j.CompactAndClose())
			j = open(t, dir)
		case 5:
			require.Equal(t, want, snapshotOf(t, dir))
		}
		require.Equal(t, want, scan(t, j, "k/"))
		keys, err := Keys(j, "k/")
		require.NoError(t, err)
		require.ElementsMatch(t, slices.Collect(maps.Keys(want)), keys)
		value, err := Get[int](j, "k/7")
		require.NoError(t, err)
		if n, present := want["7"]; assert.Equal(t, present, value != nil) && present {
			require.Equal(t, n, *value)
		}
	}
	assert.Positive(t, recovered)
	require.NoError(t, j.Close())
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	assert.Equal(t, []string{Path(dir)}, files, "a closed journal is one file")
}

func TestPutLaterIsStoredByTheNextPutOrByClose(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	require.NoError(t, j.PutLater(map[string]any{"k/a": 1, "k/b": 1}))
	assert.Equal(t, map[string]int{"a": 1, "b": 1}, scan(t, j, "k/"))
	assert.Empty(t, snapshotOf(t, dir))
	require.NoError(t, j.Put(map[string]any{"k/b": 2}))
	require.NoError(t, j.PutLater(map[string]any{"k/lost": 1}))
	kill(t, j)
	require.NoError(t, open(t, dir).Close())

	j = open(t, dir)
	require.NoError(t, j.PutLater(map[string]any{"k/c": 3}))
	require.NoError(t, j.Close())
	assert.Equal(t, map[string]int{"a": 1, "b": 2, "c": 3}, snapshotOf(t, dir))
}

// killedAfterThreePuts returns the folder of such a journal, its log, and where each of the records ends.
func killedAfterThreePuts(t *testing.T) (dir string, log []byte, ends []int) {
	dir = t.TempDir()
	j := open(t, dir)
	for n := range 3 {
		require.NoError(t, j.Put(map[string]any{"k/a": n, "k/b": n}))
		ends = append(ends, j.wal.size)
	}
	kill(t, j)
	log, err := os.ReadFile(Path(dir) + walSuffix)
	require.NoError(t, err)
	return dir, log, ends
}

func TestATornRecordIsLostWholeAndAlone(t *testing.T) {
	dir, log, ends := killedAfterThreePuts(t)
	for cut := ends[1]; cut < ends[2]; cut++ {
		spoiled := slices.Clone(log[:ends[2]+headerSize])
		spoiled[cut] ^= 0x80
		for _, torn := range [][]byte{log[:cut], spoiled} {
			require.NoError(t, os.WriteFile(Path(dir)+walSuffix, torn, 0o666))
			require.Equal(t, map[string]int{"a": 1, "b": 1}, snapshotOf(t, dir))
		}
	}
	j := open(t, dir)
	require.NoError(t, j.Put(map[string]any{"k/c": 9}))
	kill(t, j)
	assert.Equal(t, map[string]int{"a": 1, "b": 1, "c": 9}, scan(t, open(t, dir), "k/"))
}

func TestDamageBeforeTheLastRecordIsAnError(t *testing.T) {
	dir, log, ends := killedAfterThreePuts(t)
	log[ends[1]-1]++
	require.NoError(t, os.WriteFile(Path(dir)+walSuffix, log, 0o666))
	_, err := Open(dir, false)
	assert.ErrorContains(t, err, "damaged")
}

func TestALogIsIgnoredByAnotherDatabase(t *testing.T) {
	dir, _, _ := killedAfterThreePuts(t)
	require.NoError(t, os.Remove(Path(dir)))
	assert.Empty(t, scan(t, open(t, dir), "k/"))
}

func TestAFailedWriteStoresNothingAndLaterOnesSucceed(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	require.NoError(t, j.Put(map[string]any{"k/a": 1}))
	require.Error(t, j.Put(map[string]any{"k/b": 1, strings.Repeat("k", 40_000): 1}))
	writable := j.wal.file
	readOnly, err := os.Open(j.wal.path)
	require.NoError(t, err)
	j.wal.file = readOnly
	require.Error(t, j.Put(map[string]any{"k/c": 1}))
	j.wal.file = writable
	require.NoError(t, readOnly.Close())
	require.NoError(t, j.Put(map[string]any{"k/d": 1}))
	kill(t, j)
	assert.Equal(t, map[string]int{"a": 1, "d": 1}, snapshotOf(t, dir))
}

func TestASnapshotHasWholePutsAndAllThatHadReturned(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	j.wal.limit = 8 << 10 // a checkpoint every dozen writes
	var written atomic.Int32
	var stop atomic.Bool
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop.Store(true)
	writer.Go(func() {
		for n := 1; n <= 400 && !stop.Load(); n++ {
			values := map[string]any{}
			for key := range 40 {
				values[fmt.Sprint("k/", key)] = n
			}
			assert.NoError(t, j.Put(values))
			written.Store(int32(n))
		}
	})
	for least := 0; least < 400 && !t.Failed(); {
		least = int(written.Load())
		if values := snapshotOf(t, dir); least > 0 {
			require.GreaterOrEqual(t, values["0"], least)
			require.Equal(t, slices.Repeat([]int{values["0"]}, 40), slices.Collect(maps.Values(values)))
		}
	}
}

func TestAReaderChangesNothingAndKeepsNoRunOut(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", t.TempDir())
	require.NoError(t, open(t, dir).Close())
	reader, err := Open(dir, true)
	require.NoError(t, err)
	require.NoError(t, reader.Put(map[string]any{"k/reader": 1}))
	require.NoError(t, open(t, dir).Put(map[string]any{"k/run": 1}))
	assert.Empty(t, scan(t, reader, "k/"))
	require.NoError(t, reader.Close())
	assert.Equal(t, map[string]int{"run": 1}, snapshotOf(t, dir))
	left, err := os.ReadDir(os.Getenv("TMPDIR"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestARunThatWaitsDuringACompactionWritesToTheNewFile(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	require.NoError(t, j.Put(map[string]any{"filler": strings.Repeat("x", 1<<20)}))
	require.NoError(t, j.Close())
	j = open(t, dir)
	require.NoError(t, j.Put(map[string]any{"filler": nil}))

	waiting := make(chan *Journal)
	go func() {
		next, err := Open(dir, false)
		for try := 0; err != nil && try < 20; try++ { // a loaded machine may take longer than Open waits
			next, err = Open(dir, false)
		}
		waiting <- next
	}()
	require.NoError(t, j.CompactAndClose())
	next := <-waiting
	require.NotNil(t, next)
	require.NoError(t, next.Put(map[string]any{"k/a": 1}))
	require.NoError(t, next.Close())
	assert.Equal(t, map[string]int{"a": 1}, snapshotOf(t, dir))
	info, err := os.Stat(Path(dir))
	require.NoError(t, err)
	assert.Less(t, info.Size(), int64(1<<18))
}
