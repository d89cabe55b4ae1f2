//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/flow"
)

const (
	beFlow    = "TARAI_TEST_BE_A_FLOW" // an environment variable: "local", or a server's URL
	flowWidth = 6
)

// flowScript is the app of the test workflow. It copies its input to its output, and logs its number and
// folder in the file "ran". If the file "hold" exists and holds a number no greater than its own, the script
// instead logs in "held" and waits in a grandchild. Every descendant inherits the named pipe "alive", so a
// reader sees the end of that pipe only when all of them have exited.
const flowScript = `#!/bin/sh
exec 9>>"$TOP/alive"
printf '%s ' "$1"
if [ -e "$TOP/hold" ] && [ "$1" -ge "$(cat "$TOP/hold")" ]; then
	sh -c 'echo "$0 $PWD" >>"$TOP/held"; sleep 100' "$1" &
	wait
	exit 1
fi
echo "$1 $PWD" >>"$TOP/ran"
sleep 0.01
cat
`

// fanOut runs the script several times on "in", and gathers the results in "out".
func fanOut(ctx context.Context) error {
	parts := flow.Temps("parts")
	flow.Go(ctx, "fan out", func(ctx context.Context) error {
		for i := range flowWidth {
			part := parts.Add(ctx, fmt.Sprint(i))
			flow.Start(ctx, flow.App{Command: []string{"./script", fmt.Sprint(i)}, Env: []string{"TOP=" + os.Getenv("TOP")}, Stdin: flow.Input("in"), Stdout: part})
			if i == 0 { // wait, so that tests can rely on one finished app
				if _, err := part.Path(ctx); err != nil {
					return err
				}
			}
		}
		return nil
	}, parts)
	flow.Start(ctx, flow.App{Command: []string{"cat", "parts/*"}, InSets: flow.FileSets{"parts": parts}, Stdout: flow.Named("out")})
	return nil
}

const fannedOut = "0 x\n1 x\n2 x\n3 x\n4 x\n5 x\n"

// TestBeAFlow is not a test. It is the workflow program that other tests start in a child process, and then
// interrupt or kill.
func TestBeAFlow(t *testing.T) {
	where := os.Getenv(beFlow)
	if where == "" {
		t.Skip("it is run by other tests")
	}
	ctx, stop := interruptible(t.Context())
	defer stop()
	opts := []flow.Option{flow.Jobs(2)}
	if where != "local" {
		c, err := cluster.Connect(ctx, where)
		require.NoError(t, err)
		defer func() { assert.NoError(t, c.Close()) }()
		opts = []flow.Option{flow.On(c.Pool("flow", cluster.SubmitOnly(), cluster.Lease(time.Second)))}
	}
	require.NoError(t, flow.Run(ctx, fanOut, opts...))
}

// A flowFolder is a test whose current folder is ready for fanOut.
type flowFolder struct {
	*testing.T
	alive *os.File
}

func newFlowFolder(t *testing.T) flowFolder {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("TOP", dir)
	require.NoError(t, syscall.Mkfifo("alive", 0o600))
	alive, err := os.OpenFile("alive", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = alive.Close() })
	f := flowFolder{t, alive}
	f.write("script", flowScript)
	f.write("in", "x\n")
	return f
}

func (f flowFolder) write(name, text string) {
	require.NoError(f, os.WriteFile(name, []byte(text), 0o700))
}

// log returns the contents of a file, or "" if it does not exist.
func (f flowFolder) log(name string) string {
	text, _ := os.ReadFile(name) // the file may not exist yet
	return string(text)
}

func (f flowFolder) until(what string, done func() bool) {
	f.Helper()
	require.Eventually(f, done, time.Minute, 5*time.Millisecond, what)
}

// untilHeld waits until n lines have been logged in the file "held".
func (f flowFolder) untilHeld(n int) {
	f.until("apps are held", func() bool { return strings.Count(f.log("held"), "\n") >= n })
}

func (f flowFolder) untilNoAppIsAlive() {
	f.until("no orphan runs", func() bool {
		_ = f.alive.SetReadDeadline(time.Now().Add(time.Second))
		_, err := f.alive.Read(make([]byte, 1))
		return err == io.EOF
	})
}

// start runs the test binary, with one more variable in its environment.
func (f flowFolder) start(env string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(f, err)
	cmd, printed := exec.CommandContext(f.Context(), self, args...), new(bytes.Buffer)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env), printed, printed
	require.NoError(f, cmd.Start())
	f.Cleanup(func() {
		if _ = cmd.Wait(); f.Failed() {
			f.Log(args, printed)
		}
	})
	return cmd
}

// submit starts TestBeAFlow in a child process. where is "local", or the URL of a server.
func (f flowFolder) submit(where string) *exec.Cmd {
	return f.start(beFlow+"="+where, "-test.run=^TestBeAFlow$", "-test.timeout=1m")
}

func (f flowFolder) kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill() // it may have finished
	_ = cmd.Wait()
}

func TestAnInterruptedOrKilledFlowEndsItsAppsAndResumes(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		f := newFlowFolder(t)
		f.write("hold", "1")
		cmd := f.submit("local")
		f.untilHeld(2)
		require.NoError(t, cmd.Process.Signal(signal))
		require.Error(t, cmd.Wait())
		f.untilNoAppIsAlive()
		assert.Equal(t, 2, strings.Count(f.log("held"), "\n"), "no more are launched")
		assert.NoFileExists(t, "out")

		require.NoError(t, os.Remove("hold"))
		require.NoError(t, f.submit("local").Wait())
		assert.Equal(t, fannedOut, f.log("out"))
		assert.Equal(t, flowWidth, strings.Count(f.log("ran"), "\n"), "the first is not run again")
		assert.NoDirExists(t, ".tarai/tarai-work")
	}
}

func TestAFlowThatIsKilledAtAnyMomentGivesTheRightOutputs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	f := newFlowFolder(t)
	began := time.Now()
	require.NoError(t, f.submit("local").Wait())
	whole, before := time.Since(began), fannedOut
	for round := range sized(8, 2) {
		f.write("in", fmt.Sprintln(round))
		want := strings.ReplaceAll(fannedOut, "x", fmt.Sprint(round))
		if round%2 == 0 {
			require.NoError(t, os.RemoveAll(".tarai"))
		}
		for range 2 {
			cmd := f.submit("local")
			time.Sleep(time.Duration(random.Float64() * float64(whole)))
			f.kill(cmd)
			f.untilNoAppIsAlive()
			require.Contains(t, []string{before, want}, f.log("out"))
		}
		require.NoError(t, f.submit("local").Wait())
		require.Equal(t, want, f.log("out"))
		before = want
	}
}

func TestWhyShowsWhatMadeAFile(t *testing.T) {
	f := newFlowFolder(t)
	refused := func(exit int, want string, args ...string) {
		code, stdout, stderr := tarai(t, append([]string{"why"}, args...)...)
		assert.Equal(t, exit, code)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, want)
	}
	refused(exitFailure, "nothing has been run with its journal in .tarai", "out")
	assert.NoDirExists(t, ".tarai")
	refused(exitUsage, "one file, or --site")
	require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
		first := flow.Temp("first")
		flow.Start(ctx, flow.App{Command: []string{"./script", "a b"}, Stdin: flow.Input("in"), Stdout: first})
		flow.Start(ctx, flow.App{Command: []string{"cat", "f"}, In: flow.Files{"f": first}, Stdout: flow.Named("out")})
		_, err := first.Path(ctx)
		path, _ := first.Path(ctx)
		code, stdout, _ := tarai(t, "why", path)
		assert.Zero(t, code, "during the run")
		assert.Contains(t, stdout, "script 'a b'")
		return err
	}))
	refused(exitFailure, "no app or stage that made", "in")

	f.write("in", "y\n")
	require.NoError(t, os.RemoveAll(".tarai/tarai-files"))
	code, stdout, _ := tarai(t, "why", "out")
	assert.Zero(t, code)
	assert.Regexp(t, `^out, made by \[1\] \(intact, sha256 \w{12}\)

\[1\] cat f
    ran on \S+ at 20\S+, for \S+
    read f: .tarai/tarai-files/\S+, made by \[2\] \(missing, .*

\[2\] \S+/script 'a b'
    ran on .*
    read .stdin: 'in', an input \(changed, .*
    read \S+/script: script, an input \(intact, .*
$`, stdout)
}

func TestWhyNamesAnUndeclaredFileThatHasChanged(t *testing.T) {
	f := newFlowFolder(t)
	require.NoError(t, flow.Run(t.Context(), func(ctx context.Context) error {
		flow.Start(ctx, flow.App{Command: []string{"cat", filepath.Join(os.Getenv("TOP"), "in")}, Stdout: flow.Named("out")})
		return nil
	}))
	f.write("in", "y\n")
	code, stdout, _ := tarai(t, "why", "out")
	assert.Zero(t, code)
	assert.Regexp(t, `for \S+\n    used \S*in\S*, which has changed since\n$`, stdout)
}

// madeAt returns the files that "tarai why --site" lists for a worker.
func madeAt(t *testing.T, site string) []string {
	code, stdout, stderr := tarai(t, "why", "--site", site)
	require.Zero(t, code, stderr)
	return strings.Fields(stdout)
}

// worker starts a "tarai worker" with the given name, and returns its process and its folder.
func (f flowFolder) worker(s *serverProcess, name string) (*exec.Cmd, string) {
	dir := f.TempDir()
	return f.start(beTarai+"=1", "worker", "--cluster", s.url, "--site", name, "--dir", dir, "-j", "2"), dir
}

// serve starts a "tarai serve", whose credential the test and its children then use.
func (f flowFolder) serve() *serverProcess {
	f.Setenv("XDG_CONFIG_HOME", f.TempDir())
	s := startServe(f.T, f.TempDir(), "127.0.0.1:0")
	f.Setenv("TARAI_CREDENTIAL", s.credential)
	return s
}

// cachedIn returns the files in the cache of the worker whose folder is dir.
func cachedIn(dir string) []string {
	files, _ := filepath.Glob(filepath.Join(dir, "tarai-worker-*", "*", strings.Repeat("[0-9a-f]", 64)+"-*"))
	return files
}
