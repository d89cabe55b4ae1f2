//go:build unix

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// recipeFolder moves to an empty folder, and saves some stages there as r.json.
func recipeFolder(t testing.TB, stages string) {
	t.Helper()
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("r.json", []byte(`{"stages": {`+stages+`}}`), 0o666))
}

// recipeProcess returns a command that runs this test binary as tarai, in a process of its own.
func recipeProcess(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env = append(os.Environ(), beTarai+"=1")
	return cmd
}

func TestRunSaysWhichFailureBlockedAFinalStage(t *testing.T) {
	recipeFolder(t, `"check": {"command": "test {} = good", "out": "t"}, "last": {"command": "echo {}", "in": "t"}`)
	code, stdout, stderr := tarai(t, "run", "r.json", "good", "b d")
	assert.Equal(t, exitFailure, code)
	assert.Equal(t, "good\n", stdout)
	assert.Regexp(t, `(?s)'b d' did not get through last:\n  check failed: exit status 1.*2 runs in .*1 finished, 1 failed.*1 of 2 runs failed`, stderr)

	code, stdout, stderr = tarai(t, "run", "r.json", "good")
	assert.Zero(t, code)
	assert.Empty(t, stdout)
	assert.Contains(t, stderr, "skipped good, finished earlier; --fresh")

	require.NoError(t, os.WriteFile("names", []byte("\ufeffgood\r\n\r\nbad\r\n"), 0o666))
	_, stdout, stderr = tarai(t, "run", "--fresh", "--names", "names", "r.json")
	assert.Equal(t, "good\n", stdout)
	assert.Contains(t, stderr, "the same command without --fresh")
}

func TestRunRerunsEveryNameAfterTheRecipeChanges(t *testing.T) {
	const stages = `"filter": {"command": "echo -q 10 > {}.out", "out": "t"}, "check": {"command": "test {} = A -o -e mended", "in": "t"}`
	recipeFolder(t, stages)
	code, _, _ := tarai(t, "run", "r.json", "A", "B")
	require.Equal(t, exitFailure, code)
	require.NoError(t, os.WriteFile("mended", nil, 0o666))
	require.NoError(t, os.WriteFile("r.json", []byte(strings.Replace(contents(t, "r.json"), "10", "30", 1)), 0o666))
	code, _, stderr := tarai(t, "run", "r.json", "A", "B")
	assert.Zero(t, code)
	assert.Contains(t, stderr, "ran stages of A again, because the stage filter has changed")
	assert.Equal(t, "-q 30\n-q 30\n", contents(t, "A.out")+contents(t, "B.out"))
}

func TestRunCreatesNothingUnlessItRuns(t *testing.T) {
	recipeFolder(t, `"a": {"command": "touch {}"}`)
	require.NoError(t, os.WriteFile("bad.json", []byte("{\"stages\": {\"a\": {\"command\": \"touch x\"},\n\"b\": {\"x\": 1},\n\"c\": 2}}"), 0o666))
	for args, want := range map[string]struct {
		code int
		text string
	}{
		"--dry-run r.json x":          {0, "^# x: a, because it has not run yet\ntouch x\n# 1 name: 1 to run, .*\n$"},
		"--dry-run --fresh r.json x":  {0, "^# x: a\ntouch x\n$"},
		"--memory 4 r.json x":         {exitUsage, "such as 500M"},
		"--resource gpu r.json x":     {exitUsage, "such as gpu=2"},
		"--worker-wait 1s r.json x":   {exitUsage, "need a cluster"},
		"--graph g.dot r.json":        {0, "^$"},
		"bad.json x":                  {exitFailure, "^tarai: bad.json:2: .*\ntarai: bad.json:3: .*\n$"},
		"absent.json x":               {exitFailure, "absent.json"},
		"--env RECIPE_UNSET r.json x": {exitFailure, `"RECIPE_UNSET" .* is not set`},
		"r.json":                      {exitUsage, "at least one name"},
		"-j -1 r.json x":              {exitUsage, "negative"},
		"--graph ./r.json r.json":     {exitUsage, "overwrite"},
	} {
		code, stdout, stderr := tarai(t, strings.Fields("run "+args)...)
		assert.Equal(t, want.code, code, args)
		assert.Regexp(t, want.text, stdout+stderr)
	}
	files, err := filepath.Glob("*")
	require.NoError(t, err)
	assert.Equal(t, []string{"bad.json", "g.dot", "r.json"}, files)
	assert.Contains(t, contents(t, "g.dot"), "digraph")
}

func TestRunEscapesControlCharactersInItsOwnMessages(t *testing.T) {
	recipeFolder(t, `"a\u001b[2J": {"command": "printf '\u001b[2J\\233\u202e' >&2; exit 1"}`)
	_, _, stderr := tarai(t, "run", "r.json", "\x1b[2J")
	own, found := strings.CutPrefix(stderr, "\x1b[2J\x9b\u202e\n") // the command's own output is passed on
	require.True(t, found)
	assert.Regexp(t, `^[ -~\n]*$`, own)
	assert.Contains(t, own, `stderr: \x1b[2J\x9b\u202e`)
}

func TestCommandsPrintWholeLinesAboveTheProgressBar(t *testing.T) {
	if script, _ := exec.Command("script", "--version").Output(); !strings.Contains(string(script), "util-linux") {
		t.Skip("it needs util-linux's script, for a terminal")
	}
	recipeFolder(t, `"a": {"command": "printf 'hello '; until test -e go; do sleep 0.02; done; echo {}"}`)
	self := recipeProcess(t)
	cmd := exec.CommandContext(t.Context(), "script", "-qec", `"$TARAI" run r.json world`, "/dev/null")
	cmd.Env = self.Env
	cmd.Env = append(cmd.Env, "TERM=xterm", "SHELL=/bin/sh", "TARAI="+self.Path)
	pipe, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	screen := bufio.NewReader(pipe)
	bar, err := screen.ReadString('/')
	require.NoError(t, err)
	assert.True(t, strings.HasSuffix(bar, "0/"), bar)
	require.NoError(t, os.WriteFile("go", nil, 0o666))
	out, err := io.ReadAll(screen)
	require.NoError(t, errors.Join(err, cmd.Wait()))
	assert.Contains(t, string(out), "\r\x1b[Khello world\r\n")
	assert.Regexp(t, "\\[Ktarai: 1 run in .*\r\n$", string(out))
}

func TestRunContinuesWhenNobodyReadsItsMessages(t *testing.T) {
	recipeFolder(t, `"a": {"command": "echo noise >&2", "out": "t"}, "b": {"command": "touch {}", "in": "t"}`)
	r, w, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, r.Close())
	defer func() { _ = w.Close() }()
	cmd := recipeProcess(t, "run", "r.json", "end")
	cmd.Stderr = w
	require.NoError(t, cmd.Run())
	assert.FileExists(t, "end")
}

func TestRunResumesAfterCtrlC(t *testing.T) {
	recipeFolder(t, `"a": {"command": "echo a >f", "out": "a"}, "b": {"command": "mv f g", "in": "a", "out": "b"},
		"c": {"command": "test -e go || { echo waiting; sleep 60; }; cat g", "in": "b"}`)
	cmd := recipeProcess(t, "run", "r.json", "x")
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, cmd.Process.Signal(syscall.SIGINT))
	require.Error(t, cmd.Wait())
	assert.Equal(t, exitInterrupted, cmd.ProcessState.ExitCode())

	require.NoError(t, os.WriteFile("go", nil, 0o666))
	code, out, stderr := tarai(t, "run", "r.json", "x")
	assert.Zero(t, code)
	assert.Equal(t, "a\n", out)
	assert.Contains(t, stderr, "1 succeeded, 0 failed, 2 done earlier")
}

// Each stage deletes what the one before it read, so it fails if that one is wrongly run again.
func TestRunResumesAfterBeingKilledAtAnyMoment(t *testing.T) {
	stages := `"1": {"command": "echo {} >{}.1; echo", "out": "1"}`
	for i := 2; i <= 5; i++ {
		stages += fmt.Sprintf(`, "%d": {"command": "rm -f {}.%d; cp {}.%d {}.%[1]d && echo", "in": "%[3]d", "out": "%[1]d"}`, i, i-2, i-1)
	}
	recipeFolder(t, stages)
	names := strings.Split("abcdefghijklmnopqrst", "")
	args, random := append([]string{"run", "r.json"}, names...), rand.New(rand.NewPCG(1, 2))
	for range sized(10, 4) {
		cmd := recipeProcess(t, args...)
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		lines := bufio.NewScanner(stdout)
		for range random.IntN(15) {
			lines.Scan()
		}
		time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
		_ = cmd.Process.Kill() // it may have finished
		for lines.Scan() {     // the pipe ends when its commands have exited too
			continue
		}
		_ = cmd.Wait()
	}
	code, _, stderr := tarai(t, args...)
	require.Zero(t, code, stderr)
	assert.NotContains(t, stderr, "100 succeeded")
	for _, name := range names {
		assert.Equal(t, name+"\n", contents(t, name+".5"))
		assert.NoFileExists(t, name+".3")
	}
}

func TestRunOnAClusterSharesItsFolderAndTheVariablesThatAreNamed(t *testing.T) {
	server := startServe(t, t.TempDir(), "127.0.0.1:0")
	reach := []string{"--cluster", server.url, "--credential", server.credential}
	worker := recipeProcess(t, append([]string{"worker", "--site", "far", "--dir", t.TempDir()}, reach...)...)
	worker.Dir, worker.Env = t.TempDir(), append(worker.Env, "RECIPE_WHO=worker", "RECIPE_FROM=worker", "CUDA_VISIBLE_DEVICES=1")
	require.NoError(t, worker.Start())
	t.Cleanup(func() { _ = worker.Wait() })

	for name, value := range map[string]string{"RECIPE_FROM": "submitter", "RECIPE_NAMED": "named", "RECIPE_SECRET": "secret", "CUDA_VISIBLE_DEVICES": "0"} {
		t.Setenv(name, value)
	}
	recipeFolder(t, `"splitjoin": {"split": {"command": "test -e go"}, "count": "echo 2",
		"stages": {"w": {"command": "echo {} $RECIPE_WHO $RECIPE_FROM $CUDA_VISIBLE_DEVICES $(printenv RECIPE_NAMED RECIPE_GIVEN RECIPE_SECRET) >##", "out": "w"}},
		"join": {"command": "cat @(##)", "fanin": "w"}}`)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	args := append([]string{"run", "r.json", "it's \xff", "--env", "RECIPE_NAMED", "--env", "RECIPE_GIVEN=given"}, reach...)
	require.Equal(t, exitFailure, run(ctx, args, &stdout, &stderr))
	require.Contains(t, stderr.String(), "exit status 1 on far")
	require.NoError(t, os.WriteFile("go", nil, 0o666))
	require.Zero(t, run(ctx, args, &stdout, &stderr), stderr.String())
	assert.Equal(t, strings.Repeat("it's \xff worker submitter 1 named given\n", 2), stdout.String())
}

func TestRunSaysThatItHasNoWorker(t *testing.T) {
	if ranInChild(t) {
		return
	}
	server := startServe(t, t.TempDir(), "127.0.0.1:0")
	recipeFolder(t, `"only": {"command": "true"}`)
	submitter := recipeProcess(t, "run", "r.json", "name", "--run", "lonely", "--cluster", server.url, "--credential", server.credential)
	stderr, err := submitter.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, submitter.Start())
	message, err := bufio.NewReader(stderr).ReadString('\n')
	require.NoError(t, err)
	assert.Contains(t, message, `waiting for a worker; start "tarai worker --run lonely"`)
	require.NoError(t, submitter.Process.Signal(os.Interrupt))
	assert.Error(t, submitter.Wait())
}

func TestResumingNeverOverlapsWhatAKilledRunLeftOnACluster(t *testing.T) {
	server := startServe(t, t.TempDir(), "127.0.0.1:0")
	reach := []string{"--cluster", server.url, "--credential", server.credential}
	worker := recipeProcess(t, append([]string{"worker", "-j", "2", "--dir", t.TempDir()}, reach...)...)
	require.NoError(t, worker.Start())
	t.Cleanup(func() { _ = worker.Wait() })
	other := recipeProcess(t, append([]string{"worker", "--dir", t.TempDir()}, reach...)...)

	// The stage's first attempt takes a second to exit after SIGTERM. The second attempt fails if the first is
	// still running.
	recipeFolder(t, `"a": {"command": "if test -e began; then ! kill -0 $(cat pid); else trap 'sleep 1; exit 1' TERM; echo $$ >pid; touch began; sleep 60 & wait; fi"}`)
	args := append([]string{"run", "r.json", "x"}, reach...)
	killed := recipeProcess(t, args...)
	require.NoError(t, killed.Start())
	require.Eventually(t, func() bool { _, err := os.Stat("began"); return err == nil }, time.Minute, 10*time.Millisecond)
	require.NoError(t, killed.Process.Kill())
	require.Error(t, killed.Wait())
	require.NoError(t, other.Start())
	t.Cleanup(func() { _ = other.Wait() })
	require.NoError(t, os.CopyFS("copy", os.DirFS(".tarai")))

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var stderr strings.Builder
	for _, elsewhere := range [][]string{args[:3], append(slices.Clip(args), "--dir", "copy", "--run", "another")} {
		stderr.Reset()
		assert.Equal(t, exitFailure, run(ctx, elsewhere, io.Discard, &stderr))
		assert.Contains(t, stderr.String(), `the last run here, "flow" at `+strings.TrimPrefix(server.url, "nats://")+", was cut short")
	}
	assert.Zero(t, run(ctx, append(args, "--fresh"), io.Discard, &stderr), stderr.String())
	assert.Zero(t, run(ctx, args[:3], io.Discard, &stderr), stderr.String())
}
