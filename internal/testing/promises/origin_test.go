package promises

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/pool"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
)

// The origin of a panic is the stack of the goroutine on which it began. These tests check that the origin can
// still be seen after the panic has passed to other goroutines (promise 14).

var nilMap map[int]int

// writeNilMap is on one line, so that faultyLine finds the fault.
func writeNilMap(ctxT) (int, error) { nilMap[0] = 1; return 0, nil }

// faultyLine returns the pattern of the frame of fn, a function of one line, in a stack trace.
func faultyLine(fn fnT) string {
	f := runtime.FuncForPC(**(**uintptr)(unsafe.Pointer(&fn)))
	_, line := f.FileLine(f.Entry())
	return fmt.Sprintf(`%s\(.*\)\n\t.*_test.go:%d\b`, f.Name(), line)
}

// recovery is what a deferred function learns of a panic.
type recovery struct {
	value any
	stack string
}

func recoverFrom(fn func()) (r recovery) {
	defer func() { r = recovery{recover(), sched.PanicStack()} }()
	fn()
	return r
}

// viaFuture returns a function that runs fn on another goroutine, and raises its panic by reading a future.
func viaFuture(fn fnT) func() {
	return func() {
		f := future.Go(background, fn)
		<-f.Done()
		_, _ = f.Read(background)
	}
}

// byThief returns an operand that has another worker steal and run fn. It uses no clock, so it works outside a
// bubble.
func byThief(fn fnT) fnT {
	return func(ctx ctxT) (int, error) {
		started := make(chan struct{})
		return 0, par.For(ctx, 2, func(ctx ctxT, i int) error {
			if i == 0 {
				sched.Blocking(ctx, func() { <-started })
				return nil
			}
			close(started)
			_, err := fn(ctx)
			return err
		})
	}
}

func inPool(ctx ctxT, asked bool, fn fnT) {
	p, kind, query := pool.New[int](), pool.NewKind[int]("put"), pool.NewQuery[int, int]("ask")
	pool.Answer(p, query, func(ctx ctxT, _ int) (int, error) { return byThief(fn)(ctx) })
	pool.Handle(p, kind, func(ctx ctxT, _ int) (err error) {
		if asked {
			_, err = query.Ask(ctx, 0, 0).Read(ctx)
		} else {
			_, err = fn(ctx)
		}
		return err
	})
	_, _ = p.Run(ctx, func(ctx ctxT) error { return kind.Put(ctx, 0, 0) })
}

// moreCarriers are the ways, besides carriers, in which a panic changes goroutines.
var moreCarriers = map[string]func(ctx ctxT, fn fnT){
	"no task": func(ctx ctxT, fn fnT) { _, _ = fn(ctx) },
	"200 joins": func(ctx ctxT, fn fnT) {
		for range 200 {
			fn = byThief(fn)
		}
		_, _ = fn(ctx)
	},
	"nested Runs": func(ctx ctxT, fn fnT) {
		_, _ = byThief(func(ctx ctxT) (int, error) { return sched.Run(ctx, byThief(fn), sched.Workers(2)) })(ctx)
	},
	"a plain context": func(ctx ctxT, fn fnT) {
		_, _ = byThief(func(ctxT) (int, error) { viaFuture(fn)(); return 0, nil })(ctx)
	},
	"unread": func(ctx ctxT, fn fnT) {
		_, _ = sched.Run(ctx, func(ctx ctxT) (int, error) { <-future.Go(ctx, fn).Done(); return 0, nil })
	},
	"recovered and raised again": func(ctx ctxT, fn fnT) {
		_, _ = byThief(func(ctx ctxT) (int, error) { return repanicking(ctx, 60, byThief(fn)) })(ctx)
	},
	"raised again where it began": func(ctx ctxT, fn fnT) {
		_, _ = byThief(func(ctx ctxT) (int, error) { return repanicking(ctx, 60, fn) })(ctx)
	},
	"All": func(ctx ctxT, fn fnT) { _, _ = future.All(ctx, untilAborted[int], fn) },
	"Or": func(ctx ctxT, fn fnT) {
		_, _ = plet.Or(ctx, after(tick, value(false)), func(ctx ctxT) (bool, error) { _, err := fn(ctx); return false, err })
	},
	"MapSeq": func(ctx ctxT, fn fnT) {
		for _, err := range par.MapSeq(ctx, slices.Values([]fnT{after(tick, value(0)), fn}), call) {
			if err != nil {
				return
			}
		}
	},
	"SortFunc": func(ctx ctxT, fn fnT) {
		const n = 20_000
		xs := make([]int, n)
		for i := range xs {
			xs[i] = i * 7919 % n
		}
		// The sort must compare 0 with 1, and n-2 with n-1, because they are neighbours. The first comparison keeps
		// its worker busy while a thief reaches the second.
		_ = par.SortFunc(ctx, xs, func(a, b int) int {
			switch a + b {
			case 1:
				time.Sleep(tick)
			case 2*n - 3:
				_, _ = fn(ctx)
			}
			return a - b
		})
	},
	"a handler": func(ctx ctxT, fn fnT) { inPool(ctx, false, fn) },
	"an answer": func(ctx ctxT, fn fnT) { inPool(ctx, true, fn) },
}

func repanicking(ctx ctxT, times int, fn fnT) (int, error) {
	if times == 0 {
		return fn(ctx)
	}
	defer func() { panic(recover()) }()
	return repanicking(ctx, times-1, fn)
}

func assertOriginIsShown(t *testing.T, carry func(fn fnT)) {
	t.Helper()
	own := recoverFrom(func() { carry(originOfThePanic) })
	assert.Equal(t, "boom", own.value)
	assert.Regexp(t, `^panic\(.*\n.*\n`+faultyLine(originOfThePanic), own.stack)

	fault := recoverFrom(func() { carry(writeNilMap) })
	assert.Regexp(t, faultyLine(writeNilMap), fault.stack)
	assert.Equal(t, 1, strings.Count(fault.stack, "writeNilMap"))
	require.Implements(t, (*runtime.Error)(nil), fault.value)
	assert.EqualError(t, fault.value.(error), "assignment to entry in nil map")
	if strings.Contains(fault.stack, "passed on") {
		assert.Regexp(t, faultyLine(writeNilMap), fmt.Sprint(fault.value))
		assert.Equal(t, 1, strings.Count(fmt.Sprint(fault.value), "began in a task"))
	}
}

func TestPromise14Origin(t *testing.T) {
	for _, table := range []map[string]func(ctxT, fnT){carriers, moreCarriers} {
		for name, carry := range table {
			atEveryWorkerCount(t, name, func(t *testing.T, ctx ctxT) {
				assertOriginIsShown(t, func(fn fnT) { carry(ctx, fn) })
			})
		}
	}
	t.Run("on a new stack", func(t *testing.T) {
		var descend func(ctx ctxT, levels int, fn fnT) error
		descend = func(ctx ctxT, levels int, fn fnT) error {
			var frame [64 << 10]byte
			frame[levels] = 1
			err := par.For(ctx, 1, func(ctx ctxT, _ int) (err error) {
				if levels > 0 {
					return descend(ctx, levels-1, fn)
				}
				_, err = fn(ctx)
				return err
			})
			runtime.KeepAlive(&frame)
			return err
		}
		assertOriginIsShown(t, func(fn fnT) { _ = descend(background, 1200, fn) })
		assert.Contains(t, recoverFrom(func() { _ = descend(background, 1200, writeNilMap) }).stack, "OnNewStack")
	})
	t.Run("under the profiler", func(t *testing.T) {
		_, _, err := profile.Record(background, func(ctx ctxT) (int, error) { return future.Go(ctx, writeNilMap).Read(ctx) })
		var panicked *profile.PanicError
		require.ErrorAs(t, err, &panicked)
		assert.Equal(t, recoverFrom(func() { _, _ = writeNilMap(background) }).value, panicked.Value)
		assert.Equal(t, 1, strings.Count(err.Error(), "writeNilMap"))
	})
	t.Run("a crash prints it once", func(t *testing.T) {
		out, err := inChild(t, "", func() { run(2, func(ctx ctxT) { moreCarriers["nested Runs"](ctx, writeNilMap) }) })
		require.Error(t, err)
		assert.Contains(t, out, "panic: assignment to entry in nil map")
		assert.Equal(t, 1, strings.Count(out, "writeNilMap"), out)
	})
}

func sameValueElsewhere(ctxT) (int, error) { panic("boom") }

func TestPromise14OriginsAreNotMixedUp(t *testing.T) {
	t.Run("between goroutines", func(t *testing.T) {
		var requests, recovering sync.WaitGroup
		fns := slices.Repeat([]fnT{originOfThePanic, sameValueElsewhere}, 20)
		recovering.Add(len(fns))
		for _, fn := range fns {
			requests.Go(func() {
				defer func() {
					_ = recover()
					recovering.Done()
					recovering.Wait()
					assert.Regexp(t, faultyLine(fn), sched.PanicStack())
				}()
				viaFuture(fn)()
			})
		}
		requests.Wait()
	})
	t.Run("with an earlier panic", func(t *testing.T) {
		recoverFrom(viaFuture(originOfThePanic))
		assert.Empty(t, sched.PanicStack())
		assert.NotContains(t, recoverFrom(func() { _, _ = sameValueElsewhere(background) }).stack, "originOfThePanic")
	})
	t.Run("with one that the deferred function recovers", func(t *testing.T) {
		defer func() {
			_ = recover()
			assert.Regexp(t, faultyLine(sameValueElsewhere), recoverFrom(viaFuture(sameValueElsewhere)).stack)
			assert.Regexp(t, faultyLine(originOfThePanic), sched.PanicStack())
			assert.NotContains(t, sched.PanicStack(), "sameValueElsewhere")
		}()
		viaFuture(originOfThePanic)()
	})
	t.Run("with one that it replaces", func(t *testing.T) {
		got := recoverFrom(viaFuture(func(ctx ctxT) (int, error) {
			defer func() { _, _ = writeNilMap(ctx) }()
			return byThief(originOfThePanic)(ctx)
		}))
		assert.Regexp(t, faultyLine(writeNilMap), fmt.Sprint(got.value))
	})
	t.Run("origins are not kept alive", func(t *testing.T) {
		preallocateGoroutines(100)
		before := liveHeap()
		for range 500 {
			recoverFrom(viaFuture(panicking(make([]byte, 16<<10))))
		}
		assert.Less(t, liveHeap()-before, int64(32<<10))
	})
}

// ownRuntimeError is a program's type that poses as one of the runtime's.
type ownRuntimeError struct{ error }

func (ownRuntimeError) RuntimeError() {}

func TestPromise14RunTimeErrors(t *testing.T) {
	var nothing any
	both := func(fault func()) (serial, passedOn error) {
		return recoverFrom(fault).value.(error), recoverFrom(viaFuture(func(ctxT) (int, error) { fault(); return 0, nil })).value.(error)
	}
	for name, fault := range map[string]func(){
		"index":          func() { _ = []int{}[len(nilMap)] },
		"division":       func() { nothing = 1 / len(nilMap) },
		"nil pointer":    func() { *(*int)(nil) = 1 },
		"assertion":      func() { _ = nothing.(int) },
		"unhashable key": func() { _ = map[any]int{}[any([]int{})] },
		"nil channel":    func() { close(chan int(nil)) },
		"panic(nil)":     func() { panic(nothing) },
	} {
		t.Run(name, func(t *testing.T) {
			serial, got := both(fault)
			assert.Implements(t, (*runtime.Error)(nil), got)
			assert.Equal(t, serial, errors.Unwrap(got))
			assert.EqualError(t, got, serial.Error())
			assert.NotImplements(t, (*interface{ Addr() uintptr })(nil), got)
			for _, verb := range []string{"%q", "%#v", "%.5s"} {
				assert.Equal(t, fmt.Sprintf(verb, errors.Unwrap(got)), fmt.Sprintf(verb, got))
			}
			var text, json strings.Builder
			slog.New(slog.NewTextHandler(&text, nil)).Error("", "panic", got)
			slog.New(slog.NewJSONHandler(&json, nil)).Error("", "panic", got)
			for _, logged := range []string{fmt.Sprint(got), fmt.Sprintf("%+v", got), fmt.Sprintf("[%s]", got), text.String(), json.String()} {
				assert.Contains(t, logged, serial.Error())
				assert.Contains(t, logged, "TestPromise14RunTimeErrors")
			}
		})
	}
	_, got := both(func() { _ = nothing.(int) })
	assert.ErrorAs(t, got, new(*runtime.TypeAssertionError))
	_, got = both(func() { panic(nothing) })
	assert.ErrorAs(t, got, new(*runtime.PanicNilError))
	serial, got := both(func() { panic(ownRuntimeError{errLeft}) })
	assert.Equal(t, serial, got)

	t.Run("a fault keeps its address", func(t *testing.T) {
		if runtime.GOARCH == "wasm" {
			t.Skip("no signals here")
		}
		const unmapped = 0x8000
		_, got := both(func() {
			defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
			nothing = peek(unmapped)
		})
		require.Implements(t, (*runtime.Error)(nil), got)
		assert.EqualValues(t, unmapped, got.(interface{ Addr() uintptr }).Addr())
		assert.Contains(t, fmt.Sprint(got), "peek")
	})
}

//go:nocheckptr
//go:norace
func peek(address uintptr) byte { return *(*byte)(unsafe.Add(nil, address)) }

func TestPromise14ServerLog(t *testing.T) {
	needsThreads(t)
	logOf := func(fn fnT, middleware func(http.Handler) http.Handler) string {
		var logged bytes.Buffer
		server := httptest.NewUnstartedServer(middleware(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = byThief(byThief(fn))(r.Context())
		})))
		server.Config.ErrorLog = log.New(&logged, "", 0)
		server.Start()
		_, err := server.Client().Get(server.URL) //nolint:bodyclose // there is no response
		require.Error(t, err)
		server.Close()
		return logged.String()
	}
	direct := func(h http.Handler) http.Handler { return h }
	timed := func(h http.Handler) http.Handler { return http.TimeoutHandler(h, time.Minute, "") }
	for _, middleware := range []func(http.Handler) http.Handler{direct, timed} {
		assert.Regexp(t, `(?s)^http: panic serving \S+: assignment to entry in nil map\n.*`+faultyLine(writeNilMap), logOf(writeNilMap, middleware))
		assert.Empty(t, logOf(panicking(http.ErrAbortHandler), middleware))
	}
}
