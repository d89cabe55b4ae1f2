package promises

import (
	"cmp"
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// These tests check that the promises also hold for elided forks. Computing takes no time in a bubble, so
// after a warm-up a worker elides every fork whose operands do not sleep.

// A form runs two operands through one combinator, and returns the sum of the combinator's results. It passes
// the combinator the same functions at every call, so the scheduler cannot tell a long operand from the short
// ones of the warm-up.
type form func(ctx ctxT, a, b fnT) (int, error)

// forms has each combinator of plet and specmv that may be elided.
var forms = map[string]form{
	"plet.Args2": func(ctx ctxT, a, b fnT) (int, error) {
		x, y, err := plet.Args2(ctx, call, a, b)
		return x + y, err
	},
	"plet.Let2": func(ctx ctxT, a, b fnT) (int, error) {
		x, y, err := plet.Let2(ctx, a, indirect(b))
		return x + y, err
	},
	"plet.Let3, first two": func(ctx ctxT, a, b fnT) (int, error) {
		x, y, z, err := plet.Let3(ctx, a, indirect(b), value(0))
		return x + y + z, err
	},
	"plet.Let3, last two": func(ctx ctxT, a, b fnT) (int, error) {
		x, y, z, err := plet.Let3(ctx, value(0), indirect(a), indirect(b))
		return x + y + z, err
	},
	"plet.Fold": func(ctx ctxT, a, b fnT) (int, error) { return plet.Fold(ctx, 0, []fnT{a, b}, callOn, add[int]) },
	"specmv.Let": func(ctx ctxT, a, b fnT) (int, error) {
		x, y, _, err := specmv.Let(ctx, a, always, indirect(b))
		return x + y, err
	},
	"specmv.Let2": func(ctx ctxT, a, b fnT) (int, error) {
		x, y, z, _, err := specmv.Let2(ctx, a, always, func(ctx ctxT) (int, int, error) {
			v, err := b(ctx)
			return 2 * v, -v, err
		})
		return x + y + z, err
	},
	"specmv.LetOn": func(ctx ctxT, a, b fnT) (int, error) {
		x, y, _, err := specmv.LetOn(ctx, b, func(ctx ctxT, _ fnT) (int, error) { return a(ctx) }, always, call)
		return x + y, err
	},
	"specmv.Until": func(ctx ctxT, a, b fnT) (int, error) { return sumOf(specmv.Until(ctx, []fnT{a, b}, call, never)) },
	"specmv.UntilOn": func(ctx ctxT, a, b fnT) (int, error) {
		return sumOf(specmv.UntilOn(ctx, 0, []fnT{a, b}, callOn, never))
	},
	"specmv.First": func(ctx ctxT, a, b fnT) (int, error) {
		v, _, err := specmv.First(ctx, []fnT{a, b}, find)
		return v, err
	},
	"specmv.FirstOn": func(ctx ctxT, a, b fnT) (int, error) {
		v, _, err := specmv.FirstOn(ctx, 0, []fnT{a, b}, findOn)
		return v, err
	},
	"specmv.Backtrack": func(ctx ctxT, a, b fnT) (int, error) {
		v, _, err := specmv.Backtrack(ctx, noState{}, []fnT{a, b}, func(ctx ctxT, _ noState, fn fnT) (int, bool, error) { return find(ctx, fn) })
		return v, err
	},
	"specmv.BacktrackFold": func(ctx ctxT, a, b fnT) (int, error) {
		return specmv.BacktrackFold(ctx, noState{}, []fnT{a, b}, func(ctx ctxT, _ noState, fn fnT) (int, error) { return fn(ctx) }, add[int])
	},
	"specmv.Any": func(ctx ctxT, a, b fnT) (int, error) {
		return unpack(specmv.Any(ctx, []fnT{a, b}, func(ctx ctxT, fn fnT) (packed, bool, error) { return findOrFail(ctx, noState{}, fn) }))
	},
	"specmv.AnyOn": func(ctx ctxT, a, b fnT) (int, error) {
		return unpack(specmv.AnyOn(ctx, noState{}, []fnT{a, b}, findOrFail))
	},
	"specmv.BacktrackAny": func(ctx ctxT, a, b fnT) (int, error) {
		return unpack(specmv.BacktrackAny(ctx, noState{}, []fnT{a, b}, findOrFail))
	},
}

// packed carries an error inside a solution. An error alone does not end specmv.Any, as it ends the other
// forms.
type packed struct {
	value int
	err   error
}

func findOrFail(ctx ctxT, _ noState, fn fnT) (packed, bool, error) {
	v, found, err := find(ctx, fn)
	return packed{max(v, 0), err}, found || err != nil, nil
}

func unpack(p packed, _ bool, err error) (int, error) { return p.value, cmp.Or(p.err, err) }

//go:noinline
func indirect(fn fnT) fnT { return func(ctx ctxT) (int, error) { return fn(ctx) } }

// warmUps is more forks than a worker needs to start eliding.
const warmUps = 300

// warmUp forks often enough that, in a bubble, f's next fork under ctx is elided.
func (f form) warmUp(ctx ctxT) {
	for range warmUps {
		_, _ = f(ctx, value(0), value(0))
	}
}

// eliding runs fn as a subtest in a bubble, on one worker. It asserts that forks were elided, so fn must warm
// up a form.
func eliding(t *testing.T, name string, fn func(t *testing.T, ctx ctxT)) {
	t.Helper()
	bubble(t, name, func(t *testing.T) {
		assert.Greater(t, run(1, func(ctx ctxT) { fn(t, ctx) }).Elided, int64(warmUps/2))
	})
}

func TestPromise01ElidedForksGiveTheSerialAnswer(t *testing.T) {
	for name, f := range forms {
		for layer, wrap := range wrappers {
			eliding(t, name+" under "+layer, func(t *testing.T, ctx ctxT) {
				ctx = wrap(t, ctx)
				var unneeded probe
				for _, c := range []struct {
					a, b fnT
					want []any
				}{
					{value(0), value(7), []any{7, nil}},
					{value(0), failing(errRight), []any{0, errRight}},
					{failing(errLeft), watch(&unneeded, failing(errRight)), []any{0, errLeft}},
				} {
					f.warmUp(ctx)
					v, err := f(ctx, c.a, c.b)
					assert.Equal(t, c.want, []any{v, err})
				}
				assert.Zero(t, unneeded.starts.Load())
				assert.PanicsWithValue(t, "boom", func() { _, _ = f(ctx, value(0), panicking("boom")) })
			})
		}
	}
}

// inFuture calls fn in a new future, passes that future to fn, and waits for it.
func inFuture(ctx ctxT, fn func(ctx ctxT, self *future.Future[int])) {
	self := make(chan *future.Future[int], 1)
	f := future.New(ctx, func(ctx ctxT) (int, error) { fn(ctx, <-self); return 0, nil })
	self <- f
	<-f.Done()
}

// waysToEnd each call fn with a context, a function that ends it, and the cause with which it then ends.
var waysToEnd = map[string]func(ctx ctxT, fn func(ctx ctxT, end func(), cause error)){
	"an abort": func(ctx ctxT, fn func(ctxT, func(), error)) {
		inFuture(ctx, func(ctx ctxT, self *future.Future[int]) { fn(ctx, self.Abort, abort.ErrAborted) })
	},
	"an abort above": func(ctx ctxT, fn func(ctxT, func(), error)) {
		inFuture(ctx, func(ctx ctxT, outer *future.Future[int]) {
			inFuture(ctx, func(ctx ctxT, _ *future.Future[int]) { fn(ctx, outer.Abort, abort.ErrAborted) })
		})
	},
	"a flag": func(ctx ctxT, fn func(ctxT, func(), error)) {
		ctx, flag := abort.WithFlag(ctx)
		fn(ctx, flag.Raise, abort.ErrAborted)
	},
	"a flag above": func(ctx ctxT, fn func(ctxT, func(), error)) {
		ctx, flag := abort.WithFlag(ctx)
		inFuture(ctx, func(ctx ctxT, _ *future.Future[int]) { fn(ctx, flag.Raise, abort.ErrAborted) })
	},
	"a cancel": func(ctx ctxT, fn func(ctxT, func(), error)) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		fn(ctx, func() { cancel(errLeft) }, errLeft)
	},
	"a cancel above": func(ctx ctxT, fn func(ctxT, func(), error)) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		inFuture(ctx, func(ctx ctxT, _ *future.Future[int]) { fn(ctx, func() { cancel(errLeft) }, errLeft) })
	},
}

func TestPromise13TheNextForkStopsDuringElision(t *testing.T) {
	for name, f := range forms {
		for way, under := range waysToEnd {
			for _, layer := range []string{"nothing", "WithValue", "WithFlag"} {
				eliding(t, fmt.Sprintf("%s, by %s, under %s", name, way, layer), func(t *testing.T, ctx ctxT) {
					var next probe
					var got, want error
					under(ctx, func(ctx ctxT, end func(), cause error) {
						ctx, want = wrappers[layer](t, ctx), cause
						f.warmUp(ctx)
						end()
						_, got = f(ctx, watch(&next, value(0)), watch(&next, value(0)))
					})
					require.Error(t, got)
					assert.Equal(t, want, got)
					assert.Zero(t, next.starts.Load())
				})
			}
		}
	}
}

func TestPromise04AnyOperandDecidesInsideFineGrainedWork(t *testing.T) {
	for decisive, combine := range map[bool]func(ctxT, ...func(ctxT) (bool, error)) (bool, error){false: plet.And, true: plet.Or} {
		for _, workers := range []int{3, 8} {
			bubble(t, fmt.Sprintf("%v on %d", decisive, workers), func(t *testing.T) {
				stats := run(workers, func(ctx ctxT) {
					// Every call passes the same functions, and all but a few calls are fine-grained.
					for i := range 2000 {
						operand := func(at int) func(ctxT) (bool, error) {
							return func(ctx ctxT) (bool, error) {
								if i%500 >= 497 && i%3 != at {
									return untilAborted[bool](ctx)
								}
								_, err := fib(ctx, 5)
								return (i%3 == at) == decisive, err
							}
						}
						_, err := forms["plet.Args2"](ctx, value(0), func(ctx ctxT) (int, error) {
							answer, err := combine(ctx, operand(0), operand(1), operand(2))
							assert.Equal(t, decisive, answer)
							return 0, err
						})
						require.NoError(t, err)
					}
				})
				assert.Positive(t, stats.Elided)
			})
		}
	}
}

func TestStatsCountElidedForks(t *testing.T) {
	const forks = 10_945 // in fib(20)
	fineGrained := func(ctx ctxT) (int, error) { return fib(ctx, 20) }
	bubble(t, "nearly all forks of a fine-grained recursion", func(t *testing.T) {
		assert.InDelta(t, forks-150, run(1, func(ctx ctxT) { _, _ = fineGrained(ctx) }).Elided, 150)
	})
	bubble(t, "a nested Run counts in both Runs", func(t *testing.T) {
		var inner sched.Stats
		outer := run(1, func(ctx ctxT) { _, _ = sched.Run(ctx, fineGrained, sched.WithStats(&inner)) })
		assert.Positive(t, inner.Elided)
		assert.Equal(t, inner.Elided, outer.Elided)
	})
	for name, f := range forms {
		bubble(t, "none of "+name+" if its operands are long", func(t *testing.T) {
			assert.Zero(t, run(1, func(ctx ctxT) {
				for range warmUps {
					_, _ = f(ctx, after(time.Millisecond, value(0)), after(time.Millisecond, value(0)))
				}
			}).Elided)
		})
	}
	bubble(t, "one for each item of a loop", func(t *testing.T) {
		elided := func(items int) int64 {
			return run(1, func(ctx ctxT) {
				_, _ = plet.Fold(ctx, 0, indexes(items), func(_ ctxT, _, i int) (int, error) { return i, nil }, add[int])
			}).Elided
		}
		assert.EqualValues(t, 1000, elided(6000)-elided(5000))
	})
}

// A contextKeeper forks with the context that it has stored, and ignores the one that its operands receive.
type contextKeeper struct {
	ctx  ctxT
	leaf fnT
}

func (k *contextKeeper) sum(ctx ctxT, depth int) (int, error) {
	if depth == 0 {
		return k.leaf(ctx)
	}
	a, b, err := plet.Args2(k.ctx, k.sum, depth-1, depth-1) //tarai:ignore forks under a kept context are what is tested
	return a + b, err
}

func TestNestedCallsWithOneKeptContext(t *testing.T) {
	bubble(t, "give the serial answer", func(t *testing.T) {
		v, err := (&contextKeeper{t.Context(), value(1)}).sum(t.Context(), 14)
		assert.Equal(t, []any{1 << 14, nil}, []any{v, err})
	})
	bubble(t, "stop when it is cancelled", func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(background)
		defer cancel(nil)
		var p probe
		_, err := (&contextKeeper{ctx, watch(&p, func(ctxT) (int, error) {
			if p.starts.Load() >= 5000 {
				cancel(errLeft)
			}
			return 1, nil
		})}).sum(ctx, 40)
		assert.Equal(t, errLeft, err)
		assert.Equal(t, p.starts.Load(), p.stops.Load())
	})
	bubble(t, "carry a panic and a Goexit", func(t *testing.T) {
		assert.PanicsWithValue(t, "boom", func() { _, _ = (&contextKeeper{background, after(tick, panicking("boom"))}).sum(background, 3) })
		assert.True(t, endsGoroutine(func() { _, _ = (&contextKeeper{background, after(tick, exiting)}).sum(background, 3) }))
	})
	onWorkers(t, "share the workers of its Run", 4, func(t *testing.T, ctx ctxT) {
		var g gauge
		_, _ = (&contextKeeper{ctx, g.sleep}).sum(ctx, 5)
		assert.EqualValues(t, 4, g.peak.Load())
	})
	bubble(t, "heed another context that is given in between", func(t *testing.T) {
		ended, cancel := context.WithCancelCause(background)
		cancel(errLeft)
		v, err := (&contextKeeper{background, func(ctxT) (int, error) {
			_, err := (&contextKeeper{ended, value(1)}).sum(ended, 1)
			assert.Equal(t, errLeft, err)
			return 1, nil
		}}).sum(background, 10)
		assert.Equal(t, []any{1 << 10, nil}, []any{v, err})
	})
}

func TestPromise20AFinishedForkKeepsNothing(t *testing.T) {
	for name, f := range forms {
		for path, before := range map[string]func(ctxT){"published": func(ctxT) {}, "elided": f.warmUp} {
			for how, left := range map[string]fnT{"returns": after(tick, value(0)), "fails": after(tick, failing(errLeft))} {
				for _, workers := range []int{1, 2} {
					onWorkers(t, fmt.Sprintf("%s, %s, that %s on %d", name, path, how, workers), workers, func(t *testing.T, ctx ctxT) {
						before(ctx)
						right, held := holding()
						_, _ = f(ctx, left, right)
						assert.True(t, collected(held))
					})
				}
			}
		}
	}
}
