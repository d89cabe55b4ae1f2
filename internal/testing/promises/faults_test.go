package promises

import (
	"context"
	"fmt"
	"runtime"
	"runtime/pprof"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/atomic"
	"go.uber.org/goleak"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/specmv"
)

// Each test here guards against a fault that another scheduler has shipped. The comment on the test names the
// project, and the numbers of the reports in its bug tracker.

// rayon 592, 854, 1077
func TestFaultJoinerStoleUnrelatedWork(t *testing.T) {
	onWorkers(t, "a join returns when its operand does", 2, func(t *testing.T, ctx ctxT) {
		var unrelated probe
		start := time.Now()
		_, _, _ = plet.Let2(ctx, after(tick, value(0)), func(ctxT) (int, error) {
			//tarai:ignore unrelated work belongs to no operand, and is left to the Run
			future.New(ctx, watch(&unrelated, after(time.Hour, value(0))))
			time.Sleep(2 * tick)
			return 0, nil
		})
		assert.Equal(t, 2*tick, time.Since(start))
		assert.EqualValues(t, 1, unrelated.starts.Load(), "it was there to be stolen")
	})
	t.Run("every task takes one mutex and forks under it", func(t *testing.T) {
		var mu sync.Mutex
		stats := run(4, func(ctx ctxT) {
			sum, err := lopsided(ctx, 50, func(ctx ctxT) (int, error) {
				mu.Lock()
				defer mu.Unlock()
				return leftDeep(ctx, 4, after(10*time.Microsecond, value(1)))
			})
			assert.Equal(t, []any{200, nil}, []any{sum, err})
		})
		assert.Positive(t, stats.Stolen)
	})
}

// ants 197, oneTBB 2056
func TestFaultNestedSubmitHungAFullPool(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var nested func(ctx ctxT, depth int) (int, error)
	nested = func(ctx ctxT, depth int) (int, error) {
		if depth == 0 {
			return 1, nil
		}
		return shapes["futures"](ctx, 3, func(ctx ctxT) (int, error) { return nested(ctx, depth-1) })
	}
	for _, workers := range []int{0, 1, 2} {
		onWorkers(t, fmt.Sprint(workers, " workers on one processor"), workers, func(t *testing.T, ctx ctxT) {
			sum, err := nested(ctx, 6)
			assert.Equal(t, []any{729, nil}, []any{sum, err})
		})
	}
}

// parlaylib 99; the 200,000 slots of ACL2(p)
func TestFaultFullQueueAbortedTheProgram(t *testing.T) {
	n := sized(250_000, 25_000)
	run(1, func(ctx ctxT) {
		sum, err := shapes["futures"](ctx, n, value(1))
		assert.Equal(t, []any{n, nil}, []any{sum, err})
		sum, err = leftDeep(ctx, n/10, value(1))
		assert.Equal(t, []any{n / 10, nil}, []any{sum, err})
	})
}

// rendezvous forks two leaves that finish only if they run at the same time.
func rendezvous(ctx ctxT) {
	met := make(chan struct{})
	_, _, _ = plet.Let2(ctx,
		func(ctxT) (int, error) { <-met; return 0, nil },
		func(ctxT) (int, error) { close(met); return 0, nil })
}

// chili 33
func TestFaultLongLeavesWereNeverShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stats := run(2, func(ctx ctxT) {
			for n := range 22 { // after any number of forks
				_, _ = fib(ctx, n)
				rendezvous(ctx)
			}
		})
		assert.GreaterOrEqual(t, stats.Stolen, int64(22))
	})
}

// parlaylib 83
func TestFaultWakeUpLostAtStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for range sized(2000, 500) {
			require.EqualValues(t, 1, run(2, rendezvous).Stolen)
		}
	})
}

// crossbeam PR 726
func TestFaultStealRacedAResize(t *testing.T) {
	for name, shape := range map[string]func(ctxT, []fnT){
		"operands": func(ctx ctxT, leaves []fnT) {
			var descend func(ctxT, int) (int, error)
			descend = func(ctx ctxT, i int) (int, error) {
				if runtime.Gosched(); i == len(leaves) {
					return 0, nil
				}
				_, _, err := plet.Let2(ctx, func(ctx ctxT) (int, error) { return descend(ctx, i+1) }, leaves[i])
				return 0, err
			}
			_, _ = descend(ctx, 0)
		},
		"futures": func(ctx ctxT, leaves []fnT) {
			var futures []*future.Future[int]
			for _, leaf := range leaves {
				futures = append(futures, future.New(ctx, leaf))
				runtime.Gosched()
			}
			for _, f := range futures {
				_, _ = f.Read(ctx)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			// A new Run has the smallest arrays, which grow several times as it forks.
			for try, contested := 0, 0; contested < sized(50, 15); try++ {
				require.Less(t, try, 100_000, "too few runs had steals")
				probes := make([]probe, 300)
				var leaves []fnT
				for i := range probes {
					leaves = append(leaves, watch(&probes[i], value(0)))
				}
				if run(4, func(ctx ctxT) { shape(ctx, leaves) }).Stolen > 16 {
					contested++
				}
				for i := range probes {
					probes[i].ranOnce(t)
				}
			}
		})
	}
}

// rayon 642, chili 21, ants 373, pond 92
func TestFaultIdleWorkersAndGoroutinesFromAnImport(t *testing.T) {
	t.Run("import", func(t *testing.T) {
		out, err := inChild(t, "", func() { goleak.VerifyNone(t) })
		assert.NoError(t, err, out)
	})
	// The bubble's clock stands still while anything spins, and a timer needs a goroutine.
	onWorkers(t, "idle", 0, func(t *testing.T, ctx ctxT) {
		before := bubbleGoroutines(t)
		rendezvous(ctx)
		time.Sleep(time.Hour)
		assert.LessOrEqual(t, bubbleGoroutines(t), before)
	})
}

// tailscale PR 20693, Go 50032
func TestFaultStateCrossedBubblesAndLabelsWentStale(t *testing.T) {
	// A channel that is used outside the bubble that made it is a fatal error.
	for _, request := range []string{"a", "b", "c"} {
		exercise := func(t *testing.T, d time.Duration) {
			pprof.Do(background, pprof.Labels("request", request), func(ctx ctxT) {
				started := make(chan struct{})
				_, got, err := plet.Let2(ctx,
					func(ctxT) (int, error) { <-started; return 0, nil },
					func(ctx ctxT) (string, error) {
						close(started)
						labels := goroutineLabels()
						_, err := future.Go(ctx, after(d, callsDone)).Read(ctx)
						return labels, err
					})
				assert.Equal(t, []any{fmt.Sprintf(`{"request":%q}`, request), nil}, []any{got, err})
			})
		}
		synctest.Test(t, func(t *testing.T) { exercise(t, tick) })
		exercise(t, time.Millisecond)
	}
}

// pond 110
func TestFaultSlotsKeptFinishedClosures(t *testing.T) {
	for name, carry := range carriers {
		onWorkers(t, name, 2, func(t *testing.T, ctx ctxT) {
			fn, gone := holding()
			carry(ctx, fn)
			assert.True(t, collected(gone))
		})
	}
}

// pond 135, Go 25448, Go 53757; for the stack, see "a crash shows where it began"
func TestFaultGoexitHungAndNilPanicWasMissed(t *testing.T) {
	for name, carry := range carriers {
		onWorkers(t, "Goexit through "+name, 2, func(t *testing.T, ctx ctxT) {
			assert.True(t, endsGoroutine(func() { carry(ctx, exiting) }))
			rendezvous(ctx) // the slot was not lost with the goroutine
		})
	}
	for _, setting := range []string{"panicnil=0", "panicnil=1"} {
		t.Run(setting, func(t *testing.T) {
			out, err := inChild(t, setting, func() {
				for name, carry := range carriers {
					onWorkers(t, name, 2, func(t *testing.T, ctx ctxT) {
						returned := false
						assert.False(t, endsGoroutine(func() {
							defer func() { _ = recover() }()
							carry(ctx, panicking(nil))
							returned = true
						}))
						assert.False(t, returned)
					})
				}
			})
			assert.NoError(t, err, out)
		})
	}
}

// pond 138; ACL2(p)
func TestFaultReadAfterAbortHung(t *testing.T) {
	for name, start := range map[string]func(ctxT, fnT) *future.Future[int]{"New": future.New[int], "Go": future.Go[int]} {
		onWorkers(t, name, 1, func(t *testing.T, ctx ctxT) {
			for _, ctx := range []ctxT{ctx, background} {
				aborted := start(ctx, untilAborted[int])
				aborted.Abort()
				requireAborted(t, aborted)

				ctx, cancel := context.WithCancel(ctx)
				before := start(ctx, untilAborted[int])
				cancel()
				for _, f := range []*future.Future[int]{before, start(ctx, untilAborted[int])} {
					_, err := f.Read(background)
					assert.Equal(t, context.Canceled, err)
				}
			}
		})
	}
}

// Go 59355, 73258
func TestFaultCauseWasLost(t *testing.T) {
	for wrapper, wrap := range wrappers {
		for name, carry := range carriers {
			onWorkers(t, name+" through "+wrapper, 2, func(t *testing.T, ctx ctxT) {
				ctx, cancel := context.WithCancelCause(ctx)
				defer cancel(nil)
				var causes []error
				carry(wrap(t, ctx), func(ctx ctxT) (int, error) {
					early, stop := context.WithCancel(ctx)
					defer stop()
					cancel(errLeft)
					late, stop := context.WithTimeout(ctx, time.Hour)
					defer stop()
					<-early.Done()
					causes = []error{abort.Check(ctx), context.Cause(ctx), context.Cause(early), context.Cause(late)}
					return 0, nil
				})
				synctest.Wait()
				assert.Equal(t, slices.Repeat([]error{errLeft}, 4), causes)
			})
		}
	}
}

// rayon 1067
func TestFaultFoundAnswerDidNotStopRunningItems(t *testing.T) {
	onWorkers(t, "", 4, func(t *testing.T, ctx ctxT) {
		var leaves atomic.Int32
		endless := func(ctx ctxT) (int, error) { // it never looks at its context
			return lopsided(ctx, 1<<30, func(ctxT) (int, error) {
				leaves.Inc()
				time.Sleep(tick)
				return 0, nil
			})
		}
		start := time.Now()
		v, found, err := specmv.First(ctx, []fnT{after(tick*5/2, value(7)), endless, endless}, find)
		assert.Equal(t, []any{7, true, nil, 3 * tick}, []any{v, found, err, time.Since(start)})
		assert.Positive(t, leaves.Load())
	})
}

// rayon 663, conc 110
func TestFaultSumsAndOrderVariedBetweenRuns(t *testing.T) {
	xs, sums := randomFloats(500), map[float64]bool{}
	atEveryWorkerCount(t, "", func(t *testing.T, ctx ctxT) {
		got, err := par.Map(ctx, xs, func(ctx ctxT, x float64) (float64, error) { return sumOfRun(ctx, []float64{x}) })
		assert.Equal(t, []any{xs, nil}, []any{got, err})
		sum, _ := par.Reduce(ctx, xs, sumOfRun, add)
		sums[sum] = true
	})
	assert.Len(t, sums, 1)
}

// pond 35, rayon 861. CI runs this with GOARCH=386 and GOARCH=wasm.
func TestFaultUnalignedAtomicsAndNoProgressWithoutThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	stats := run(3, func(ctx ctxT) {
		ctx, _ = abort.WithFlag(ctx)
		// Results of odd sizes move the fields that lie beside them.
		a, b, c, err := plet.Let3(ctx,
			future.New(ctx, after(time.Millisecond, value(int8(1)))).Read,
			future.Go(ctx, value([3]int32{2})).Read,
			func(ctx ctxT) (bool, error) { return plet.And(ctx, value(true), value(true), value(true)) })
		assert.Equal(t, []any{int8(1), [3]int32{2}, true, nil}, []any{a, b, c, err})
		rendezvous(ctx)
	})
	assert.Positive(t, stats.Stolen)
}
