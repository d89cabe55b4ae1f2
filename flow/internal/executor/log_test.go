//go:build unix

package executor

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// newLoggingLocal returns a Local that keeps its logs and folders in dir.
func newLoggingLocal(t *testing.T, dir string) *Local {
	l := &Local{Name: "here", StateDir: dir, ScratchDir: filepath.Join(dir, "work")}
	t.Cleanup(l.Close)
	return l
}

// runScript runs job with a shell script as its command.
func runScript(t *testing.T, l *Local, job Job, script string) Result {
	t.Helper()
	job.Command = []string{"sh", "-c", script}
	r, err := l.Run(t.Context(), &job)
	require.NoError(t, err)
	return r
}

func TestALogHasAllThatAnAttemptPrinted(t *testing.T) {
	l := newLoggingLocal(t, t.TempDir())
	r := runScript(t, l, Job{Name: "align a/b", Script: "two\nlines", Stdout: "out"}, "echo data; seq 30000 >&2; printf last >&2; exit 3")
	assert.Equal(t, "align_a_b.log", filepath.Base(r.Log))
	log := readText(t, r.Log)
	assert.Regexp(t, `^# job: align a/b\n# command: two\n#   lines\n# site: here\n# began: \S+\n1\n2\n`, log[:200])
	assert.Regexp(t, `\n30000\nlast\n# ended: exit status 3, after .*\n$`, log[len(log)-200:])
	assert.Equal(t, 30000+7, strings.Count(log, "\n"), "a stream that is an output file is not logged")
	assert.Contains(t, r.Explain("", 1), "\n  log: "+r.Log+"\n  folder: "+r.FailedFolder)

	again := runScript(t, l, Job{Name: "align a/b"}, "echo out; echo err >&2")
	assert.Equal(t, "align_a_b.2.log", filepath.Base(again.Log))
	assert.Regexp(t, `\n(out\nerr|err\nout)\n# ended: succeeded`, readText(t, again.Log))
}

func TestSilenceIsLoggedOnlyForAFailure(t *testing.T) {
	l := newLoggingLocal(t, t.TempDir())
	assert.Empty(t, runScript(t, l, Job{}, "true").Log)
	assert.NoDirExists(t, filepath.Join(l.StateDir, LogsFolder))
	assert.Regexp(t, `(?s)# command: sh -c true\n.*left no regular file "o"`, readText(t, runScript(t, l, Job{Outputs: []string{"o"}}, "true").Log))

	r, err := l.Run(t.Context(), &Job{Command: []string{"no-such-program"}})
	require.NoError(t, err)
	assert.Contains(t, readText(t, r.Log), "executable file not found")
}

func TestAnInterruptedAttemptKeepsItsLogButNotItsFolder(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	l := newLoggingLocal(t, t.TempDir())
	l.Stdout = onWrite(cancel)
	r, err := l.Run(ctx, &Job{Command: []string{"sh", "-c", "echo so far; exec sleep 100"}})
	require.ErrorIs(t, err, context.Canceled)
	assert.Contains(t, readText(t, r.Log), "so far\n# ended: interrupted: context canceled\n")
	assert.Empty(t, namesIn(t, l.ScratchDir))
	assert.NoDirExists(t, filepath.Join(l.StateDir, FailedFolder))
}

func TestALogTakesWritesAfterItsAttemptHasEnded(t *testing.T) {
	log := newLoggingLocal(t, t.TempDir()).NewLog(&Job{Dir: "."}, "there")
	mustPrint(t, log, "early\n")
	r, err := log.Finish(Result{}, nil)
	require.NoError(t, err)
	mustPrint(t, log, "late\n")
	assert.Nil(t, log.file)
	assert.Contains(t, readText(t, r.Log), "early\n# ended: succeeded, after 0s\nlate\n")
}

func TestALogThatCannotBeWrittenIsReported(t *testing.T) {
	var warnings []string
	l := newLoggingLocal(t, t.TempDir())
	l.Warn = func(message string) { warnings = append(warnings, message) }
	require.NoError(t, os.WriteFile(filepath.Join(l.StateDir, LogsFolder), nil, 0o600))
	assert.Empty(t, runScript(t, l, Job{Name: "first"}, "echo work").Failure)
	assert.Regexp(t, `stderr: why\n  the log is incomplete: .*not a directory`, runScript(t, l, Job{}, "echo why >&2; false").Explain("", 1))
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "the log of first is incomplete")
}

func TestAnyNameGivesASafeFileName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{"..", "/", "-", " ", "\x00", "\xff", "$(x)", "\x1b[", "\u202e", "a", strings.Repeat("é", 49)})
		name := fileNameOf(&Job{Name: strings.Join(rapid.SliceOf(pieces).Draw(t, "name"), "")})
		require.Regexp(t, `^[a-zé][a-zé._-]*$`, name)
		require.True(t, utf8.ValidString(name) && len(name) <= 100)
	})
}

func namesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func TestAJobsLastFailedFolderIsKeptUntilItSucceeds(t *testing.T) {
	dir := t.TempDir()
	l, failed := newLoggingLocal(t, dir), filepath.Join(dir, FailedFolder)
	other := runScript(t, l, Job{ID: "other", Name: "app"}, "false")
	runScript(t, l, Job{ID: "job", Name: "app"}, "mkdir first; touch first/x; chmod 500 first .; false")
	r := runScript(t, l, Job{ID: "job", Name: "app"}, "touch second; false")
	assert.Empty(t, r.Folder)
	assert.Equal(t, []string{"second"}, namesIn(t, r.FailedFolder))
	assert.Len(t, namesIn(t, failed), 2)

	l = newLoggingLocal(t, dir)
	runScript(t, l, Job{ID: "job", Name: "renamed"}, "true")
	assert.Equal(t, []string{filepath.Base(other.FailedFolder)}, namesIn(t, failed))
	runScript(t, l, Job{ID: "other"}, "true")
	assert.NoDirExists(t, failed)
}

func TestAFolderFromAWorkerGetsItsInputsBack(t *testing.T) {
	l, input := newLoggingLocal(t, t.TempDir()), filepath.Join(t.TempDir(), "input")
	require.NoError(t, os.WriteFile(input, []byte("data"), 0o600))
	folder, err := l.NewFolder()
	require.NoError(t, err)
	r, err := l.NewLog(&Job{Inputs: []Input{{Name: "in/a", Path: input}}}, "there").Finish(Result{Failure: "failed", Folder: folder}, nil)
	require.NoError(t, err)
	assert.Equal(t, "data", readText(t, filepath.Join(r.FailedFolder, "in/a")))
}

func TestAReleasedFolderComesBackEmptyUnderAnotherPath(t *testing.T) {
	l := newLoggingLocal(t, t.TempDir())
	for script, reused := range map[string]bool{"mkdir a; touch a/b .c": true, "chmod 755 .": false} {
		r := runScript(t, l, Job{Inputs: []Input{{Name: "in", Path: l.StateDir}}}, script)
		r.Took = 0
		require.NoError(t, l.releaseFolder(r))
		assert.Equal(t, reused, len(l.spares.folders) == 1, script)
		next, err := l.NewFolder()
		require.NoError(t, err)
		assert.Empty(t, namesIn(t, next))
		assert.NoDirExists(t, r.Folder)
	}
}
