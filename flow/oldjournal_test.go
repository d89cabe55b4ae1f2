//go:build unix

package flow_test

import (
	"compress/gzip"
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
)

// The journals in testdata are in format 1, and were written in the folder /tmp/format1. So each test finds a
// project that was moved before this version first saw it. Commit 4ec167b ran sortAndSplit on "b\na\n". Commit
// c59eebe ran runProject, and then ran it again with another table.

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

// restoreJournal changes to a fresh folder with the journal that a commit wrote, and the members of its pattern.
func restoreJournal(t *testing.T, commit, extension string) {
	packed, err := gzip.NewReader(strings.NewReader(read(t, "testdata/journal-"+commit+".db.gz")))
	require.NoError(t, err)
	db, err := io.ReadAll(packed)
	require.NoError(t, err)
	inFreshFolder(t)
	write(t, ".tarai/journal.db", string(db))
	write(t, "out/a"+extension, "a\n")
	write(t, "out/b"+extension, "b\n")
}

// restoreFixture recreates the folder of sortAndSplit, without its intermediate file. The journal has no implicit
// inputs and no "output/" keys.
func restoreFixture(t *testing.T) { restoreJournal(t, "4ec167b", ".txt") }

func TestAJournalInFormatOneOpensWhole(t *testing.T) {
	restoreJournal(t, "c59eebe", "")
	writeProject(t)
	write(t, "table", "another\n")
	write(t, "joined", "a\nb\nanother\nanother\n")
	write(t, "deep/count", "2\n")

	before := read(t, ".tarai/journal.db")
	assert.Len(t, ancestry(t, "joined"), 4)
	assert.Equal(t, before, read(t, ".tarai/journal.db"), "reading does not migrate it")

	assert.Zero(t, clean(t).Records)
	runProject(t)
	assert.Empty(t, ran(t))
	write(t, "words", "a\n")
	runProject(t)
	assert.Equal(t, "count join sort split", ran(t))
	assert.Equal(t, "a", listing(t, "out"))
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
