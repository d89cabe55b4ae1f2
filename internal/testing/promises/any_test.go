package promises

import (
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

// These tests are about specmv.Any, which returns whichever solution is found first (promise 23).

// anyOf returns an operand that runs the items under specmv.Any. A positive result is a solution.
func anyOf(items ...fnT) fnT {
	return func(ctx ctxT) (int, error) {
		v, _, err := specmv.Any(ctx, items, find)
		return v, err
	}
}

func TestPromise23AnyReturnsTheFirstSolutionInTime(t *testing.T) {
	miss, forever := value(0), untilAborted[int]
	for name, c := range map[string]struct {
		search fnT
		want   int
		err    error
		ticks  time.Duration
	}{
		"no items":                                {search: anyOf()},
		"a solution on the right":                 {search: anyOf(forever, after(tick, value(2))), want: 2, ticks: 1},
		"a solution on the left":                  {search: anyOf(after(tick, value(1)), forever), want: 1, ticks: 1},
		"a solution among thieves":                {search: anyOf(forever, forever, after(tick, value(3)), forever), want: 3, ticks: 1},
		"the caller finds later":                  {search: anyOf(after(2*tick, value(1)), after(tick, value(2))), want: 2, ticks: 2},
		"a thief finds later":                     {search: anyOf(after(tick, value(1)), after(2*tick, value(2))), want: 1, ticks: 2},
		"a thief to the left finds later":         {search: anyOf(forever, after(2*tick, value(2)), after(tick, value(3))), want: 3, ticks: 2},
		"a solution outranks errors":              {search: anyOf(after(tick, failing(errLeft)), failing(errRight), after(2*tick, value(3))), want: 3, ticks: 2},
		"the leftmost error":                      {search: anyOf(after(tick, failing(errLeft)), failing(errRight)), err: errLeft, ticks: 1},
		"the leftmost of thieves' errors":         {search: anyOf(after(tick, miss), after(2*tick, failing(errLeft)), failing(errRight)), err: errLeft, ticks: 2},
		"a solution with an error is no solution": {search: anyOf(after(tick, miss), func(ctxT) (int, error) { return 2, errRight }), err: errRight, ticks: 1},
		"a solution drops a panic on its right":   {search: anyOf(after(tick, value(1)), panicking("boom")), want: 1, ticks: 1},
		"a solution drops a Goexit":               {search: anyOf(after(tick, value(1)), exiting), want: 1, ticks: 1},
		"a stopped thief's panic":                 {search: anyOf(forever, after(2*tick, panicking("boom")), after(tick, value(3))), want: 3, ticks: 2},
		"a panic behind a stopped item":           {search: anyOf(anyOf(forever, panicking("boom")), after(tick, value(2))), want: 2, ticks: 1},
		"a panic behind a stopped thief":          {search: anyOf(anyOf(after(tick, miss), forever, panicking("boom")), after(2*tick, value(2))), want: 2, ticks: 2},
	} {
		check := func(t *testing.T, ctx ctxT) {
			began := time.Now()
			v, err := c.search(ctx)
			assert.Equal(t, []any{c.want, c.err, c.ticks * tick}, []any{v, err, time.Since(began)})
			assert.NoError(t, ctx.Err(), "the caller goes on")
		}
		onWorkers(t, name, 8, check)
		onWorkers(t, name+", under a limit", 8, func(t *testing.T, ctx ctxT) { check(t, sched.Limit(ctx, 4)) })
	}
}

func TestPromise23AnyRaisesAPanicThatTheSerialProgramWould(t *testing.T) {
	atEveryWorkerCount(t, "panic", func(t *testing.T, ctx ctxT) {
		search := anyOf(after(3*tick, failing(errLeft)), after(tick, panicking("boom")), after(2*tick, value(3)))
		assert.PanicsWithValue(t, "boom", func() { _, _ = search(ctx) })
	})
	bubble(t, "Goexit", func(t *testing.T) {
		assert.True(t, endsGoroutine(func() { run(2, func(ctx ctxT) { _, _ = anyOf(after(tick, value(0)), exiting)(ctx) }) }))
	})
	onWorkers(t, "a panic on the caller's goroutine, even after a thief has won", 2, func(t *testing.T, ctx ctxT) {
		search := anyOf(after(2*tick, panicking("boom")), after(tick, value(2)))
		assert.PanicsWithValue(t, "boom", func() { _, _ = search(ctx) })
		assert.PanicsWithValue(t, "boom", func() { _, _ = search(sched.Limit(ctx, 2)) })
	})
	bubble(t, "other panics are counted", func(t *testing.T) {
		stats := run(8, func(ctx ctxT) {
			_, _ = anyOf(untilAborted[int], after(2*tick, panicking(1)), after(tick, value(3)), after(2*tick, panicking(2)))(ctx)
		})
		assert.EqualValues(t, 2, stats.DroppedPanics)
	})
}

func TestPromise23AnyUnderALimitNeedsOnlyItsLeftmostItem(t *testing.T) {
	onWorkers(t, "a Goexit that is discarded", 4, func(t *testing.T, ctx ctxT) {
		search := anyOf(after(tick, value(0)), after(4*tick, value(2)), exiting)
		assert.False(t, endsGoroutine(func() { _, _ = search(sched.Limit(ctx, 2)) }))
	})
	onWorkers(t, "a runaway item waits", 4, func(t *testing.T, ctx ctxT) {
		const endless = 10_000 // levels of over 4 kB each, which is far more stack than speculative work may hold
		var descend func(ctx ctxT, depth int) (int, error)
		deepest := 0
		descend = func(ctx ctxT, depth int) (int, error) {
			if depth < 0 || depth == endless {
				return 0, nil
			}
			var frame [4096]byte
			deepest, frame[depth%len(frame)] = depth, 1
			below, _, err := plet.Args2(ctx, descend, depth+1, -1)
			return below + int(frame[deepest%len(frame)]), err
		}
		v, err := anyOf(after(time.Millisecond, value(1)), func(ctx ctxT) (int, error) { return 0, errorOf(descend(ctx, 0)) })(sched.Limit(ctx, 2))
		assert.Equal(t, []any{1, nil}, []any{v, err})
		assert.Positive(t, deepest)
		assert.Less(t, deepest, endless/2)
	})
}

func TestPromise23AnyStopsEveryLevel(t *testing.T) {
	const levels = 20
	for _, schedule := range schedules {
		bubble(t, fmt.Sprint(schedule), func(t *testing.T) {
			var losers probe
			search := after(tick, value(7))
			for range levels {
				search = anyOf(anyOf(watch(&losers, untilAborted[int]), watch(&losers, untilAborted[int])), search)
			}
			began := time.Now()
			v, err := sched.Run(background, search, sched.Workers(64), sched.WithSchedule(schedule))
			assert.Equal(t, []any{7, nil, tick}, []any{v, err, time.Since(began)})
			assert.EqualValues(t, 2*levels, losers.stops.Load())
		})
	}
}

func TestPromise23AnyFindsBehindAnEndlessFineGrainedSearch(t *testing.T) {
	needsThreads(t)
	var endless func(ctx ctxT, _ noState, depth int) (int, bool, error)
	endless = func(ctx ctxT, _ noState, depth int) (int, bool, error) {
		if depth == 0 {
			return 0, false, nil
		}
		return specmv.BacktrackAny(ctx, noState{}, []int{depth - 1, depth - 1}, endless)
	}
	left := func(ctx ctxT) (int, error) { v, _, err := endless(ctx, noState{}, 60); return v, err }
	run(2, func(ctx ctxT) {
		for range sized(20, 4) {
			v, err := anyOf(left, func(ctx ctxT) (int, error) { return fib(ctx, 20) })(ctx)
			assert.Equal(t, []any{6765, nil}, []any{v, err})
		}
	})
}

func TestPromise23AnyInsideAnyStopsOnlyItself(t *testing.T) {
	onWorkers(t, "a solution that the outer item rejects", 8, func(t *testing.T, ctx ctxT) {
		rejecting := func(ctx ctxT) (int, error) {
			v, err := anyOf(untilAborted[int], after(tick, value(5)))(ctx)
			assert.Equal(t, 5, v)
			return 0, err
		}
		slow := after(2*tick, func(ctx ctxT) (int, error) { return 1, abort.Check(ctx) })
		for _, search := range []fnT{anyOf(slow, rejecting), anyOf(rejecting, slow)} {
			v, err := search(ctx)
			assert.Equal(t, []any{1, nil}, []any{v, err})
		}
	})
}

func TestPromise23AnyKeepsOnlyTheWinnersFutures(t *testing.T) {
	for winner := range 3 {
		onWorkers(t, fmt.Sprint("item ", winner), 16, func(t *testing.T, ctx ctxT) {
			var made [3]*future.Future[int]
			items := make([]fnT, len(made))
			for i := range items {
				items[i] = func(ctx ctxT) (int, error) {
					made[i] = future.New(ctx, after(5*tick, func(ctx ctxT) (int, error) { return 1, abort.Check(ctx) }))
					if i == winner {
						return after(tick, value(1))(ctx)
					}
					return untilAborted[int](ctx)
				}
			}
			_, _ = anyOf(items...)(ctx)
			_, _ = anyOf(untilAborted[int], after(tick, value(1)))(ctx) // this search's abort must not reach the futures
			for i, f := range made {
				if i == winner {
					assert.Equal(t, 1, read(t, f))
				} else {
					requireAborted(t, f)
				}
			}
		})
	}
}

// An item may keep its context after Any has returned. Any reuses contexts, which must not show in a kept one.
func TestPromise23AnyLeavesAKeptContextValid(t *testing.T) {
	keep := func(ctx ctxT) (kept ctxT) {
		_, _ = anyOf(func(ctx ctxT) (int, error) { kept = ctx; return after(tick, value(0))(ctx) }, value(0))(ctx)
		return kept
	}
	onWorkers(t, "its values stay", 2, func(t *testing.T, ctx ctxT) {
		first, second := keep(context.WithValue(ctx, key{}, 1)), keep(context.WithValue(ctx, key{}, 2))
		assert.Equal(t, []any{1, 2}, []any{first.Value(key{}), second.Value(key{})})
	})
	onWorkers(t, "one that has ended stays so", 2, func(t *testing.T, ctx ctxT) {
		var stopped ctxT
		_, _ = anyOf(func(ctx ctxT) (int, error) { stopped = ctx; return after(2*tick, value(0))(ctx) }, after(tick, value(1)))(ctx)
		assert.NoError(t, keep(ctx).Err())
		assert.Error(t, stopped.Err())
	})
	onWorkers(t, "a later search does not abort a winner's", 2, func(t *testing.T, ctx ctxT) {
		var won ctxT
		_, _ = anyOf(func(ctx ctxT) (int, error) { won = ctx; return 1, nil }, after(tick, value(0)))(ctx)
		_, _ = anyOf(after(2*tick, value(0)), value(1))(ctx)
		assert.NoError(t, won.Err())
	})
	onWorkers(t, "an abort above reaches it", 2, func(t *testing.T, ctx ctxT) {
		inFuture(ctx, func(ctx ctxT, self *future.Future[int]) {
			kept := keep(ctx)
			self.Abort()
			assert.Nil(t, keep(ctx), "no item runs")
			assert.Error(t, kept.Err())
		})
	})
	onWorkers(t, "it does not keep a wrapper alive", 1, func(t *testing.T, ctx ctxT) {
		big, held := holding()
		_, _ = anyOf(after(tick, value(0)), anyOf(value(0), value(0)))(context.WithValue(ctx, key{}, big))
		assert.True(t, collected(held))
	})
}

func TestPromise23AnyStopsALongLoopWhenCancelled(t *testing.T) {
	atEveryWorkerCount(t, "cancel", func(t *testing.T, ctx ctxT) {
		ctx, cancel := context.WithCancelCause(ctx)
		time.AfterFunc(3*tick+1, func() { cancel(errLeft) })
		var p probe
		var stats sched.Stats
		_, err := sched.Run(ctx, func(ctx ctxT) (int, error) {
			v, _, err := specmv.Any(ctx, make([]int, 100_000), func(ctx ctxT, _ int) (int, bool, error) { return find(ctx, watch(&p, after(tick, value(0)))) })
			return v, err
		}, sched.WithStats(&stats))
		require.Equal(t, errLeft, err)
		assert.LessOrEqual(t, int64(p.starts.Load())+stats.AbortedBeforeStart, int64(6*64))
	})
}

func TestAnyOnAllocatesOnlyOnceAtEachDepth(t *testing.T) {
	var descend func(ctx ctxT, d time.Duration, depth int) (int, bool, error)
	descend = func(ctx ctxT, d time.Duration, depth int) (int, bool, error) {
		if depth <= 0 {
			return sleepAndMiss(ctx, 0, d)
		}
		return specmv.AnyOn(ctx, d, []int{depth - 1, depth - 2}, descend)
	}
	onWorkers(t, "published", 1, func(t *testing.T, ctx ctxT) {
		assert.Less(t, testing.AllocsPerRun(5, func() { _, _, _ = descend(ctx, tick, 12) }), 5.0)
	})
}
