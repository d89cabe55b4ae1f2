package executor

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func mustPrint(t require.TestingT, w io.Writer, text string) {
	_, err := io.WriteString(w, text)
	require.NoError(t, err)
}

// However attempts divide their output and take turns, each one's lines arrive whole and in order.
func TestLinesOfDifferentAttemptsNeverMix(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var out bytes.Buffer
		l := &Local{StateDir: dir, Stdout: &out}
		const letters = "abc" // each attempt prints its own
		printers, printed := map[string]*Printer{}, map[string]string{}
		for range rapid.IntRange(1, 12).Draw(t, "writes") {
			letter := string(rapid.RuneFrom([]rune(letters)).Draw(t, "attempt"))
			if printers[letter] == nil {
				printers[letter] = l.NewPrinter(t.Context())
			}
			text := rapid.SampledFrom([]string{"x", "x\n", "x\nx", "x\r", "x\nx\n", strings.Repeat("x", heldInMemory/2+1)}).Draw(t, "text")
			text = strings.ReplaceAll(text, "x", letter)
			mustPrint(t, printers[letter].Stdout, text)
			printed[letter] += text
			require.LessOrEqual(t, len(printers[letter].Stdout.held.rest), heldInMemory)
		}
		for _, letter := range letters {
			if p := printers[string(letter)]; p != nil {
				require.NoError(t, p.Flush())
			}
		}
		got := map[string]string{}
		for line := range strings.Lines(out.String()) {
			got[line[:1]] += line
		}
		for letter, want := range printed {
			require.True(t, got[letter] == want || len(printed) > 1 && got[letter] == want+"\n", "the output of %s", letter)
		}
	})
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestANewlineIsAddedOnlyBetweenTextsInOnePlace(t *testing.T) {
	attempt := func(l *Local, stdout, stderr string) {
		p := l.NewPrinter(t.Context())
		mustPrint(t, p.Stdout, stdout)
		mustPrint(t, p.Stderr, stderr)
		require.NoError(t, p.Flush())
	}
	var binary, stdout, stderr bytes.Buffer
	l := &Local{Stdout: &binary}
	attempt(l, "\x1f\x00\n\xff", "")
	attempt(l, "\x1f\x00", "")
	assert.Equal(t, "\x1f\x00\n\xff\x1f\x00", binary.String())

	l = &Local{Stdout: &stdout, Stderr: &stderr}
	attempt(l, "data", "")
	attempt(l, "", "note")
	assert.Equal(t, []string{"data", "note"}, []string{stdout.String(), stderr.String()})

	path := filepath.Join(t.TempDir(), "both")
	open := func() *os.File {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, f.Close()) })
		return f
	}
	l = &Local{Stdout: open(), Stderr: open()}
	attempt(l, "data", "")
	attempt(l, "", "note")
	assert.Equal(t, "data\nnote", readText(t, path))
}

func TestALongLineIsNotLostIfItCannotBeHeld(t *testing.T) {
	var out bytes.Buffer
	p := (&Local{StateDir: filepath.Join(t.TempDir(), "absent"), Stdout: &out}).NewPrinter(t.Context())
	var want []byte
	for i := range 10 {
		piece := slices.Repeat(fmt.Append(nil, i), heldInMemory/3)
		mustPrint(t, p.Stdout, string(piece))
		want = append(want, piece...)
	}
	require.NoError(t, p.Flush())
	assert.True(t, bytes.Equal(want, out.Bytes()))
}

func TestOnlyABrokenStandardOutputIsAnError(t *testing.T) {
	read, write := io.Pipe()
	require.NoError(t, read.Close())
	p := (&Local{Stdout: write, Stderr: write}).NewPrinter(t.Context())
	mustPrint(t, p.Stderr, "note\n")
	require.NoError(t, p.Flush())
	mustPrint(t, p.Stdout, "data")
	assert.ErrorIs(t, p.Flush(), io.ErrClosedPipe)
}

func TestAnEndingRunDoesNotWaitForAReaderThatHasStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		read, write := io.Pipe()
		ctx, cancel := context.WithCancel(t.Context())
		p := (&Local{Stdout: write}).NewPrinter(ctx)
		cancel()
		_, err := io.WriteString(p.Stdout, "data\n")
		assert.ErrorIs(t, err, errUnread)
		require.NoError(t, read.Close())
	})
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}
