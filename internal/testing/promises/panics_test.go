package promises

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/specmv"
)

// These tests check that panics and runtime.Goexit reach the caller of a join or of Read (promise 14).

// carriers each run fn through one kind of fork, and wait for it. Given a second worker, most run fn on
// another goroutine, so they have to carry its panic or Goexit back to the caller.
var carriers = map[string]func(ctx ctxT, fn fnT){
	"Let2":  func(ctx ctxT, fn fnT) { _, _, _ = plet.Let2(ctx, after(tick, value(0)), fn) },
	"Args2": func(ctx ctxT, fn fnT) { _, _, _ = plet.Args2(ctx, call, after(tick, value(0)), fn) },
	"First": func(ctx ctxT, fn fnT) { _, _, _ = specmv.First(ctx, []fnT{after(tick, value(0)), value(0), fn}, find) },
	"Until's stop": func(ctx ctxT, fn fnT) {
		_, _ = specmv.Until(ctx, []fnT{after(tick, value(0)), after(2*tick, value(1)), value(2)}, call, func(v int) bool {
			if v == 1 {
				_, _ = fn(ctx)
			}
			return false
		})
	},
	"For":    func(ctx ctxT, fn fnT) { _ = loops["For"](ctx, []fnT{after(tick, value(0)), value(0), fn}) },
	"Reduce": func(ctx ctxT, fn fnT) { _ = loops["Reduce"](ctx, []fnT{after(tick, value(0)), value(0), fn}) },
	"Get": func(ctx ctxT, fn fnT) {
		_, _ = plet.Plus(ctx, func(ctx ctxT, s *plet.Scope) (int, error) { return after(tick, plet.Bind(s, fn).Get)(ctx) })
	},
	"Read":        func(ctx ctxT, fn fnT) { _, _ = after(tick, future.New(ctx, fn).Read)(ctx) },
	"Read inline": func(ctx ctxT, fn fnT) { _, _ = future.New(ctx, fn).Read(ctx) },
	"Any":         func(ctx ctxT, fn fnT) { _, _ = future.Any(ctx, untilAborted[int], fn) },
}

func TestPromise14Panics(t *testing.T) {
	for name, carry := range carriers {
		atEveryWorkerCount(t, name, func(t *testing.T, ctx ctxT) {
			original := &struct{ int }{1}
			defer func() { assert.Same(t, original, recover()) }()
			assert.True(t, endsGoroutine(func() { carry(ctx, exiting) }))
			assert.Panics(t, func() { carry(ctx, panicking([]int{1})) }, "a value that cannot be compared")
			carry(ctx, panicking(original))
		})
	}
	bubble(t, "every reader panics", func(t *testing.T) {
		f := future.New(background, panicking("again"))
		for range 2 {
			assert.PanicsWithValue(t, "again", func() { read(t, f) })
		}
	})
	bubble(t, "a time-out does not hide it", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(background, tick)
		defer cancel()
		f := future.New(ctx, after(2*tick, panicking("late")))
		assert.PanicsWithValue(t, "late", func() { <-f.Done(); read(t, f) })
	})
	bubble(t, "Run raises one that was not read", func(t *testing.T) {
		assert.PanicsWithValue(t, "unread", func() {
			run(2, func(ctx ctxT) {
				//tarai:ignore its panic must go unread
				future.New(ctx, func(ctx ctxT) (any, error) { return future.New(ctx, panicking("unread")), nil })
				synctest.Wait()
			})
		})
	})
	bubble(t, "Run does not raise one that was read or aborted", func(t *testing.T) {
		stats := run(2, func(ctx ctxT) {
			wasRead, aborted := future.New(ctx, panicking("read")), future.New(ctx, panicking("aborted"))
			synctest.Wait()
			assert.Panics(t, func() { read(t, wasRead) })
			aborted.Abort()
		})
		assert.EqualValues(t, 1, stats.DroppedPanics)
	})
	t.Run("with no Run it is logged", func(t *testing.T) {
		lines := make(lineWriter, 10)
		defer slog.SetDefault(slog.Default())
		slog.SetDefault(slog.New(slog.NewTextHandler(lines, nil)))
		aborted := future.New(background, panicking("aborted"))
		<-aborted.Done()
		aborted.Abort()
		<-future.New(background, originOfThePanic).Done()
		for try := 0; len(lines) == 0 && try < 1000; try++ {
			liveHeap()
		}
		liveHeap()
		require.Len(t, lines, 1)
		line := <-lines
		assert.Contains(t, line, "panic=boom")
		assert.Contains(t, line, "originOfThePanic")
	})
	t.Run("a crash shows where it began", func(t *testing.T) {
		out, err := inChild(t, "", func() {
			run(4, func(ctx ctxT) {
				_, _ = future.New(ctx, byThief(byThief(originOfThePanic))).Read(ctx)
			})
		})
		require.Error(t, err)
		assert.Contains(t, out, "panic: boom")
		assert.Equal(t, 1, strings.Count(out, "originOfThePanic"), out)
	})
}

func originOfThePanic(ctxT) (int, error) { panic("boom") }

type lineWriter chan string

func (w lineWriter) Write(p []byte) (int, error) {
	w <- string(p)
	return len(p), nil
}

// inChild runs fn in a copy of this test process, and returns what that printed.
func inChild(t *testing.T, godebug string, fn func()) (string, error) {
	t.Helper()
	if runtime.GOARCH == "wasm" {
		t.Skip("no processes here")
	}
	if os.Getenv("TARAI_TEST_CHILD") != "" {
		fn()
		t.SkipNow()
	}
	pattern := "^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+pattern, "-test.timeout="+time.Minute.String())
	cmd.Env = append(os.Environ(), "TARAI_TEST_CHILD=1", "GODEBUG="+godebug)
	out, err := cmd.CombinedOutput()
	return string(out), err
}
