//go:build unix

package flow_test

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/internal/journal"
)

// Commit 4ec167b wrote testdata/journal-4ec167b.db.gz, by running sortAndSplit on "b\na\n" in this folder.
const fixtureFolder = "/tmp/format1"

func sortAndSplit(t *testing.T, words string) {
	write(t, "words", words)
	write(t, "large", "")
	require.NoError(t, os.Truncate("large", 64<<20))
	require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
		sorted := flow.Temp("sorted")
		flow.Start(ctx, flow.App{Command: sh("sort", "sort"), Stdin: flow.Input("words"), Stdout: sorted})
		flow.Start(ctx, flow.App{Command: sh("split", "for k in $(cat); do echo $k >to/$k; done"), Stdin: sorted,
			In: flow.Files{"large": flow.Input("large")}, OutSets: flow.FileSets{"to": flow.Pattern("out/*.txt")}})
		return nil
	}))
}

// restoreFixture recreates the folder of that run, without its intermediate file. The journal has no implicit
// inputs and no "output/" keys.
func restoreFixture(t *testing.T) {
	packed, err := gzip.NewReader(strings.NewReader(read(t, "testdata/journal-4ec167b.db.gz")))
	require.NoError(t, err)
	db, err := io.ReadAll(packed)
	require.NoError(t, err)
	inFreshFolder(t)
	write(t, ".tarai/journal.db", string(db))
	write(t, "out/a.txt", "a\n")
	write(t, "out/b.txt", "b\n")

	top, err := filepath.EvalSymlinks(os.Getenv("TOP"))
	require.NoError(t, err)
	j, err := journal.Open(".tarai", false)
	require.NoError(t, err)
	records, err := journal.Scan[json.RawMessage](j, "")
	require.NoError(t, err)
	moved := map[string]any{}
	for key, value := range records {
		moved[key] = nil
		moved[strings.ReplaceAll(key, fixtureFolder, top)] = json.RawMessage(strings.ReplaceAll(string(value), fixtureFolder, top))
	}
	require.NoError(t, j.Put(moved))
	require.NoError(t, j.Close())
}

func TestAJournalWithoutImplicitInputsResumes(t *testing.T) {
	restoreFixture(t)
	for range 2 {
		sortAndSplit(t, "b\na\n")
		assert.Empty(t, ran(t))
	}
	assert.Equal(t, "a.txt b.txt", listing(t, "out"))

	h, err := flow.OpenHistory(".tarai")
	require.NoError(t, err)
	defer func() { assert.NoError(t, h.Close()) }()
	file, err := h.File("out/a.txt")
	require.NoError(t, err)
	split, err := h.Success(file.Maker)
	require.NoError(t, err)
	sort, err := h.Success(split.Inputs[0].Maker)
	require.NoError(t, err)
	assert.Equal(t, []any{"intact", sh("sort", "sort"), "intact", "sh"}, []any{file.State(), sort.Command, sort.Inputs[0].State(), sort.Implicit[0].Name})
}

func TestStaleMembersWithoutOutputRecordsAreRemoved(t *testing.T) {
	restoreFixture(t)
	sortAndSplit(t, "c\na\n")
	assert.Equal(t, "a.txt c.txt", listing(t, "out"))
}

func TestAnotherProgramsFileWithoutAnOutputRecordIsKept(t *testing.T) {
	restoreFixture(t)
	require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
		flow.Start(ctx, flow.App{Command: []string{"touch", "to/c"}, OutSets: flow.FileSets{"to": flow.Pattern("out/*.txt")}})
		return nil
	}))
	assert.Equal(t, "a.txt b.txt c.txt", listing(t, "out"))
}
