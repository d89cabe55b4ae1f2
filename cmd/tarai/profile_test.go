package main

import (
	"os"
	"strings"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/profile"
)

// inFolderWith moves to an empty folder, and saves a profile there.
func inFolderWith(t *testing.T, name string) {
	t.Helper()
	t.Chdir(t.TempDir())
	p := profile.Profile{
		Sites:   []profile.Site{{Call: "par.Map", Function: "main.main", File: "main.go", Line: 5}},
		Strands: []profile.Strand{{Cost: time.Millisecond}, {Cost: time.Millisecond}},
		Heap:    []profile.Allocation{{Bytes: 100}},
	}
	require.NoError(t, p.WriteFile(name))
}

// tarai runs the command in this process, and returns its exit code and output.
func tarai(t *testing.T, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	code = run(t.Context(), args, &out, &errs)
	return code, out.String(), errs.String()
}

func contents(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestThePageGoesBesideTheProfileAndNeverOverIt(t *testing.T) {
	for input, page := range map[string]string{"a.b.tarai": "a.b.html", "bare": "bare.html", "odd.html": "odd.html.html"} {
		t.Run(input, func(t *testing.T) {
			inFolderWith(t, input)
			before := contents(t, input)
			code, stdout, stderr := tarai(t, "profile", input)
			require.Zero(t, code, stderr)
			assert.Empty(t, stderr)
			assert.Regexp(t, `(?s)Speed-up +2\.00 +predicted for an ordinary run on 64 workers.*A steal\s+costs 2µs`, stdout)
			assert.Contains(t, stdout, "Wrote the page to "+page+"\n")
			assert.Contains(t, contents(t, page), "<title>Tarai profile: "+input)
			assert.Equal(t, before, contents(t, input))
		})
	}
}

func TestProfileFlags(t *testing.T) {
	inFolderWith(t, "a.tarai")
	code, stdout, stderr := tarai(t, "profile", "a.tarai", "-p", "6", "--steal", "1ms", "-o", "page", "--pprof", "times")
	require.Zero(t, code, stderr)
	assert.Regexp(t, `(?s)\n +6 +2ms +1\.00.*100 B on 6 workers.*pprof profile to times`, stdout)
	assert.Contains(t, contents(t, "page"), "peak on 6 workers")
	assert.NoFileExists(t, "a.html")
	times, err := pprof.ParseData([]byte(contents(t, "times")))
	require.NoError(t, err)
	assert.Equal(t, []int64{2e6, 1e6, 0}, times.Sample[0].Value)
}

func TestProfileErrorsAreOneLine(t *testing.T) {
	inFolderWith(t, "a.tarai")
	good := contents(t, "a.tarai")
	require.NoError(t, os.WriteFile("cut", []byte(good[:len(good)-1]), 0o600))
	require.NoError(t, os.WriteFile("new", []byte("tarai profile 3\n"), 0o600))
	for _, c := range []struct {
		args string
		code int
		says string
	}{
		{"profile missing", exitFailure, "open missing"},
		{"profile cut", exitFailure, "read cut: the profile is truncated"},
		{"profile new", exitFailure, "version 3"},
		{"profile a.tarai -o missing/a.html", exitFailure, "write missing/a.html"},
		{"profile", exitUsage, "need one profile file"},
		{"profile a b", exitUsage, "not 2"},
		{"profil a.tarai", exitUsage, "unknown command"},
		{"profile a.tarai --what", exitUsage, "unknown flag"},
		{"profile a.tarai -p 0", exitUsage, "from 1 to 1024"},
		{"profile a.tarai -p 1025", exitUsage, "from 1 to 1024"},
		{"profile a.tarai --steal 2s", exitUsage, "from 0 to 1s"},
		{"profile a.tarai --steal -1ns", exitUsage, "from 0 to 1s"},
		{"profile a.tarai -o ./a.tarai", exitUsage, "would replace the profile"},
		{"profile a.tarai --pprof a.tarai", exitUsage, "would replace the profile"},
		{"profile a.tarai --pprof ./a.html", exitUsage, "would replace the page"},
	} {
		code, stdout, stderr := tarai(t, strings.Fields(c.args)...)
		assert.Equal(t, c.code, code, c.args)
		assert.Empty(t, stdout, c.args)
		assert.Regexp(t, "^tarai: .*"+c.says+".*\n$", stderr)
		assert.Equal(t, c.code == exitUsage, strings.Contains(stderr, "--help"), stderr)
	}
	assert.Equal(t, good, contents(t, "a.tarai"))
	assert.NoFileExists(t, "a.html")
}

func TestHelp(t *testing.T) {
	code, stdout, _ := tarai(t, "profile", "--help")
	assert.Zero(t, code)
	assert.Contains(t, stdout, "profile.Trace")
	code, stdout, _ = tarai(t)
	assert.Zero(t, code)
	assert.Contains(t, stdout, "profile ")
}
