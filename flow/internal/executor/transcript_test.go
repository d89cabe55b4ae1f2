package executor

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATranscriptKeepsItsStreamsHoweverItIsCut(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	for _, longest := range []int{1, 10, 5000, 100_000} {
		recorded := &transcript{dir: t.TempDir()}
		var want [2][]byte
		var wantMerged []byte
		for range 12 {
			stream, data := byte(random.IntN(2)), make([]byte, random.IntN(longest+1))
			_, _ = source.Read(data) // it cannot fail
			_, err := transcriptStream{recorded, stream}.Write(data)
			require.NoError(t, err)
			want[stream], wantMerged = append(want[stream], data...), append(wantMerged, data...)
		}

		// The log gets a prefix while the command runs, and the rest from the whole transcript.
		var stdout, stderr, log bytes.Buffer
		streamed := &transcriptDecoder{streams: [2]io.Writer{&log, &log}}
		_, err := io.Copy(streamed, io.NewSectionReader(recorded, 0, random.Int64N(recorded.size+1)))
		require.NoError(t, err)
		whole, err := recorded.end(t.Context(), 1<<30)
		require.NoError(t, err)
		rest := &transcriptDecoder{streams: streamed.streams, skip: streamed.offset}
		to := io.MultiWriter(rest, &transcriptDecoder{streams: [2]io.Writer{&stdout, &stderr}})
		for piece := range slices.Chunk(whole.Bytes, 1+random.IntN(longest)) {
			_, err := to.Write(piece)
			require.NoError(t, err)
		}
		assert.True(t, bytes.Equal(want[0], stdout.Bytes()) && bytes.Equal(want[1], stderr.Bytes()), longest)
		assert.True(t, bytes.Equal(wantMerged, log.Bytes()), longest)
		left, err := os.ReadDir(recorded.dir)
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}

func TestATranscriptThatCannotBeWrittenKeepsItsStartAndFails(t *testing.T) {
	recorded := &transcript{dir: t.TempDir() + "/missing"}
	stdout := transcriptStream{recorded, stdoutStream}
	_, err := stdout.Write([]byte("start"))
	require.NoError(t, err)
	_, err = stdout.Write(make([]byte, transcriptInMemory))
	require.ErrorIs(t, err, os.ErrNotExist)
	p, err := recorded.end(t.Context(), 100)
	require.ErrorIs(t, err, os.ErrNotExist)
	assert.Equal(t, "start", string(p.Bytes[frameHeader:]))
}
