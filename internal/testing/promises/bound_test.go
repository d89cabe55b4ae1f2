package promises

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/pool"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// These tests are about the bound of specmv.Minimize and Maximize (promise 25).

type namedBound = *specmv.Bound[int, string]

// cheapest returns the name of the best solution that search offers, with a limit of 100.
func cheapest(ctx ctxT, search func(ctxT, namedBound)) string {
	name, _, _, _ := specmv.Minimize(ctx, 100, func(ctx ctxT, b namedBound) error { search(ctx, b); return nil })
	return name
}

// offering returns an operand that offers one solution, and returns the bound that it then sees.
func offering(b namedBound, cost int, name string) fnT {
	return func(ctx ctxT) (int, error) {
		b.Offer(ctx, cost, name)
		return b.Cost(ctx), nil
	}
}

func TestPromise25BoundKeepsTheLeftmostOfEquals(t *testing.T) {
	atEveryWorkerCount(t, "the rightmost is found first", func(t *testing.T, ctx ctxT) {
		assert.Equal(t, "a", cheapest(ctx, func(ctx ctxT, b namedBound) {
			_, _, _, _ = plet.Let3(ctx, after(2*tick, offering(b, 5, "a")), after(tick, offering(b, 5, "b")), offering(b, 5, "c"))
		}))
	})
}

func TestPromise25BoundIgnoresDiscardedWork(t *testing.T) {
	for name, discard := range map[string]func(ctx ctxT, wrong fnT){
		"a speculation":  func(ctx ctxT, wrong fnT) { _, _, _, _ = specmv.Let(ctx, after(tick, value(0)), never, wrong) },
		"after an error": func(ctx ctxT, wrong fnT) { _, _, _ = plet.Let2(ctx, after(tick, failing(errLeft)), wrong) },
		"after a Goexit": func(ctx ctxT, wrong fnT) {
			endsGoroutine(func() { _, _, _ = plet.Let2(ctx, after(tick, exiting), wrong) })
		},
		"an unread future": func(ctx ctxT, wrong fnT) { <-future.New(ctx, wrong).Done() },
		"a binding that only an unread future gets": func(ctx ctxT, wrong fnT) {
			_, _ = plet.Plus(ctx, func(ctx ctxT, s *plet.Scope) (int, error) {
				<-future.New(ctx, plet.Bind(s, wrong).Get).Done()
				return 0, nil
			})
		},
		"an aborted future that is read": func(ctx ctxT, wrong fnT) {
			f := future.Go(ctx, func(ctx ctxT) (int, error) { _, _ = wrong(ctx); return untilAborted[int](ctx) })
			time.Sleep(tick)
			f.Abort()
			_, _ = f.Read(ctx)
		},
		"the loser of future.Any": func(ctx ctxT, wrong fnT) {
			_, _ = future.Any(ctx, func(ctx ctxT) (int, error) { _, _ = wrong(ctx); return untilAborted[int](ctx) }, after(tick, value(0)))
		},
		"under a raised flag": func(ctx ctxT, wrong fnT) {
			ctx, flag := abort.WithFlag(ctx)
			flag.Raise()
			_, _ = wrong(ctx)
		},
		"kept by an operand that was aborted": func(ctx ctxT, wrong fnT) {
			ctx, flag := abort.WithFlag(ctx)
			_, _, _, _ = specmv.Let(ctx, after(tick, func(ctxT) (int, error) { flag.Raise(); return 0, nil }), always, wrong)
		},
	} {
		onWorkers(t, name, 3, func(t *testing.T, ctx ctxT) {
			var p probe
			assert.Equal(t, "right", cheapest(ctx, func(ctx ctxT, b namedBound) {
				discard(ctx, watch(&p, offering(b, -1, "wrong")))
				assert.Equal(t, 100, b.Cost(ctx))
				b.Offer(ctx, 50, "right")
			}))
			p.ranOnce(t)
		})
	}
}

func TestPromise25BoundReachesStolenWork(t *testing.T) {
	onWorkers(t, "from the left, while that runs", 2, func(t *testing.T, ctx ctxT) {
		cheapest(ctx, func(ctx ctxT, b namedBound) {
			left := func(ctx ctxT) (int, error) {
				_, _ = after(tick, offering(b, 5, ""))(ctx)
				return after(2*tick, value(0))(ctx)
			}
			_, seen, _ := plet.Let2(ctx, left, func(ctx ctxT) (int, error) {
				b.Offer(ctx, 50, "")
				assert.Equal(t, 50, b.Cost(ctx))
				time.Sleep(2 * tick)
				return b.Cost(ctx), nil
			})
			assert.Equal(t, 5, seen)
		})
	})
	onWorkers(t, "from a future, once it is read, even if it failed", 2, func(t *testing.T, ctx ctxT) {
		cheapest(ctx, func(ctx ctxT, b namedBound) {
			f := future.Go(ctx, func(ctx ctxT) (int, error) { b.Offer(ctx, 5, ""); return 0, errLeft })
			<-f.Done()
			assert.Equal(t, 100, b.Cost(ctx))
			_, _ = f.Read(ctx)
			assert.Equal(t, 5, b.Cost(ctx))
		})
	})
}

func TestPromise25BoundKeepsOffersAndReportsADeadline(t *testing.T) {
	for name, search := range map[string]func(ctx ctxT, offer fnT){
		"an offer after it":                func(ctx ctxT, offer fnT) { _, _ = after(2*tick, offer)(ctx) },
		"an offer that is joined after it": func(ctx ctxT, offer fnT) { _, _, _ = plet.Let2(ctx, after(2*tick, value(0)), offer) },
	} {
		onWorkers(t, name, 2, func(t *testing.T, ctx ctxT) {
			ctx, cancel := context.WithTimeout(ctx, tick)
			defer cancel()
			best, _, _, err := specmv.Minimize(ctx, 100, func(ctx ctxT, b namedBound) error {
				search(ctx, offering(b, 5, "best"))
				return nil
			})
			assert.Equal(t, []any{"best", context.DeadlineExceeded}, []any{best, err})
		})
	}
}

func TestPromise25BoundTakesOffersFromAnyUnderALimit(t *testing.T) {
	for limit := 1; limit <= 3; limit++ {
		atEveryWorkerCount(t, fmt.Sprint("limit ", limit), func(t *testing.T, ctx ctxT) {
			assert.Equal(t, "best", cheapest(ctx, func(ctx ctxT, b namedBound) {
				miss := func(ctx ctxT) (int, error) { b.Offer(ctx, 1, "best"); return 0, nil }
				_, _ = anyOf(after(tick, value(0)), miss, after(2*tick, offering(b, 9, "winner")))(sched.Limit(ctx, limit))
			}))
		})
	}
}

func TestPromise25BoundWithholdsOffersFromDeepInASearch(t *testing.T) {
	onWorkers(t, "an offer at each level", 2, func(t *testing.T, ctx ctxT) {
		assert.Equal(t, "right 1", cheapest(ctx, func(ctx ctxT, b namedBound) {
			var descend func(name string, cost, least int) fnT
			descend = func(name string, cost, least int) fnT {
				return func(ctx ctxT) (int, error) {
					b.Offer(ctx, cost, fmt.Sprint(name, cost))
					if assert.Equal(t, cost, b.Cost(ctx)); cost == least {
						return 0, nil
					}
					return anyOf(descend(name, cost-1, least), value(0))(sched.Limit(ctx, 1))
				}
			}
			_, _, _, _ = specmv.Let(ctx, after(tick, value(0)), never, descend("wrong ", 99, 0))
			_, _ = descend("right ", 99, 1)(ctx)
		}))
	})
}

func TestPromise25BoundTakesOffersFromPlainGoroutines(t *testing.T) {
	_, cost, _, _ := specmv.Maximize(background, 0, func(ctx ctxT, b namedBound) error {
		var wg sync.WaitGroup
		for i, ctx := range []ctxT{ctx, background, context.WithValue(ctx, key{}, 0)} {
			wg.Go(func() {
				for cost := range 1000 {
					b.Offer(ctx, 3*cost+i, "")
					assert.GreaterOrEqual(t, b.Cost(ctx), 3*cost+i)
				}
			})
		}
		wg.Wait()
		return nil
	})
	assert.Equal(t, 2999, cost)
}

func TestBoundResults(t *testing.T) {
	name, cost, found, err := specmv.Minimize(background, 1.5, func(ctx ctxT, b *specmv.Bound[float64, string]) error {
		b.Offer(ctx, 1.5, "as costly as the limit")
		b.Offer(ctx, math.NaN(), "not a number")
		return nil
	})
	assert.Equal(t, []any{"", 1.5, false, nil}, []any{name, cost, found, err})

	name, length, found, err := specmv.Minimize(background, 100, func(ctx ctxT, b namedBound) error {
		b.Offer(ctx, 7, "so far")
		return errLeft
	})
	assert.Equal(t, []any{"so far", 7, true, errLeft}, []any{name, length, found, err})

	ended, cancel := context.WithCancelCause(background)
	cancel(errRight)
	_, _, _, err = specmv.Minimize(ended, 100, func(ctxT, namedBound) error { return errLeft })
	assert.Equal(t, errRight, err)
}

func TestMisuseOfABound(t *testing.T) {
	var noContext ctxT
	var made namedBound
	cheapest(background, func(_ ctxT, b namedBound) { made = b })
	floats := func(ctxT, *specmv.Bound[float64, int]) error { return nil }
	for want, misuse := range map[string]func(){
		"specmv.Minimize called with a nil function": func() { _, _, _, _ = specmv.Minimize[int, int](background, 0, nil) },
		"specmv.Maximize called with a nil context":  func() { _, _, _, _ = specmv.Maximize(noContext, 0, floats) },
		"a limit that is NaN":                        func() { _, _, _, _ = specmv.Minimize(background, math.NaN(), floats) },
		"Bound.Cost called with a nil context":       func() { made.Cost(noContext) },
		"Bound.Offer called with a nil context":      func() { made.Offer(noContext, 0, "") },
		"Bound.Cost called on a Bound that was not":  func() { new(specmv.Bound[int, int]).Cost(background) },
		"Bound.Offer called on a Bound that was not": func() { namedBound(nil).Offer(background, 0, "") },
	} {
		assert.Contains(t, panicMessage(misuse), want)
	}
}

// A knapsack is a packing problem. It has few different weights and values, so many packings are equally good.
type knapsack struct {
	weights, values []int
	visit           func()
}

type packing struct {
	next, room, value int
	taken             uint64
}

func newKnapsack(seed uint64, items int) (*knapsack, packing) {
	r, k := rand.New(rand.NewPCG(seed, 0)), &knapsack{visit: func() {}}
	for range items {
		k.weights, k.values = append(k.weights, 2+r.IntN(3)), append(k.values, 2+r.IntN(2))
	}
	return k, packing{room: items * 3 / 2}
}

// mayBeat reports whether p can be completed to a value above best. It is optimistic: it assumes that all
// remaining items fit, or that all remaining room is filled at the best value per weight.
func (k *knapsack) mayBeat(p packing, best int) bool {
	return p.room >= 0 && p.value+min(3*(len(k.values)-p.next), 3*p.room/2) > best
}

func (k *knapsack) choices(p packing) (take, leave packing) {
	return packing{p.next + 1, p.room - k.weights[p.next], p.value + k.values[p.next], p.taken | 1<<p.next}, packing{p.next + 1, p.room, p.value, p.taken}
}

func (k *knapsack) serial(p packing, best *packing) {
	if !k.mayBeat(p, best.value) {
		return
	}
	if k.visit(); p.next == len(k.values) {
		*best = p
		return
	}
	take, leave := k.choices(p)
	k.serial(take, best)
	k.serial(leave, best)
}

func (k *knapsack) parallel(ctx ctxT, start packing) (best packing, err error) {
	best, _, _, err = specmv.Maximize(ctx, 0, func(ctx ctxT, b *specmv.Bound[int, packing]) error {
		var search func(ctxT, packing) (int, error)
		search = func(ctx ctxT, p packing) (_ int, err error) {
			if !k.mayBeat(p, b.Cost(ctx)) {
				return 0, nil
			}
			if k.visit(); p.next == len(k.values) {
				b.Offer(ctx, p.value, p)
				return 0, nil
			}
			take, leave := k.choices(p)
			_, _, err = plet.Args2(ctx, search, take, leave)
			return 0, err
		}
		return errorOf(search(ctx, start))
	})
	return best, err
}

func TestPromise25BoundWastesLittleAmongTies(t *testing.T) {
	for seed := range sized[uint64](4, 1) {
		k, start := newKnapsack(seed, 16)
		var want packing
		var nodes atomic.Int64
		k.visit = func() { nodes.Inc() }
		k.serial(start, &want)
		serialNodes := nodes.Swap(0)
		k.visit = func() { nodes.Inc(); time.Sleep(10 * time.Microsecond) }
		onWorkers(t, "on 16 virtual cores", 16, func(t *testing.T, ctx ctxT) {
			got, err := k.parallel(ctx, start)
			require.NoError(t, err)
			assert.Equal(t, want, got)
			assert.GreaterOrEqual(t, nodes.Load(), serialNodes)
			assert.LessOrEqual(t, nodes.Load(), serialNodes*3/2)
		})
	}
}

func TestPromise25BoundWorksInEveryKindOfCaller(t *testing.T) {
	k, start := newKnapsack(7, sized(24, 16))
	var want packing
	k.serial(start, &want)
	var searches atomic.Int32
	search := func(ctx ctxT) (int, error) {
		got, err := k.parallel(ctx, start)
		assert.Equal(t, want, got)
		searches.Inc()
		return 0, err
	}
	thrice := func(ctx ctxT) (int, error) {
		return 0, par.For(ctx, 3, func(ctx ctxT, _ int) error { return errorOf(search(ctx)) })
	}
	for name, under := range map[string]func() error{
		"a plain context": func() error { return errorOf(search(background)) },
		"a future":        func() error { return errorOf(future.New(background, search).Read(background)) },
		"a loop":          func() error { return errorOf(sched.Run(background, thrice, sched.Workers(8))) },
		"a speculation": func() error {
			_, _, _, err := specmv.Let(background, search, always, thrice)
			return err
		},
		"the profiler": func() error {
			_, _, err := profile.Record(background, search)
			return err
		},
		"a handler": func() error {
			kind, p := pool.NewKind[int]("knapsack"), pool.New[int]()
			pool.Handle(p, kind, func(ctx ctxT, _ int) error { return errorOf(search(ctx)) })
			return errorOf(p.Run(background, func(ctx ctxT) error { return kind.Put(ctx, 0, 0) }))
		},
	} {
		require.NoError(t, under(), name)
		assert.Positive(t, searches.Swap(0), name)
	}
	for _, workers := range workerCounts {
		run(workers, func(ctx ctxT) { _, _ = search(ctx) })
	}
}

func TestPromise25BoundIgnoresWhatTheProfilerSamples(t *testing.T) {
	name, _, err := profile.Record(background, func(ctx ctxT) (string, error) {
		return cheapest(ctx, func(ctx ctxT, b namedBound) {
			_, _, _, _ = specmv.Let(ctx, offering(b, 5, "right"), never, offering(b, -1, "wrong"))
		}), nil
	})
	require.NoError(t, err)
	assert.Equal(t, "right", name)
}

func TestPromise20ABoundReleasesDiscardedSolutions(t *testing.T) {
	const size, discards = 1 << 20, 50
	onWorkers(t, "while the search goes on", 2, func(t *testing.T, ctx ctxT) {
		_, _, _, _ = specmv.Minimize(ctx, 100, func(ctx ctxT, b *specmv.Bound[int, *[size]byte]) error {
			var released atomic.Int32
			for range discards {
				_, _, _, _ = specmv.Let(ctx, after(tick, value(0)), never, func(ctx ctxT) (int, error) {
					solution := new([size]byte)
					runtime.AddCleanup(solution, func(int) { released.Inc() }, 0)
					b.Offer(ctx, 0, solution)
					return 0, nil
				})
			}
			liveHeap()
			assert.Greater(t, released.Load(), int32(discards-5))
			return nil
		})
	})
}
