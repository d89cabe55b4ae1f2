package promises

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// These tests are about a task's context, and the checks for abort (promises 12 and 13).

// foreign is a context of a type that Tarai does not know.
type foreign struct{ context.Context }

// wrappers put one more layer on a context.
var wrappers = map[string]func(*testing.T, ctxT) ctxT{
	"nothing":   func(_ *testing.T, ctx ctxT) ctxT { return ctx },
	"WithValue": func(_ *testing.T, ctx ctxT) ctxT { return context.WithValue(ctx, foreign{}, 0) },
	"foreign":   func(_ *testing.T, ctx ctxT) ctxT { return foreign{ctx} },
	"WithFlag":  func(_ *testing.T, ctx ctxT) ctxT { ctx, _ = abort.WithFlag(ctx); return ctx },
	"WithCancel": func(t *testing.T, ctx ctxT) ctxT {
		ctx, cancel := context.WithCancel(ctx)
		t.Cleanup(cancel)
		return ctx
	},
	"WithCancel of WithFlag": func(t *testing.T, ctx ctxT) ctxT {
		ctx, _ = abort.WithFlag(ctx)
		ctx, cancel := context.WithCancel(context.WithValue(ctx, foreign{}, 0))
		t.Cleanup(cancel)
		return ctx
	},
}

// nest calls fn at the bottom of depth futures, with wrap between them.
func nest(ctx ctxT, depth int, wrap func(ctxT) ctxT, fn fnT) (int, error) {
	if ctx = wrap(ctx); depth == 0 {
		return fn(ctx)
	}
	return future.New(ctx, func(ctx ctxT) (int, error) { return nest(ctx, depth-1, wrap, fn) }).Read(ctx)
}

func TestPromise12RequestedWhileAFlagPassesOnACancel(t *testing.T) {
	for range sized(10, 3) {
		outer, cancel := context.WithCancel(background)
		flagged, _ := abort.WithFlag(outer)
		done, derived := flagged.Done(), make([]ctxT, 5000)
		for i := range derived {
			derived[i] = wrappers["WithCancel"](t, flagged)
		}
		cancel()
		for !isClosed(done) { // another goroutine closes done first, and cancels the derived contexts next
			runtime.Gosched()
		}
		require.False(t, slices.ContainsFunc(derived, func(ctx ctxT) bool { return !abort.Requested(ctx) }))
	}
}

func TestPromise12RealContext(t *testing.T) {
	for wrapper, wrap := range wrappers {
		for _, how := range []string{"Abort", "Raise", "cancel"} {
			for _, early := range []bool{false, true} {
				bubble(t, fmt.Sprintf("%s through %s, Done taken early %v", how, wrapper, early), func(t *testing.T) {
					deadline := time.Now().Add(time.Hour)
					outer, release := context.WithDeadline(context.WithValue(background, key{}, "value"), deadline)
					defer release()
					outer, cancel := context.WithCancelCause(outer)
					defer cancel(nil)
					outer, flag := abort.WithFlag(outer)

					bottom, finish := make(chan ctxT), make(chan struct{})
					top := future.New(outer, func(ctx ctxT) (int, error) {
						return nest(ctx, 100, func(ctx ctxT) ctxT { return wrap(t, ctx) }, func(ctx ctxT) (int, error) {
							bottom <- ctx
							<-finish
							return 0, nil
						})
					})
					ctx := <-bottom
					defer close(finish)

					got, ok := ctx.Deadline()
					assert.Equal(t, []any{deadline, true, "value"}, []any{got, ok, ctx.Value(key{})})
					assert.False(t, abort.Requested(ctx))
					require.NoError(t, abort.Check(ctx))
					var done <-chan struct{}
					if early {
						done = ctx.Done()
					}

					cause := abort.ErrAborted
					switch how {
					case "Abort":
						top.Abort()
					case "Raise":
						flag.Raise()
					default:
						cause = errLeft
						cancel(cause)
					}
					assert.True(t, abort.Requested(ctx))
					assert.Equal(t, []error{context.Canceled, cause, cause}, []error{ctx.Err(), context.Cause(ctx), abort.Check(ctx)})
					assert.True(t, isClosed(ctx.Done()))
					assert.True(t, !early || done == ctx.Done())

					cancel(errRight)
					top.Abort()
					assert.Equal(t, cause, context.Cause(ctx), "the first cause stands")
				})
			}
		}
	}
	bubble(t, "derived contexts end at once, and need no goroutine", func(t *testing.T) {
		outer, cancel := context.WithCancelCause(background)
		_, _ = sched.Run(outer, func(ctx ctxT) (int, error) {
			before := bubbleGoroutines(t)
			derived, release := context.WithCancel(context.WithValue(ctx, key{}, 0))
			defer release()
			assert.LessOrEqual(t, bubbleGoroutines(t), before)
			cancel(errLeft)
			assert.Equal(t, errLeft, context.Cause(derived))
			return 0, nil
		})
	})
	bubble(t, "a deadline", func(t *testing.T) {
		outer, cancel := context.WithTimeout(background, tick)
		defer cancel()
		_, err := future.New(outer, func(ctx ctxT) (int, error) {
			<-ctx.Done()
			return 0, ctx.Err()
		}).Read(background)
		assert.Equal(t, context.DeadlineExceeded, err)
	})
	bubble(t, "a deadline above a flag", func(t *testing.T) {
		outer, cancel := context.WithTimeoutCause(background, tick, errLeft)
		defer cancel()
		ctx, _ := abort.WithFlag(outer)
		derived, release := context.WithCancel(ctx)
		defer release()
		<-derived.Done()
		assert.Equal(t, []error{context.DeadlineExceeded, errLeft}, []error{derived.Err(), context.Cause(derived)})
	})
	atEveryWorkerCount(t, "shared between goroutines", func(t *testing.T, ctx ctxT) {
		var users sync.WaitGroup
		check := func() {
			v, err := fib(ctx, 15)
			assert.Equal(t, []any{610, nil, 7}, []any{v, err, read(t, future.New(ctx, value(7)))})
		}
		for range 8 {
			users.Go(check)
		}
		check()
		users.Wait()
	})
	onWorkers(t, "a future under a context that has ended is cancelled", 2, func(t *testing.T, ctx ctxT) {
		kept := read(t, future.New(ctx, func(ctx ctxT) (ctxT, error) { ctx.Done(); return ctx, nil }))
		<-kept.Done()
		_, err := future.New(kept, value(1)).Read(ctx)
		assert.Equal(t, context.Canceled, err)
	})
	onWorkers(t, "never reused", 2, func(t *testing.T, ctx ctxT) {
		var kept []ctxT
		keep := func(ctx ctxT) (int, error) { kept = append(kept, ctx); return 0, nil }
		_, _, _, _ = specmv.Let(ctx, after(tick, value(0)), never, keep)
		_, _, _, _ = specmv.Let(ctx, after(tick, value(0)), always, keep)
		assert.Equal(t, []bool{true, false}, []bool{abort.Requested(kept[0]), abort.Requested(kept[1])})
	})
	t.Run("a channel or AfterFunc outlives the flag's context", func(t *testing.T) {
		outer, cancel := context.WithCancel(background)
		flagged := func() ctxT { ctx, _ := abort.WithFlag(outer); return ctx }
		done, called := flagged().Done(), make(chan struct{})
		context.AfterFunc(flagged(), func() { close(called) })
		liveHeap()
		assert.False(t, isClosed(done) || isClosed(called))
		cancel()
		<-done
		<-called
	})
}

func TestPromise13EveryForkChecks(t *testing.T) {
	var p probe
	op, test := watch(&p, value(1)), watch(&p, value(true))
	errOf := func(results ...any) any { return results[len(results)-1] }
	forks := map[string]func(ctx ctxT) any{
		"Let2":  func(ctx ctxT) any { return errOf(plet.Let2(ctx, op, op)) },
		"Let3":  func(ctx ctxT) any { return errOf(plet.Let3(ctx, op, op, op)) },
		"Args2": func(ctx ctxT) any { return errOf(plet.Args2(ctx, call, op, op)) },
		"And":   func(ctx ctxT) any { return errOf(plet.And(ctx, test, test)) },
		"Or":    func(ctx ctxT) any { return errOf(plet.Or(ctx)) },
		"Plus": func(ctx ctxT) any {
			return errOf(plet.Plus(ctx, func(ctx ctxT, _ *plet.Scope) (int, error) { return op(ctx) }))
		},
		"Let":   func(ctx ctxT) any { return errOf(specmv.Let(ctx, op, always, op)) },
		"Until": func(ctx ctxT) any { return errOf(specmv.Until(ctx, []fnT{op}, call, never)) },
		"First": func(ctx ctxT) any { return errOf(specmv.First(ctx, []fnT{op, op}, find)) },
		"New":   func(ctx ctxT) any { return errOf(future.New(ctx, op).Read(background)) },
		"Go":    func(ctx ctxT) any { return errOf(future.Go(ctx, op).Read(background)) },
		"All":   func(ctx ctxT) any { return errOf(future.All(ctx, op)) },
		"Any":   func(ctx ctxT) any { return errOf(future.Any(ctx, op)) },
		"Run":   func(ctx ctxT) any { return errOf(sched.Run(ctx, op)) },
	}
	for name, fork := range forks {
		bubble(t, name, func(t *testing.T) {
			outer, cancel := context.WithCancelCause(background)
			_, _ = sched.Run(outer, func(ctx ctxT) (int, error) {
				flagged, flag := abort.WithFlag(ctx)
				flag.Raise()
				assert.Equal(t, abort.ErrAborted, fork(flagged))
				cancel(errLeft)
				assert.Equal(t, errLeft, fork(ctx))
				return 0, nil
			})
			assert.Equal(t, errLeft, fork(outer))
			assert.Zero(t, p.starts.Load())
		})
	}
	onWorkers(t, "every join checks too", 1, func(t *testing.T, ctx ctxT) {
		ctx, flag := abort.WithFlag(ctx)
		var leaves atomic.Int32
		_, err := leftDeep(ctx, 1000, func(ctxT) (int, error) {
			if leaves.Inc() == 10 {
				flag.Raise()
			}
			return 1, nil
		})
		synctest.Wait()
		assert.Equal(t, []any{abort.ErrAborted, int32(10)}, []any{err, leaves.Load()})
	})
}
