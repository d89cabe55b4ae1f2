package main

import (
	"context"
	"fmt"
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

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/recipe"
)

func TestAStoppedWorkersAppIsGoneBeforeAnotherWorkerRunsIt(t *testing.T) {
	if ranInChild(t) {
		return
	}
	// The first attempt holds a lock from another session and ignores SIGTERM. The second fails if the lock is held.
	const script = `cd "$TOP"; trap '' TERM
		[ -e held ] || { setsid timeout 100 flock lock sh -c 'trap "" TERM; echo >held; sleep 100'; sleep 100; }
		flock -n lock true`
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			f := newFlowFolder(t)
			s, dir := f.serve(), t.TempDir()
			worker := func() *exec.Cmd { return f.start(beTarai+"=1", "worker", "--cluster", s.url, "--dir", dir) }
			folders := func() []string {
				paths, _ := filepath.Glob(filepath.Join(dir, "tarai-worker-*"))
				return paths
			}
			first := worker()
			on := flow.On(s.connect(t).Pool("flow", cluster.SubmitOnly(), cluster.Lease(time.Second)))
			ended := make(chan error, 1)
			go func() {
				ended <- flow.Run(t.Context(), func(ctx context.Context) error {
					flow.Start(ctx, flow.App{Command: []string{"sh", "-c", script}})
					return nil
				}, on, flow.Retries(0))
			}()
			f.untilHeld(1)
			firstFolder := folders()[0]
			worker()
			f.until("the second worker has begun", func() bool { return len(folders()) == 2 })
			require.NoError(t, first.Process.Signal(signal))
			require.NoError(t, <-ended)
			_ = first.Wait() // it may have been killed
			assert.NoDirExists(t, firstFolder)
		})
	}
}

func TestAStageWaitsForItsAttemptOnAFrozenWorker(t *testing.T) {
	if ranInChild(t) {
		return
	}
	f := newFlowFolder(t)
	s := f.serve()
	// The first attempt runs until the second worker has logged that it is waiting.
	const text = `{"stages": {"s": {"command": "echo began >>held; until [ -s said ]; do sleep 0.05; done; echo ended >>held"}}}`
	r, err := recipe.Read(strings.NewReader(text), "r.json")
	require.NoError(t, err)
	first, _ := f.worker(s, "first")
	opts := recipe.Options{Cluster: s.connect(t).Pool("flow", cluster.SubmitOnly(), cluster.Lease(time.Second))}
	ended := make(chan error, 1)
	go func() { ended <- r.Run(t.Context(), []string{"a"}, opts) }()
	f.untilHeld(1)
	// The worker closes its own copy of the lock just after the command has started. If it were frozen before
	// that, it would hold the lock for ever.
	require.Eventually(t, func() bool { return !hasJobLockOpen(first.Process.Pid) }, time.Minute, time.Millisecond)
	require.NoError(t, first.Process.Signal(syscall.SIGSTOP))

	self, err := os.Executable()
	require.NoError(t, err)
	second := exec.CommandContext(t.Context(), "sh", "-c", `exec "$@" 2>said`, "sh", self, "worker", "--cluster", s.url, "--dir", t.TempDir())
	second.Env = append(os.Environ(), beTarai+"=1")
	require.NoError(t, second.Start())
	t.Cleanup(func() { _ = second.Wait() })
	f.untilHeld(2)
	require.Contains(t, f.log("said"), "waiting for its earlier attempt")
	require.NoError(t, <-ended)
	assert.Equal(t, "began\nended\nbegan\nended\n", f.log("held"))
}

func hasJobLockOpen(pid int) bool {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	return slices.ContainsFunc(files, func(file string) bool {
		target, _ := os.Readlink(file)
		return filepath.Base(filepath.Dir(target)) == "tarai-locks"
	})
}
