package flow

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
)

// writeChain writes the records of a run of n apps, each of which reads the one before. Only the first half are
// in the list of the run.
func writeChain(b *testing.B, dir string, n int) {
	j, err := journal.Open(dir, false)
	require.NoError(b, err)
	var used usage
	changes, in := map[string]any{}, Mention{}
	for i := range n {
		key := executor.Key(fmt.Sprint(i))
		out := Mention{Name: "out", Path: filepath.Join(dir, filesFolder, intermediateName(key, "out")), Digest: key + key, Maker: key}
		changes[successKey+key] = &Success{Command: []string{"tool", fmt.Sprint(i)}, Inputs: []Mention{in}, Outputs: []Mention{out}}
		if changes[makerKey+out.Path], in = key, out; i < n/2 {
			used.note(j, key, changes)
		}
	}
	require.NoError(b, putRecords(j, changes))
	require.NoError(b, used.end(j, true))
	require.NoError(b, j.Close())
}

// BenchmarkJournalOfManyApps opens a snapshot of a large journal, and cleans one that is half garbage.
func BenchmarkJournalOfManyApps(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("snapshot/", n), func(b *testing.B) {
			dir := b.TempDir()
			writeChain(b, dir, n)
			for b.Loop() {
				h, err := OpenHistory(dir)
				require.NoError(b, err)
				require.NoError(b, h.Close())
			}
		})
		b.Run(fmt.Sprint("clean/", n), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				dir := b.TempDir()
				writeChain(b, dir, n)
				b.StartTimer()
				garbage, err := Clean(dir)
				require.NoError(b, err)
				require.Equal(b, n/2, garbage.Records)
			}
		})
	}
}
