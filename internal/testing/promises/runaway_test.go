package promises

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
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
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// A runaway is a speculative recursion without end, which the serial program would never start. These tests
// check that a runaway waits before it overflows the stack, and that deep work resumes when it turns out to be
// needed (promise 22).

const (
	mib        = 1 << 20
	levelBytes = 4 << 10
	// freeStack is more than the stack that speculative work may hold before it first waits, plus what one series
	// of elided forks may add.
	freeStack = 10 * mib
	// A moment passes only when every runaway waits. It is shorter than the pause after which a runaway goes
	// deeper.
	moment = time.Millisecond
)

var errRanAway = errors.New("the recursion was not stopped")

// A stackMeter counts the stack that the levels of a recursion hold, over all goroutines. It ends a
// recursion that passes its bound, so that a failing test does not end the process.
type stackMeter struct {
	bound  int
	levels gauge
}

func (m *stackMeter) peak() int { return int(m.levels.peak.Load()) * levelBytes }

// level calls deeper from a large frame.
//
//go:noinline
func (m *stackMeter) level(ctx ctxT, deeper fnT) (int, error) {
	defer m.levels.enter()()
	if m.peak() > m.bound {
		return 0, errRanAway
	}
	var frame [levelBytes]byte
	v, err := deeper(ctx)
	return v + int(frame[uint(v)%levelBytes]), err
}

type forkT = func(ctx ctxT, deeper fnT) (int, error)

// endless returns a recursion without end, through fork.
func (m *stackMeter) endless(fork forkT) (recur fnT) {
	step := func(ctx ctxT) (int, error) { return fork(ctx, recur) }
	recur = func(ctx ctxT) (int, error) { return m.level(ctx, step) }
	return recur
}

// requireWaited requires that the recursion went deep, and stayed within its bound.
func (m *stackMeter) requireWaited(t *testing.T) {
	t.Helper()
	require.Greater(t, m.peak(), mib/2)
	require.LessOrEqual(t, m.peak(), m.bound)
}

// finite returns a recursion through fork that takes the given bytes of stack, and then calls bottom.
func finite(bytes int, fork forkT, bottom fnT) fnT {
	m := &stackMeter{bound: 2 * bytes}
	return func(ctx ctxT) (int, error) {
		return descendBy(ctx, bytes/levelBytes, func(ctx ctxT, deeper fnT) (int, error) {
			return m.level(ctx, func(ctx ctxT) (int, error) { return fork(ctx, deeper) })
		}, bottom)
	}
}

func checking(ctx ctxT, deeper fnT) (int, error) {
	if err := abort.Check(ctx); err != nil {
		return 0, err
	}
	return deeper(ctx)
}

func bushy(ctx ctxT, deeper fnT) (int, error) {
	a, b, err := plet.Args2(ctx, call, deeper, deeper)
	return a + b, err
}

// stolenLink has a thief run deeper, and waits for it.
func stolenLink(ctx ctxT, deeper fnT) (int, error) {
	started := make(chan struct{})
	_, v, err := plet.Let2(ctx, func(ctx ctxT) (int, error) {
		select {
		case <-started:
		case <-ctx.Done():
		}
		return 0, nil
	}, func(ctx ctxT) (int, error) { close(started); return deeper(ctx) })
	return v, err
}

// onOwnGoroutine runs fn on a goroutine that the scheduler does not know.
func onOwnGoroutine(fn fnT) fnT {
	return func(ctx ctxT) (v int, err error) {
		var done sync.WaitGroup
		done.Go(func() { v, err = fn(ctx) })
		done.Wait()
		return v, err
	}
}

// discardAfter runs spec beside an eager operand that takes d, and then discards spec.
func discardAfter(t *testing.T, ctx ctxT, d time.Duration, spec fnT) {
	t.Helper()
	began := time.Now()
	e, _, kept, err := specmv.Let(ctx, after(d, value(7)), never, spec)
	require.Equal(t, []any{7, false, nil, d}, []any{e, kept, err, time.Since(began)})
}

// collectStacks runs a collection when the test ends. The runtime sizes new stacks by the average that the
// last collection saw, which would otherwise be huge.
func collectStacks(t *testing.T) { t.Helper(); t.Cleanup(runtime.GC) }

func operandOfOr(fn fnT) func(ctxT) (bool, error) {
	return func(ctx ctxT) (bool, error) {
		v, err := fn(ctx)
		return v > 0, err
	}
}

// pairs each run first and then second, unless first fails. They return second's value.
var pairs = map[string]func(ctx ctxT, first, second fnT) (int, error){
	"specmv.Let": func(ctx ctxT, first, second fnT) (int, error) {
		_, v, _, err := specmv.Let(ctx, first, always, second)
		return v, err
	},
	"Let2": func(ctx ctxT, first, second fnT) (int, error) {
		_, v, err := plet.Let2(ctx, first, second)
		return v, err
	},
	"Let3": func(ctx ctxT, first, second fnT) (int, error) {
		_, _, v, err := plet.Let3(ctx, value(0), first, second)
		return v, err
	},
	"Args2": func(ctx ctxT, first, second fnT) (int, error) {
		_, v, err := plet.Args2(ctx, call, first, second)
		return v, err
	},
	"First": func(ctx ctxT, first, second fnT) (int, error) {
		v, _, err := specmv.First(ctx, []fnT{first, second}, find)
		return v, err
	},
	"First, both stolen": func(ctx ctxT, first, second fnT) (int, error) {
		v, _, err := specmv.First(ctx, []fnT{after(moment/2, value(0)), first, second}, find)
		return v, err
	},
	"Until": func(ctx ctxT, first, second fnT) (int, error) {
		return sumOf(specmv.Until(ctx, []fnT{after(moment/2, value(0)), first, second}, call, never))
	},
	"Fold": func(ctx ctxT, first, second fnT) (int, error) {
		return plet.Fold(ctx, 0, []fnT{after(moment/2, value(0)), first, second}, callOn, add[int])
	},
	"Map": func(ctx ctxT, first, second fnT) (int, error) { return sumOf(par.Map(ctx, []fnT{first, second}, call)) },
	"Reduce": func(ctx ctxT, first, second fnT) (int, error) {
		return par.Reduce(ctx, []fnT{first, second}, func(ctx ctxT, fns []fnT) (int, error) { return fns[0](ctx) }, func(a, b int) int { return a + b })
	},
	"MapSeq": func(ctx ctxT, first, second fnT) (v int, err error) {
		for v, err = range par.MapSeq(ctx, slices.Values([]fnT{first, second}), call) { //nolint:revive // the loop only keeps its result
		}
		return v, err
	},
	"Plus": func(ctx ctxT, first, second fnT) (int, error) {
		return plet.Plus(ctx, func(ctx ctxT, s *plet.Scope) (int, error) {
			binding := plet.Bind(s, second)
			if _, err := first(ctx); err != nil {
				return 0, err
			}
			return binding.Get(ctx)
		})
	},
	"Plus, read by another binding": func(ctx ctxT, first, second fnT) (int, error) {
		return plet.Plus(ctx, func(ctx ctxT, s *plet.Scope) (int, error) {
			getter := plet.Bind(s, plet.Bind(s, second).Get)
			if _, err := first(ctx); err != nil {
				return 0, err
			}
			return getter.Get(ctx)
		})
	},
}

func TestARunawayWaitsUntilTheOperandToItsLeftFails(t *testing.T) {
	collectStacks(t)
	for name, pair := range pairs {
		onWorkers(t, name, 4, func(t *testing.T, ctx ctxT) {
			m := &stackMeter{bound: freeStack}
			_, err := pair(ctx, after(moment, failing(errLeft)), m.endless(checking))
			require.Equal(t, errLeft, err)
			m.requireWaited(t)
		})
	}
	onWorkers(t, "Or", 2, func(t *testing.T, ctx ctxT) {
		m := &stackMeter{bound: freeStack}
		found, err := plet.Or(ctx, after(moment, value(true)), operandOfOr(m.endless(checking)))
		require.Equal(t, []any{true, nil}, []any{found, err})
		m.requireWaited(t)
	})
}

func TestDeepWorkResumesAsSoonAsItIsNeeded(t *testing.T) {
	collectStacks(t)
	for name, pair := range pairs {
		onWorkers(t, name, 4, func(t *testing.T, ctx ctxT) {
			began := time.Now()
			v, err := pair(ctx, after(moment, value(0)), finite(freeStack, checking, value(7)))
			require.Equal(t, []any{7, nil}, []any{v, err})
			require.LessOrEqual(t, time.Since(began), 3*moment/2)
		})
	}
	onWorkers(t, "a function of Any", 2, func(t *testing.T, ctx ctxT) {
		began := time.Now()
		v, err := future.Any(ctx, untilAborted[int], finite(freeStack, checking, value(7)))
		require.Equal(t, []any{7, nil, began}, []any{v, err, time.Now()})
	})
}

func TestWorkIsNeededOnlyIfItsJoinerIs(t *testing.T) {
	onWorkers(t, "", 3, func(t *testing.T, ctx ctxT) {
		m := &stackMeter{bound: freeStack}
		discardAfter(t, ctx, moment, func(ctx ctxT) (int, error) { return stolenLink(ctx, m.endless(checking)) })
		m.requireWaited(t)
	})
}

func TestARunawayWaitsAtEveryKindOfForkAndCheck(t *testing.T) {
	collectStacks(t)
	forks := map[string]forkT{
		"Requested": func(ctx ctxT, deeper fnT) (int, error) {
			if abort.Requested(ctx) {
				return 0, nil
			}
			return deeper(ctx)
		},
		"a check under a value": func(ctx ctxT, deeper fnT) (int, error) { return checking(context.WithValue(ctx, key{}, 0), deeper) },
		"a check under a flag": func(ctx ctxT, deeper fnT) (int, error) {
			ctx, _ = abort.WithFlag(ctx)
			return checking(ctx, deeper)
		},
		"a check under a cancel": func(ctx ctxT, deeper fnT) (int, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			return checking(ctx, deeper)
		},
		"a fork that returns first": func(ctx ctxT, deeper fnT) (int, error) {
			if _, _, err := plet.Args2(ctx, call, value(0), value(0)); err != nil {
				return 0, err
			}
			return deeper(ctx)
		},
		"stolen links": stolenLink,
		"future.Go":    func(ctx ctxT, deeper fnT) (int, error) { return future.Go(ctx, deeper).Read(ctx) },
		"future.All":   func(ctx ctxT, deeper fnT) (int, error) { return sumOf(future.All(ctx, deeper)) },
	}
	for _, r := range recursions {
		forks[r.name] = r.fork
	}
	for name, fork := range forks {
		onWorkers(t, name, 3, func(t *testing.T, ctx ctxT) {
			m := &stackMeter{bound: 2 * freeStack}
			discardAfter(t, ctx, moment, m.endless(fork))
			m.requireWaited(t)
		})
	}
}

func TestARunawayWaitsWhereverTheSpeculationRunsIt(t *testing.T) {
	collectStacks(t)
	for name, spec := range map[string]func(m *stackMeter) fnT{
		"on the user's goroutine": func(m *stackMeter) fnT { return onOwnGoroutine(m.endless(checking)) },
		"forking on the user's goroutine": func(m *stackMeter) fnT {
			return onOwnGoroutine(m.endless(recursions[0].fork))
		},
		"in a future that outlives it": func(m *stackMeter) fnT {
			//tarai:ignore it must be a future that nobody reads
			return func(ctx ctxT) (int, error) { future.New(ctx, m.endless(checking)); return 0, nil }
		},
		"in a Run with a limit": func(m *stackMeter) fnT {
			return func(ctx ctxT) (int, error) { return sched.Run(ctx, m.endless(checking), sched.Workers(1)) }
		},
		"in futures of one parent that read each other": func(m *stackMeter) fnT {
			return func(parent ctxT) (int, error) {
				return m.endless(func(ctx ctxT, deeper fnT) (int, error) { return future.New(parent, deeper).Read(ctx) })(parent)
			}
		},
		"in goroutines of one parent that read each other": func(m *stackMeter) fnT {
			return func(parent ctxT) (int, error) {
				return m.endless(func(ctx ctxT, deeper fnT) (int, error) { return future.Go(parent, deeper).Read(ctx) })(parent)
			}
		},
	} {
		onWorkers(t, name, 2, func(t *testing.T, ctx ctxT) {
			m := &stackMeter{bound: 2 * freeStack}
			discardAfter(t, ctx, moment, spec(m))
			m.requireWaited(t)
		})
	}
}

func TestWaitingDeepWorkStopsAtAStandardCancel(t *testing.T) {
	onWorkers(t, "", 2, func(t *testing.T, ctx ctxT) {
		ctx, cancel := context.WithTimeout(ctx, moment)
		defer cancel()
		m, p, began := &stackMeter{bound: freeStack}, new(probe), time.Now()
		_, _, _, _ = specmv.Let(ctx, after(tick, value(0)), never, watch(p, m.endless(checking)))
		m.requireWaited(t)
		require.Equal(t, moment, p.stoppedAt.Load().Sub(began))
	})
}

func TestAFutureUnderASpeculationResumesWhenNeededWorkReadsIt(t *testing.T) {
	collectStacks(t)
	type futureT = *future.Future[int]
	for name, reader := range map[string]func(ctx ctxT, f futureT) (int, error){
		"the eager side":      func(ctx ctxT, f futureT) (int, error) { return f.Read(ctx) },
		"a goroutine outside": func(_ ctxT, f futureT) (int, error) { return f.Read(background) },
		"another future":      func(ctx ctxT, f futureT) (int, error) { return future.Go(ctx, f.Read).Read(ctx) },
		"another call": func(_ ctxT, f futureT) (int, error) {
			return sched.Run(background, f.Read)
		},
		"a speculation that is kept later": func(ctx ctxT, f futureT) (int, error) {
			_, v, _, err := specmv.Let(ctx, after(moment, value(0)), always, f.Read)
			return v, err
		},
	} {
		for _, workers := range []int{2, 4} { // with two, the future is not started until it is read
			onWorkers(t, fmt.Sprint(name, "/", workers), workers, func(t *testing.T, ctx ctxT) {
				table, began := make(chan futureT, 1), time.Now()
				v, _, _, err := specmv.Let(ctx, after(moment, func(ctx ctxT) (int, error) { return reader(ctx, <-table) }), never,
					func(ctx ctxT) (int, error) {
						table <- future.New(ctx, finite(freeStack, checking, value(7)))
						return untilAborted[int](ctx)
					})
				require.Equal(t, []any{7, nil}, []any{v, err})
				require.LessOrEqual(t, time.Since(began), 2*moment)
			})
		}
	}
	onWorkers(t, "but not when only other speculation does", 4, func(t *testing.T, ctx ctxT) {
		m, table := &stackMeter{bound: freeStack}, make(chan futureT, 1)
		_, _, err := specmv.First(ctx, []fnT{
			after(moment, value(7)),
			func(ctx ctxT) (int, error) { table <- future.New(ctx, m.endless(checking)); return 0, nil },
			func(ctx ctxT) (int, error) { return (<-table).Read(ctx) },
		}, find)
		require.NoError(t, err)
		m.requireWaited(t)
	})
}

func TestManyRunawaysHoldBoundedMemory(t *testing.T) {
	collectStacks(t)
	const releasers = 8 // how many waiting runaways of one call release their slots
	for name, spec := range map[string]func(m *stackMeter) fnT{
		"bushy": func(m *stackMeter) fnT { return m.endless(bushy) },
		"a search": func(m *stackMeter) fnT {
			return func(ctx ctxT) (int, error) {
				v, _, err := specmv.First(ctx, slices.Repeat([]fnT{m.endless(checking)}, 1000), find)
				return v, err
			}
		},
	} {
		onWorkers(t, name, 3, func(t *testing.T, ctx ctxT) {
			m := &stackMeter{bound: (3 + releasers) * freeStack}
			discardAfter(t, ctx, moment, spec(m))
			m.requireWaited(t)
		})
		onWorkers(t, name+", with extra workers", 0, func(t *testing.T, ctx ctxT) {
			m := &stackMeter{bound: (2*runtime.GOMAXPROCS(0) + releasers) * freeStack}
			started := make(chan struct{})
			_, _, _, err := specmv.Let(ctx, func(ctx ctxT) (int, error) {
				sched.Blocking(ctx, func() { <-started }) // as there may be only one processor
				time.Sleep(25 * moment)
				return 0, nil
			}, never, func(ctx ctxT) (int, error) { close(started); return spec(m)(ctx) })
			require.NoError(t, err)
			m.requireWaited(t)
		})
	}
}

func TestWaitingDeepWorkReleasesItsSlot(t *testing.T) {
	onWorkers(t, "", 2, func(t *testing.T, ctx ctxT) {
		m, ran := &stackMeter{bound: freeStack}, false
		_, _, _, err := specmv.Let(ctx, after(moment, func(ctx ctxT) (int, error) {
			var started atomic.Bool
			//tarai:ignore it must be a future that nobody reads
			future.New(ctx, func(ctxT) (int, error) { started.Store(true); return 0, nil })
			synctest.Wait()
			ran = started.Load()
			return 0, nil
		}), never, m.endless(checking))
		require.Equal(t, []any{true, nil}, []any{ran, err})
		m.requireWaited(t)
	})
}

func TestDeepWorkResumesIfTheOperandToItsLeftWaitsForIt(t *testing.T) {
	collectStacks(t)
	t.Run("under a mutex", func(t *testing.T) { // which would stop a bubble's clock
		var mu sync.Mutex
		locked := make(chan struct{})
		run(2, func(ctx ctxT) {
			a, b, err := plet.Let2(ctx, func(ctxT) (int, error) {
				<-locked
				mu.Lock()
				defer mu.Unlock()
				return 1, nil
			}, func(ctx ctxT) (int, error) {
				mu.Lock()
				defer mu.Unlock()
				close(locked)
				return finite(freeStack, recursions[0].fork, value(7))(ctx)
			})
			assert.Equal(t, []any{1, 7, nil}, []any{a, b, err})
		})
	})
	onWorkers(t, "far past its first wait, while its own operands are stolen", 4, func(t *testing.T, ctx ctxT) {
		unlocked := make(chan struct{})
		withForkingLeaf := func(ctx ctxT, deeper fnT) (int, error) {
			v, _, err := plet.Let2(ctx, deeper, func(ctx ctxT) (int, error) { return fib(ctx, 2) })
			return v, err
		}
		_, v, err := plet.Let2(ctx, func(ctxT) (int, error) { <-unlocked; return 0, nil },
			finite(5*freeStack, withForkingLeaf, func(ctxT) (int, error) { close(unlocked); return 7, nil }))
		require.Equal(t, []any{7, nil}, []any{v, err})
	})
	onWorkers(t, "to decide an Or", 2, func(t *testing.T, ctx ctxT) {
		found, err := plet.Or(ctx, untilAborted[bool], operandOfOr(finite(4*freeStack, checking, value(7))))
		require.Equal(t, []any{true, nil}, []any{found, err})
	})
}

func TestARunawayStaysUnderGosLimitHoweverLongItWaits(t *testing.T) {
	collectStacks(t)
	const limit = 64 * mib
	defer debug.SetMaxStack(debug.SetMaxStack(limit))
	for name, fork := range map[string]forkT{"checks": checking, "forks": recursions[0].fork} {
		onWorkers(t, name, 2, func(t *testing.T, ctx ctxT) {
			m := &stackMeter{bound: limit / 2}
			discardAfter(t, ctx, time.Hour, m.endless(fork))
			m.requireWaited(t)
			require.Greater(t, m.peak(), limit/4)
		})
	}
}

func TestRunawaysShareOneBudgetHoweverLongTheyWait(t *testing.T) {
	collectStacks(t)
	onWorkers(t, "", 2, func(t *testing.T, ctx ctxT) {
		m := &stackMeter{bound: 450 * mib}
		_, _, err := specmv.First(ctx, append([]fnT{after(time.Hour, value(7))}, slices.Repeat([]fnT{m.endless(checking)}, 1000)...), find)
		require.NoError(t, err)
		m.requireWaited(t)
	})
}
