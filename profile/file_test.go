package profile_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarai/tarai/profile"
)

// fileSample is what testdata/version1.tarai holds. It uses every field, fate and kind of edge.
func fileSample() *profile.Profile {
	fork := func() []profile.Edge { return []profile.Edge{{From: 0, Kind: profile.ForkEdge}} }
	return &profile.Profile{
		Sites: []profile.Site{
			{Call: "profile.Record", Function: "main.main", File: "/src/main.go", Line: 10, Calls: 1},
			{Call: "plet.Or", Function: "example.com/café.search[...]", File: "/src/search.go", Line: 42, Calls: 7, Kept: 3, Discarded: 4},
		},
		Strands: []profile.Strand{
			{Cost: 100},
			{Cost: 200, Site: 1, After: fork(), Fate: profile.Kept},
			{Cost: 300, Site: 1, After: fork(), Fate: profile.Wasted, Until: 1, Guessed: true},
			{Cost: 900, Site: 1, After: fork(), Summary: &profile.Summary{Strands: 12, Span: 500, Serial: 50, Shares: []profile.Share{
				{Site: 0, Times: profile.Times{Work: 150, Span: 100}},
				{Site: 1, Times: profile.Times{Work: 750, Span: 400, Kept: 70, Wasted: 60, Waiting: 30}},
			}}},
			{Cost: 40, After: []profile.Edge{{From: 0, Kind: profile.NextEdge}}, Waits: true},
			{Cost: 10, After: []profile.Edge{{From: 4}, {From: 1, Kind: profile.JoinEdge}, {From: 3, Kind: profile.ReadEdge, Lead: 20}}},
		},
		Heap:    []profile.Allocation{{Bytes: 1 << 33, Site: 1, By: 1, Users: []int{3, 5}}, {Bytes: 64}},
		Shallow: 2,
	}
}

func fileBytes(t require.TestingT, p *profile.Profile) []byte {
	var file bytes.Buffer
	require.NoError(t, p.Write(&file))
	return file.Bytes()
}

// fileOf wraps lines as a version 1 file with a good checksum.
func fileOf(lines string) []byte {
	file := bytes.NewBufferString("tarai profile 1\n")
	zip, _ := gzip.NewWriterLevel(file, gzip.BestSpeed)
	_, _ = io.WriteString(zip, lines)
	_ = zip.Close()
	return file.Bytes()
}

func fileLines(t require.TestingT, file []byte) string {
	_, body, ok := bytes.Cut(file, []byte("\n"))
	require.True(t, ok)
	zip, err := gzip.NewReader(bytes.NewReader(body))
	require.NoError(t, err)
	lines, err := io.ReadAll(zip)
	require.NoError(t, err)
	return string(lines)
}

// Never regenerate this file: it stands for the files that users have saved.
func TestFileOfVersion1IsReadInFull(t *testing.T) {
	p, err := profile.ReadFile("testdata/version1.tarai")
	require.NoError(t, err)
	assert.Empty(t, cmp.Diff(fileSample(), p))
}

// The release that wrote version 1 recorded this file, and gave these figures for it.
func TestARecordingOfVersion1IsReadInFull(t *testing.T) {
	file, err := os.ReadFile("testdata/recorded-version1.tarai")
	require.NoError(t, err)
	p, err := profile.Read(bytes.NewReader(file))
	require.NoError(t, err)
	assert.Equal(t, fileLines(t, file), fileLines(t, fileBytes(t, p)))
	assert.Equal(t, profile.Times{Work: 9830292, Span: 8782739, Kept: 9550803, Wasted: 781556, Waiting: 2138589}, p.Totals().Times)
	assert.EqualValues(t, 7120, simulate(t, p, profile.DepthFirst, 1).Peak)
	assert.Greater(t, simulate(t, p, profile.Default, 8).Speedup, 1.2)
}

// Never regenerate this file either.
func TestFileOfVersion2IsReadInFull(t *testing.T) {
	want := fileSample()
	site := &want.Sites[1]
	site.Elided, site.Overrun, site.Sharing = 5, 6, profile.SharedResults
	want.Strands[1].Depth, want.Strands[2].Items = 1, 3
	p, err := profile.ReadFile("testdata/version2.tarai")
	require.NoError(t, err)
	assert.Empty(t, cmp.Diff(want, p))
	assert.True(t, bytes.HasPrefix(fileBytes(t, p), []byte("tarai profile 2\n")))
}

func TestFileRoundTrip(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		want := arbitraryProfile(t)
		got, err := profile.Read(iotest.OneByteReader(bytes.NewReader(fileBytes(t, want))))
		require.NoError(t, err)
		require.Empty(t, cmp.Diff(want, got))
	})
}

func TestFileOfAUniformProfileIsWithinTheExpansionLimit(t *testing.T) {
	t.Parallel()
	want := fileSample()
	want.Sites = slices.Repeat([]profile.Site{{File: strings.Repeat("x", 1<<19)}}, 6)
	got, err := profile.Read(iotest.OneByteReader(bytes.NewReader(fileBytes(t, want))))
	require.NoError(t, err)
	assert.True(t, cmp.Equal(want, got))
}

func TestFileRepairsNamesThatAreNotUTF8(t *testing.T) {
	p := fileSample()
	p.Sites[0].File = "a\xff\n.go"
	p, err := profile.Read(bytes.NewReader(fileBytes(t, p)))
	require.NoError(t, err)
	assert.Equal(t, "a\ufffd\n.go", p.Sites[0].File)
}

func TestFileMayHaveUnknownKeys(t *testing.T) {
	p, err := profile.Read(bytes.NewReader(fileOf(`{"sites":1,"strands":1,"later":[1]}` + "\n{}\n" + `{"c":5,"later":{}}` + "\n")))
	require.NoError(t, err)
	assert.Equal(t, []profile.Strand{{Cost: 5}}, p.Strands)
}

func TestFileRefusals(t *testing.T) {
	t.Parallel()
	good := fileBytes(t, fileSample())
	var pprof bytes.Buffer
	require.NoError(t, fileSample().WritePprof(&pprof))
	const one = `{"sites":1,"strands":1}` + "\n{}\n"
	for _, c := range []struct {
		file []byte
		is   error
		says string
	}{
		{nil, profile.ErrNotProfile, "it is empty"},
		{pprof.Bytes(), profile.ErrNotProfile, "go tool pprof"},
		{[]byte(`{"traceEvents":[]}`), profile.ErrNotProfile, "Perfetto"},
		{[]byte("<!DOCTYPE html>"), profile.ErrNotProfile, "browser"},
		{[]byte("\npackage main"), profile.ErrNotProfile, `begin with "tarai profile"`},
		{[]byte("tarai profile 12\nanything"), profile.ErrNewer, "version 12, and this release reads up to version 2"},
		{[]byte("tarai profile 0\n"), profile.ErrDamaged, `its version is "0"`},
		{[]byte("tarai profile \x1b\n"), profile.ErrDamaged, `its version is "\x1b"`},
		{bytes.ReplaceAll(good, []byte("\n"), []byte("\r\n")), profile.ErrDamaged, "line endings"},
		{[]byte("tarai profile 1\nthis is not compressed"), profile.ErrDamaged, "gzip"},
		{slices.Concat(good, []byte{0}), profile.ErrTrailing, "extra bytes"},
		{slices.Concat(good, good), profile.ErrTrailing, "extra bytes"},
		{fileOf(""), profile.ErrDamaged, "the header: its line is missing"},
		{fileOf(`{"strands":-1}`), profile.ErrDamaged, "negative count"},
		{fileOf(one), profile.ErrDamaged, "strand 0: its line is missing"},
		{fileOf(one + "{}\n{}\n"), profile.ErrDamaged, "more lines"},
		{fileOf(one + `{"c":` + strings.Repeat("9", 9999) + "}"), profile.ErrDamaged, "strand 0: json"},
		{fileOf(one + `{"a":[{}]}`), profile.ErrDamaged, "strand 0: edge 0"},
		{fileOf(`{"strands":4194305}`), profile.ErrTooLarge, "4194305 strands"},
		{fileOf(`{"sites":65537}`), profile.ErrTooLarge, "65537 sites"},
		{fileOf(`{"strands":1,"allocations":9223372036854775807}`), profile.ErrTooLarge, "more than 16777216"},
		{fileOf(`{"strands":1,"allocations":16777214}` + "\n" + `{"a":[{},{}]}`), profile.ErrTooLarge, "more than 16777216"},
		{fileOf(one + strings.Repeat(" ", 2<<20) + "{}\n"), profile.ErrTooLarge, "expands more than 32 times"},
		{fileOf(one + strings.Repeat(" ", 8<<20) + "{}\n"), profile.ErrTooLarge, "line of more than 8 MiB"},
	} {
		_, err := profile.Read(bytes.NewReader(c.file))
		require.ErrorIs(t, err, c.is, c.says)
		assert.ErrorContains(t, err, c.says)
		assert.Less(t, len(err.Error()), 250)
	}
}

func TestFileCutAnywhereIsTruncated(t *testing.T) {
	t.Parallel()
	file := fileBytes(t, fileSample())
	for n := 1; n < len(file); n++ {
		_, err := profile.Read(bytes.NewReader(file[:n]))
		require.ErrorIs(t, err, profile.ErrTruncated, "%d bytes", n)
	}
}

func TestFileWithAFlippedBitIsNeverMisread(t *testing.T) {
	t.Parallel()
	file := fileBytes(t, fileSample())
	for i := range file {
		spoilt := slices.Clone(file)
		spoilt[i] ^= 1 << (i % 8)
		p, err := profile.Read(bytes.NewReader(spoilt))
		switch {
		case err == nil: // gzip's header has bytes that mean nothing
			require.Empty(t, cmp.Diff(fileSample(), p), "byte %d", i)
		case i >= len("tarai profile 1\n") && !errors.Is(err, profile.ErrTruncated):
			require.ErrorIs(t, err, profile.ErrDamaged, "byte %d", i)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, assert.AnError }

func TestFileErrorsOfTheDevicePassThrough(t *testing.T) {
	require.ErrorIs(t, fileSample().Write(fullDisk{}), assert.AnError)
	file := fileBytes(t, fileSample())
	for _, n := range []int{0, 20, 100, len(file)} {
		_, err := profile.Read(io.MultiReader(bytes.NewReader(file[:n]), iotest.ErrReader(assert.AnError)))
		assert.Equal(t, assert.AnError, err, "after %d bytes", n)
	}
}

func TestFileIsReplacedAtomically(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "a.tarai")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	_, err := profile.ReadFile(path)
	require.ErrorIs(t, err, profile.ErrNotProfile)
	require.ErrorContains(t, err, path)
	require.NoError(t, fileSample().WriteFile(path))

	huge := fileSample()
	huge.Sites[1].File = strings.Repeat("x", 8<<20)
	require.ErrorIs(t, huge.WriteFile(path), profile.ErrTooLarge)
	require.Error(t, new(profile.Profile).WriteFile(path))
	require.ErrorIs(t, fileSample().WriteFile(filepath.Join(dir, "missing", "a.tarai")), fs.ErrNotExist)

	p, err := profile.ReadFile(path)
	require.NoError(t, err)
	assert.Empty(t, cmp.Diff(fileSample(), p))
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, left, 1)
}

// The input is tried as a file and as the lines inside one, since a mutation seldom gets past the checksum.
func FuzzRead(f *testing.F) {
	f.Add(fileBytes(f, fileSample()))
	f.Add([]byte(fileLines(f, fileBytes(f, fileSample()))))
	for seed := range 8 {
		f.Add([]byte(fileLines(f, fileBytes(f, rapid.Custom(arbitraryProfile).Example(seed)))))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range [][]byte{data, fileOf(string(data))} {
			if p, err := profile.Read(bytes.NewReader(file)); err == nil {
				requireSafe(t, p)
				require.NoError(t, p.WritePprof(io.Discard))
			}
		}
	})
}
