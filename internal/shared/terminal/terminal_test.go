package terminal

import (
	"bytes"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestEscapeLeavesOnlyPrintableTextAndLineBreaks(t *testing.T) {
	assert.Equal(t, "é\t"+`\x1b[2J\r\x9b\u202e`+"\n", Escape("é\t\x1b[2J\r\x9b\u202e\n"))
}

func TestLineCountsColumns(t *testing.T) {
	for _, c := range []struct {
		text  string
		width int
		want  string
	}{
		{"abcd", 4, "abcd"}, {"abcde", 4, "abc…"}, {"たらい", 6, "たらい"}, {"たらい", 5, "たら…"}, {"たらい", 4, "た…"},
		{"e\u0301e\u0301", 2, "e\u0301e\u0301"}, {"a\nb\t\x1b", 20, `a\nb\t\x1b`}, {"ab", 1, "…"}, {"ab", 0, ""}, {"ab", -1, ""},
	} {
		assert.Equal(t, c.want, Line(c.text, c.width), "%q in %d columns", c.text, c.width)
	}
}

// onScreen returns what a terminal shows after it has received text.
func onScreen(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		parts := strings.Split(line, eraseLine)
		lines[i] = parts[len(parts)-1]
	}
	return strings.Join(lines, "\n")
}

func TestTheScreenShowsAllOutputAndThenTheStatus(t *testing.T) {
	const width = 8
	require.NoError(t, errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")))
	rapid.Check(t, func(t *rapid.T) {
		var sent, output strings.Builder
		c, status := NewScreen(&sent, func() int { return width }), ""
		midLine := func() bool { return output.Len() > 0 && !strings.HasSuffix(output.String(), "\n") }
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				text := rapid.StringOfN(rapid.SampledFrom([]rune("ab\n")), 0, 4, -1).Draw(t, "output")
				_, _ = io.WriteString(c, text)
				output.WriteString(text)
			},
			"print": func(*rapid.T) {
				if c.Printf("m\a"); midLine() {
					output.WriteString("\n")
				}
				output.WriteString(`m\a` + "\n")
			},
			"status": func(t *rapid.T) {
				text := rapid.StringOfN(rapid.SampledFrom([]rune("Sた\n\x1b")), 0, width, -1).Draw(t, "status")
				c.SetStatus(text)
				status = Line(text, width-1)
				require.Less(t, uniseg.StringWidth(status), width)
			},
			"": func(t *rapid.T) {
				want := output.String()
				if !midLine() {
					want += status
				}
				require.Equal(t, want, onScreen(sent.String()))
			},
		})
	})
}

func TestOnlyATerminalGetsAStatusLine(t *testing.T) {
	var out bytes.Buffer
	c := NewConsole(&out)
	c.SetStatus("status")
	c.Printf("message")
	assert.Equal(t, "message\n", out.String())
	assert.Same(t, c, NewConsole(c))
}

type uncomparable struct {
	io.Writer
	_ []int
}

func TestShareReplacesOnlyWritersThatWouldCollide(t *testing.T) {
	var own, other bytes.Buffer
	c := NewConsole(&own)
	assert.Same(t, c, c.Share(&own))
	assert.Same(t, &other, c.Share(&other))
	assert.Nil(t, c.Share(nil))
	assert.Equal(t, uncomparable{}, NewConsole(uncomparable{}).Share(uncomparable{}))

	open := func(path string) *os.File {
		f, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o666)
		require.NoError(t, err)
		t.Cleanup(func() { _ = f.Close() })
		return f
	}
	path := filepath.Join(t.TempDir(), "screen")
	stderr, stdout, elsewhere := open(path), open(path), open(path+"2")
	assert.Same(t, elsewhere, NewConsole(stderr).Share(elsewhere))
	c = NewScreen(stderr, func() int { return 80 })
	assert.Same(t, c, c.Share(stdout))
	assert.Same(t, elsewhere, c.Share(elsewhere))
}

func TestAMessageDoesNotContinueALineInASharedFile(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "both"))
	require.NoError(t, err)
	c := NewConsole(file)
	shared := c.Share(file)
	for _, output := range []string{"unfinished", "finished\n"} {
		_, err = io.WriteString(shared, output)
		require.NoError(t, err)
		c.Printf("message")
	}
	require.NoError(t, file.Close())
	text, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	assert.Equal(t, "unfinished\nmessage\nfinished\nmessage\n", string(text))

	_, err = io.WriteString(shared, "lost")
	assert.ErrorIs(t, err, os.ErrClosed)
}
