package promises

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

// These tests check that finished work can be garbage collected (promise 20).

type payload [1 << 10]byte

// holding returns an operand that refers to a payload, and a weak pointer that shows when the payload is
// collected.
func holding() (fnT, weak.Pointer[payload]) {
	p := new(payload)
	return func(ctxT) (int, error) { return int(p[0]), nil }, weak.Make(p)
}

// collected reports whether the garbage collector frees what p points to.
func collected[T any](p weak.Pointer[T]) bool {
	for range 100 {
		if runtime.GC(); p.Value() == nil {
			return true
		}
		time.Sleep(time.Millisecond) // a worker may still be exiting
	}
	return false
}

func callsDone(ctx ctxT) (int, error) {
	ctx.Done()
	return 0, nil
}

// cons is a cell of a stream.
type cons struct {
	head int
	tail *future.Future[cons]
}

func streamFrom(ctx ctxT, n int) *future.Future[cons] {
	return future.New(ctx, func(ctx ctxT) (cons, error) {
		if n == 2*rounds {
			return cons{}, nil
		}
		return cons{n, streamFrom(ctx, n+1)}, nil
	})
}

// chain runs n futures, each making the next, and returns how much the heap grew
// between the middle one and the last.
func chain(ctx ctxT, n int, each fnT) (growth int64) {
	return chainThrough(ctx, n, func(ctx ctxT, link func(ctxT)) {
		_, _ = each(ctx)
		link(ctx)
	})
}

// chainThrough is like chain, but each future calls each, which must call link to make the next future.
func chainThrough(ctx ctxT, n int, each func(ctx ctxT, link func(ctxT))) (growth int64) {
	finished, resolve := future.NewPromise[int64]()
	var link func(ctx ctxT, i int, before int64)
	link = func(ctx ctxT, i int, before int64) {
		//tarai:ignore it is left to run unread
		future.New(ctx, func(ctx ctxT) (int, error) {
			switch i {
			case n / 2:
				before = liveHeap()
			case n:
				resolve(liveHeap()-before, nil)
				return 0, nil
			}
			each(ctx, func(ctx ctxT) { link(ctx, i+1, before) })
			return 0, nil
		})
	}
	link(ctx, 1, 0)
	growth, _ = finished.Read(ctx)
	return growth
}

// rounds is how many times a test repeats its work. TestMain sets it.
var rounds int

// slack is how many bytes the heap may grow by. Over the usual 3,000 rounds, a leak of 16 bytes a round reaches it.
const slack = 48_000

func TestPromise20FinishedWorkIsReleased(t *testing.T) {
	preallocateGoroutines(rounds)
	longLived, cancel := context.WithCancel(background)
	defer cancel()
	inRun := func(name string, workers int, fn func(t *testing.T, ctx ctxT)) {
		t.Run(fmt.Sprintf("%s/%d workers", name, workers), func(t *testing.T) {
			_, _ = sched.Run(longLived, func(ctx ctxT) (int, error) { fn(t, ctx); return 0, nil }, sched.Workers(workers))
		})
	}
	var ahead *future.Future[int]
	for name, round := range map[string]func(ctx ctxT){
		"a future that calls Done": func(ctx ctxT) { _, _ = future.New(ctx, callsDone).Read(ctx) },
		"an aborted future":        func(ctx ctxT) { future.New(ctx, callsDone).Abort() },
		"a goroutine's future": func(ctx ctxT) {
			<-future.Go(ctx, func(ctx ctxT) (int, error) { return future.New(ctx, value(0)).Read(ctx) }).Done()
		},
		"unread bindings of users' goroutines": func(ctx ctxT) {
			var bound, ended sync.WaitGroup
			bound.Add(6)
			for range 6 {
				ended.Go(func() {
					_, _ = plet.Plus(ctx, func(_ ctxT, s *plet.Scope) (int, error) {
						plet.Bind(s, value(0))
						bound.Done()
						bound.Wait()
						return 0, nil
					})
				})
			}
			ended.Wait()
		},
		"a pipeline": func(ctx ctxT) {
			next := future.New(ctx, value(0))
			if ahead != nil {
				_, _ = ahead.Read(ctx)
			}
			ahead = next
		},
		"a panic that is read": func(ctx ctxT) {
			defer func() { _ = recover() }()
			f := future.New(ctx, panicking(0))
			<-f.Done()
			_, _ = f.Read(ctx)
		},
		"a speculation": func(ctx ctxT) { _, _, _, _ = specmv.Let(ctx, callsDone, never, callsDone) },
		"a Run": func(ctx ctxT) {
			_, _ = sched.Run(ctx, func(ctx ctxT) (int, error) { return leftDeep(ctx, 2, callsDone) })
		},
		"a flag":                 func(ctx ctxT) { abort.WithFlag(ctx) },
		"a flag that calls Done": func(ctx ctxT) { ctx, _ = abort.WithFlag(ctx); ctx.Done() },
		"a flag with a derived context": func(ctx ctxT) {
			ctx, _ = abort.WithFlag(ctx)
			_, cancel := context.WithCancel(ctx)
			cancel()
		},
	} {
		check := func(t *testing.T, ctx ctxT) {
			// Maps keep their capacity, and take a while to reach it. A leak grows every time.
			heapAfterRounds := func() int64 {
				for range rounds {
					round(ctx)
				}
				return liveHeap()
			}
			heap, growth := heapAfterRounds(), int64(slack)
			for tries := 0; growth >= slack && tries < 10; tries++ {
				growth = heapAfterRounds() - heap
				heap += growth
			}
			assert.Less(t, growth, int64(slack))
		}
		t.Run(name+"/top level", func(t *testing.T) { check(t, longLived) })
		inRun(name, 1, check)
		inRun(name, 2, check)
	}
	for _, workers := range []int{1, 3} {
		inRun("a chain", workers, func(t *testing.T, ctx ctxT) {
			assert.Less(t, chain(ctx, 2*rounds, value(0)), int64(slack))
		})
		inRun("a chain that calls Done", workers, func(t *testing.T, ctx ctxT) {
			n := 0
			assert.Less(t, chain(ctx, 2*rounds, func(ctx ctxT) (int, error) {
				if n++; n%(rounds/3) == 0 {
					runtime.GC()
				}
				return callsDone(ctx)
			}), int64(slack))
		})
		inRun("a stream that is read as it is made", workers, func(t *testing.T, ctx ctxT) {
			next := streamFrom(ctx, 0)
			var passed []weak.Pointer[future.Future[cons]]
			for i := range rounds {
				c, err := next.Read(ctx)
				require.Equal(t, []any{i, nil}, []any{c.head, err})
				passed, next = append(passed, weak.Make(next)), c.tail
			}
			assert.True(t, collected(passed[0]) && collected(passed[rounds/2]))
			runtime.KeepAlive(next)
		})
		inRun("a chain through the winners of Or", workers, func(t *testing.T, ctx ctxT) {
			assert.Less(t, chainThrough(ctx, 2*rounds, func(ctx ctxT, link func(ctxT)) {
				_, _ = plet.Or(ctx, func(ctx ctxT) (bool, error) { link(ctx); return true, nil }, value(false))
			}), int64(slack))
		})
		inRun("the getters of a binding", workers, func(t *testing.T, ctx ctxT) {
			_, _ = plet.Plus(ctx, func(ctx ctxT, s *plet.Scope) (int, error) {
				byFutures, byDiscarded := plet.Bind(s, value(1)), plet.Bind(s, value(2))
				var heap [2]int64
				for i := range heap {
					for range rounds {
						_, _ = future.New(ctx, byFutures.Get).Read(ctx)
						_, _ = plet.Plus(ctx, func(ctx ctxT, s *plet.Scope) (int, error) {
							got, resolve := future.NewPromise[int]()
							plet.Bind(s, func(ctx ctxT) (bool, error) { return resolve(byDiscarded.Get(ctx)), nil })
							return got.Read(ctx)
						})
					}
					heap[i] = liveHeap()
				}
				assert.Less(t, heap[1]-heap[0], int64(slack))
				return 0, nil
			})
		})
		inRun("a held future drops its closure", workers, func(t *testing.T, ctx ctxT) {
			fn, gone := holding()
			finished, aborted := future.New(ctx, fn), future.New(ctx, fn)
			aborted.Abort()
			read(t, finished)
			assert.True(t, collected(gone))
			runtime.KeepAlive([]any{finished, aborted})
		})
		inRun("a dropped future drops its result", workers, func(t *testing.T, ctx ctxT) {
			var futures []*future.Future[*payload]
			for range 100 {
				futures = append(futures, future.New(ctx, func(ctxT) (*payload, error) { return new(payload), nil }))
			}
			var results []weak.Pointer[payload]
			for _, f := range futures {
				p, err := f.Read(ctx)
				require.NoError(t, err)
				results = append(results, weak.Make(p))
			}
			for _, p := range results {
				require.True(t, p.Value() == nil || collected(p))
			}
		})
		inRun("a fork drops its operands", workers, func(t *testing.T, ctx ctxT) {
			fn, gone := holding()
			_, _, _ = plet.Let2(ctx, fn, fn)
			_, _, _ = plet.Args2(ctx, call, fn, fn)
			_, _, _ = plet.Args2(ctx, call, failing(errLeft), fn)
			_, _, _ = specmv.First(ctx, []fnT{fn, fn}, find)
			assert.True(t, collected(gone))
		})
	}
}

func TestPromise20AFutureOfADiscardedItemDoesNotKeepItsLimitedLoop(t *testing.T) {
	inputs := []*payload{new(payload), new(payload), new(payload), new(payload)}
	lastInput := weak.Make(inputs[3])
	var kept *future.Future[int]
	var laterResult weak.Pointer[payload]
	laterItemRan := make(chan struct{})
	for i, input := range inputs {
		input[0] = byte(i)
	}
	_, err := par.Map(sched.Limit(background, 2), inputs, func(ctx ctxT, input *payload) (*payload, error) {
		result := new(payload)
		switch input[0] {
		case 0:
			<-laterItemRan
			return nil, assert.AnError
		case 1:
			kept = future.New(ctx, value(1))
		case 2:
			laterResult = weak.Make(result)
			close(laterItemRan)
		}
		return result, nil
	})
	require.ErrorIs(t, err, assert.AnError)
	assert.True(t, collected(lastInput), "an input")
	assert.True(t, collected(laterResult), "a result")
	runtime.KeepAlive(kept)
}
