//go:build unix

package executor

import (
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/pool"
)

func TestMain(m *testing.M) {
	// The parallel tests spend their time waiting out gracePeriod, so they need not take turns on the processors.
	if err := errors.Join(flag.Set("test.parallel", "16"), flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

type onWrite func()

func (fn onWrite) Write(p []byte) (int, error) {
	fn()
	return len(p), nil
}

func TestACommandThatIsToldToEndHasNotSucceeded(t *testing.T) {
	t.Parallel()
	for _, trap := range []string{"''", "'exit 0'"} {
		ctx, cancel := context.WithCancel(t.Context())
		l := &Local{ScratchDir: t.TempDir(), Stderr: onWrite(cancel)}
		r, err := l.Run(ctx, &Job{Command: []string{"sh", "-c", "trap " + trap + " TERM; touch o; sleep 1000 & echo >&2; wait"}, Outputs: []string{"o"}})
		l.Close()
		require.ErrorIs(t, err, context.Canceled)
		assert.Empty(t, r.Outputs)
	}
}

// A slowWriter keeps what is written to it. Its first write takes longer than gracePeriod.
type slowWriter struct{ strings.Builder }

func (l *slowWriter) Write(p []byte) (int, error) {
	if l.Len() == 0 {
		time.Sleep(gracePeriod + gracePeriod/4)
	}
	return l.Builder.Write(p)
}

func TestASlowReaderGetsAllThatWasPrinted(t *testing.T) {
	t.Parallel()
	var stdout, stderr slowWriter
	l := &Local{Stdout: &stdout, Stderr: &stderr}
	defer l.Close()
	r, err := l.Run(t.Context(), &Job{Command: []string{"sh", "-c", "seq 3000; seq 3000 >&2"}, Dir: t.TempDir()})
	require.NoError(t, err)
	for _, got := range []string{stdout.String(), stderr.String(), r.Stderr} {
		assert.True(t, strings.HasSuffix(got, "\n2999\n3000\n"))
	}
}

func TestABackgroundProcessThatPrintsDoesNotDelayItsCommand(t *testing.T) {
	t.Parallel()
	l := &Local{Stdout: io.Discard}
	defer l.Close()
	r, err := l.Run(t.Context(), &Job{Command: []string{"sh", "-c", "while echo more; do sleep 0.1; done &"}, Dir: t.TempDir()})
	require.NoError(t, err)
	assert.Empty(t, r.Failure)
}

func TestACommandWhoseReaderFailsIsEnded(t *testing.T) {
	read, write := io.Pipe()
	require.NoError(t, read.Close())
	l := &Local{Stdout: write}
	defer l.Close()
	r, err := l.Run(t.Context(), &Job{Command: []string{"yes"}, Dir: t.TempDir()})
	require.NoError(t, err)
	assert.NotEmpty(t, r.Failure)
}

func TestAMissingFolderIsNotBlamedOnTheProgram(t *testing.T) {
	l := new(Local)
	defer l.Close()
	r, err := l.Run(t.Context(), &Job{Command: []string{"true"}, Dir: filepath.Join(t.TempDir(), "absent")})
	require.NoError(t, err)
	assert.Regexp(t, "folder cannot be entered.*absent", r.Failure)
}

func TestAReadOnlyFolderIsRemoved(t *testing.T) {
	l := &Local{ScratchDir: t.TempDir()}
	defer l.Close()
	r, err := l.Run(t.Context(), &Job{Command: []string{"sh", "-c", "mkdir -p a/b; chmod 0 a/b; chmod 500 a; exit 1"}})
	require.NoError(t, err)
	assert.Equal(t, 1, r.ExitStatus)
	left, err := os.ReadDir(l.ScratchDir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAnInputFolderExistsEvenIfItIsEmpty(t *testing.T) {
	l := &Local{ScratchDir: t.TempDir()}
	defer l.Close()
	r, err := l.Run(t.Context(), &Job{Command: []string{"test", "-d", "a/parts"}, InFolders: []string{"a/parts"}})
	require.NoError(t, err)
	assert.Empty(t, r.Failure)
}

func TestTheMachinesEnvironmentComesBetweenDefaultsAndOverrides(t *testing.T) {
	t.Setenv("KEPT", "machine")
	t.Setenv("REPLACED", "machine")
	l := new(Local)
	defer l.Close()
	r, err := l.Run(t.Context(), &Job{
		Command: []string{"sh", "-c", "echo $KEPT $REPLACED $ADDED"}, Dir: t.TempDir(), Capture: true,
		Env: []string{"REPLACED=job"}, EnvDefaults: []string{"KEPT=default", "REPLACED=default", "ADDED=default"},
	})
	require.NoError(t, err)
	assert.Equal(t, "machine job default\n", r.Stdout)
}

func TestAProgramIsLookedForOnTheJobsPathFirst(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "bin"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "bin", "echo"), []byte("#!/bin/sh\necho the job"), 0o700))
	l := new(Local)
	defer l.Close()
	for path, want := range map[string]string{"/absent:" + dir + "/bin": "the job\n", "bin": "the job\n", "/absent": "the machine\n"} {
		r, err := l.Run(t.Context(), &Job{Command: []string{"echo", "the machine"}, Env: []string{"PATH=" + path}, Dir: dir, Capture: true})
		require.NoError(t, err)
		assert.Equal(t, want, r.Stdout, path)
	}
}

func TestAChangedFileIsNotUploadedUnderItsOldDigest(t *testing.T) {
	path := filepath.Join(t.TempDir(), "in")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	digest, err := Digest(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte("new"), 0o600))
	_, err = upload(t.Context(), path, digest)
	assert.ErrorContains(t, err, "changed during the run")
}

func TestAWorkerRefusesAFolderThatIsNotSharedWithTheSubmitter(t *testing.T) {
	dir := t.TempDir()
	c := Config{AttemptsDir: dir, Pool: pool.Workers(1)}
	job := (&Executor{config: c, locks: c.findLocks}).withLock(Job{ID: "job", Command: []string{"true"}, Dir: dir})
	l := new(Local)
	defer l.Close()
	_, err := l.Run(t.Context(), job)
	require.NoError(t, err)
	require.NoError(t, os.Remove(filepath.Join(dir, locksFolder)), "the lock has gone with its attempt")
	_, err = l.Run(t.Context(), job)
	assert.ErrorContains(t, err, "not shared with the submitter")
}
