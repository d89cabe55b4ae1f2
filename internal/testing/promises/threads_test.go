//go:build linux && amd64 && !race

package promises

import (
	"os"
	"path/filepath"
	"runtime/pprof"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"
	"golang.org/x/sys/unix"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/sched"
)

// A goroutine in a system call holds a thread, and Go ends a process that has 10,000 threads. This file checks
// that extra workers stay well below that (promise 18).

// heldLock returns a function that blocks its thread on a file lock. The lock is released once no
// more callers have come for a while.
func heldLock(t *testing.T) (wait func()) {
	path := filepath.Join(t.TempDir(), "lock")
	var files [2]*os.File
	for i := range files {
		f, err := os.Create(path)
		require.NoError(t, err)
		t.Cleanup(func() { _ = f.Close() })
		files[i] = f
	}
	holder, waiter := int(files[0].Fd()), int(files[1].Fd())
	require.NoError(t, unix.Flock(holder, unix.LOCK_EX))
	var callers atomic.Int32
	go func() {
		for seen := int32(0); seen == 0 || callers.Load()-seen > 10; time.Sleep(500 * time.Millisecond) {
			seen = callers.Load()
		}
		assert.NoError(t, unix.Flock(holder, unix.LOCK_UN))
	}()
	return func() {
		callers.Inc()
		_ = unix.Flock(waiter, unix.LOCK_SH) // a signal may end the wait early
	}
}

func manyFutures(n int, fn func(ctxT)) {
	run(0, func(ctx ctxT) {
		futures := make([]*future.Future[int], n)
		for i := range futures {
			futures[i] = future.New(ctx, func(ctx ctxT) (int, error) { fn(ctx); return 0, nil })
		}
		for _, f := range futures {
			_, _ = f.Read(ctx)
		}
	})
}

func TestBlockedSystemCallsDoNotExhaustThreads(t *testing.T) {
	for name, load := range map[string]func(wait func()){
		"loop": func(wait func()) {
			_ = par.For(background, 100_000, func(ctxT, int) error { wait(); return nil })
		},
		"nested": func(wait func()) {
			_ = par.For(background, 40, func(ctx ctxT, _ int) error {
				return par.For(ctx, 40, func(ctx ctxT, _ int) error {
					return par.For(ctx, 40, func(ctx ctxT, _ int) error { sched.Blocking(ctx, wait); return nil })
				})
			})
		},
		"futures": func(wait func()) { manyFutures(30_000, func(ctxT) { wait() }) },
		"callers": func(wait func()) {
			var callers sync.WaitGroup
			for range 20 {
				callers.Go(func() { manyFutures(2000, func(ctxT) { wait() }) })
			}
			callers.Wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel() // each mostly waits
			if inOwnProcess(t) {
				load(heldLock(t))
				assert.Less(t, pprof.Lookup("threadcreate").Count(), 5000)
			}
		})
	}
}
