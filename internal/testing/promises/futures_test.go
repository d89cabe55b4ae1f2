//tarai:ignore these tests leave futures unread, to check what happens to them

package promises

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/plet"
)

// These tests are about futures (promises 7 to 11).

func TestPromise07FutureRunsOnce(t *testing.T) {
	atEveryWorkerCount(t, "many readers", func(t *testing.T, ctx ctxT) {
		var p probe
		f := future.New(ctx, watch(&p, after(tick, value(7))))
		var readers sync.WaitGroup
		for range 10 {
			readers.Go(func() { assert.Equal(t, 14, read(t, f)+read(t, f)) })
		}
		readers.Wait()
		p.ranOnce(t)
	})
	onWorkers(t, "unread, once a slot is free", 2, func(t *testing.T, ctx ctxT) {
		var p probe
		future.New(ctx, after(tick, value(0)))
		future.New(ctx, watch(&p, value(0)))
		synctest.Wait()
		assert.Zero(t, p.starts.Load())
		time.Sleep(2 * tick)
		p.ranOnce(t)
	})
	bubble(t, "unread, after its top-level call has returned", func(t *testing.T) {
		var p probe
		_, _, err := plet.Let2(background, value(0), func(ctx ctxT) (int, error) {
			for range 100 {
				future.New(ctx, watch(&p, value(0)))
			}
			return 0, nil
		})
		require.NoError(t, err)
		time.Sleep(tick)
		assert.EqualValues(t, 100, p.stops.Load())
	})
	onWorkers(t, "Done starts it with no slot free", 1, func(_ *testing.T, ctx ctxT) {
		<-future.New(ctx, value(0)).Done()
	})
	onWorkers(t, "New does not run it, and Go does not queue it", 1, func(t *testing.T, ctx ctxT) {
		var queued, immediate probe
		future.New(ctx, watch(&queued, value(0)))
		future.Go(ctx, watch(&immediate, value(0)))
		time.Sleep(tick)
		assert.Zero(t, queued.starts.Load())
		immediate.ranOnce(t)
	})
}

func TestPromise08Abort(t *testing.T) {
	bubble(t, "before it starts", func(t *testing.T) {
		var p probe
		stats := run(1, func(ctx ctxT) {
			f := future.New(ctx, watch(&p, value(1)))
			f.Abort()
			f.Abort()
			assert.True(t, isClosed(f.Done()))
			requireAborted(t, f)
		})
		assert.Zero(t, p.starts.Load())
		assert.EqualValues(t, 1, stats.AbortedBeforeStart)
	})
	for name, ending := range map[string]fnT{"error": failing(errLeft), "panic": panicking("late"), "Goexit": exiting} {
		bubble(t, "while it runs, ending in "+name, func(t *testing.T) {
			stats := run(2, func(ctx ctxT) {
				start := time.Now()
				f := future.New(ctx, after(tick, ending))
				synctest.Wait()
				f.Abort()
				assert.False(t, isClosed(f.Done()))
				assert.Zero(t, time.Since(start))
				requireAborted(t, f)
				assert.Equal(t, tick, time.Since(start))
				assert.True(t, isClosed(f.Done()))
			})
			assert.EqualValues(t, 1, stats.AbortedWhileRunning)
		})
	}
	bubble(t, "it succeeds all the same", func(t *testing.T) {
		f := future.New(background, after(tick, value(7)))
		synctest.Wait()
		f.Abort()
		assert.Equal(t, 7, read(t, f))
	})
	bubble(t, "after it has finished", func(t *testing.T) {
		f := future.New(background, func(ctx ctxT) (*future.Future[int], error) {
			return future.New(ctx, after(tick, func(ctx ctxT) (int, error) { return 7, abort.Check(ctx) })), nil
		})
		<-f.Done()
		f.Abort()
		assert.Equal(t, 7, read(t, read(t, f)))
	})
	t.Run("a promise", func(t *testing.T) {
		f, resolve := future.NewPromise[int]()
		done := f.Done()
		f.Abort()
		assert.True(t, isClosed(done))
		assert.False(t, resolve(1, nil))
		requireAborted(t, f)

		f, resolve = future.NewPromise[int]()
		assert.True(t, resolve(1, nil))
		assert.False(t, resolve(2, nil))
		f.Abort()
		assert.Equal(t, 1, read(t, f))
	})
}

func TestPromise08AbortOfAFutureThatItsParentRuns(t *testing.T) {
	onWorkers(t, "it reaches the futures below", 1, func(t *testing.T, ctx ctxT) {
		var below probe
		f := future.New(ctx, func(ctx ctxT) (int, error) {
			return future.New(ctx, watch(&below, untilAborted[int])).Read(ctx)
		})
		time.AfterFunc(tick, f.Abort)
		_, err := f.Read(ctx)
		assert.Equal(t, abort.ErrAborted, err)
		below.ranOnce(t)
	})
}

// The test makes more futures than a task can count without atomic instructions.
func TestPromise09RunAwaitsWhatIsLeftAfterManyReads(t *testing.T) {
	bubble(t, "oldest first", func(t *testing.T) {
		var left probe
		run(1, func(ctx ctxT) {
			future.Go(ctx, watch(&left, func(ctx ctxT) (int, error) {
				<-ctx.Done()
				return after(tick, value(0))(ctx)
			}))
			synctest.Wait()
			futures, sum := make([]*future.Future[int], 70_000), 0
			for i := range futures {
				futures[i] = future.New(ctx, value(1))
			}
			for _, f := range futures {
				n, _ := f.Read(ctx)
				sum += n
			}
			assert.Len(t, futures, sum)
		})
		left.ranOnce(t)
	})
}

// descend makes a chain of futures that all succeed. The last one starts a future that waits to be aborted,
// and sends that future on last.
func descend(ctx ctxT, depth int, last chan<- *future.Future[int]) {
	if depth == 0 {
		last <- future.Go(ctx, untilAborted[int])
		return
	}
	future.Go(ctx, func(ctx ctxT) (int, error) {
		descend(ctx, depth-1, last)
		return 0, nil
	})
}

func TestPromise09Lifetimes(t *testing.T) {
	for name, ending := range map[string]fnT{"is aborted": untilAborted[int], "fails": failing(errLeft), "panics": panicking("parent")} {
		onWorkers(t, "a future that "+name+" aborts all below", 2, func(t *testing.T, ctx ctxT) {
			last := make(chan *future.Future[int], 1)
			parent := future.New(ctx, func(ctx ctxT) (int, error) {
				descend(ctx, 200, last)
				return after(tick, ending)(ctx)
			})
			leaf := <-last
			time.Sleep(2 * tick)
			assert.Equal(t, name != "is aborted", isClosed(leaf.Done()))
			parent.Abort()
			requireAborted(t, leaf)
		})
	}
	bubble(t, "one that succeeds keeps its context for those below", func(t *testing.T) {
		last, derived := make(chan *future.Future[int], 1), make(chan ctxT, 1)
		read(t, future.New(background, func(ctx ctxT) (int, error) {
			ctx, cancel := context.WithCancel(ctx)
			t.Cleanup(cancel)
			derived <- ctx
			descend(ctx, 200, last)
			return 0, nil
		}))
		leaf := <-last
		time.Sleep(tick)
		require.NoError(t, (<-derived).Err())
		assert.False(t, isClosed(leaf.Done()))
	})
	bubble(t, "Run aborts and awaits what is left", func(t *testing.T) {
		var running, unstarted probe
		run(2, func(ctx ctxT) {
			future.New(ctx, watch(&running, func(ctx ctxT) (int, error) {
				<-ctx.Done()
				return after(tick, value(0))(ctx)
			}))
			future.New(ctx, watch(&unstarted, value(0)))
			synctest.Wait()
		})
		running.ranOnce(t)
		assert.Zero(t, unstarted.starts.Load())
	})
	for name, wrap := range map[string]func(*testing.T, ctxT) ctxT{
		"bare":   func(_ *testing.T, ctx ctxT) ctxT { return ctx },
		"valued": func(_ *testing.T, ctx ctxT) ctxT { return context.WithValue(ctx, key{}, 1) },
		"with a timeout": func(t *testing.T, ctx ctxT) ctxT {
			ctx, cancel := context.WithTimeout(ctx, time.Hour)
			t.Cleanup(cancel)
			return ctx
		},
	} {
		bubble(t, "WithoutCancel detaches, "+name, func(t *testing.T) {
			var attached, detached *future.Future[int]
			start := time.Now()
			run(1, func(ctx ctxT) {
				attached = future.Go(wrap(t, ctx), untilAborted[int])
				detached = future.New(wrap(t, context.WithoutCancel(ctx)), after(tick, func(ctx ctxT) (int, error) {
					return 7, abort.Check(ctx)
				}))
				synctest.Wait()
			})
			assert.Zero(t, time.Since(start))
			assert.True(t, isClosed(attached.Done()))
			assert.Equal(t, 7, read(t, detached))
		})
	}
}

func TestPromise10ReadReturnsWhenItsContextEnds(t *testing.T) {
	atEveryWorkerCount(t, "returns the cause and leaves the future alone", func(t *testing.T, ctx ctxT) {
		f := future.New(ctx, after(10*tick, func(ctx ctxT) (int, error) { return 7, abort.Check(ctx) }))
		reader, cancel := context.WithTimeoutCause(ctx, tick, errLeft)
		defer cancel()
		start := time.Now()
		_, err := f.Read(reader)
		assert.Equal(t, errLeft, err)
		assert.Equal(t, tick, time.Since(start))
		assert.Equal(t, 7, read(t, f))

		v, err := f.Read(reader) // a tie
		assert.Equal(t, []any{7, nil}, []any{v, err})
	})
	onWorkers(t, "a sibling that is aborted while it reads", 1, func(t *testing.T, ctx ctxT) {
		var slow *future.Future[int]
		reader := future.New(ctx, func(ctx ctxT) (int, error) { return slow.Read(ctx) })
		slow = future.New(ctx, after(tick, value(7)))
		reader.Done()
		synctest.Wait()
		start := time.Now()
		reader.Abort()
		requireAborted(t, reader)
		assert.Zero(t, time.Since(start))
		assert.Equal(t, 7, read(t, slow))
	})
}

func TestPromise11AllAndAny(t *testing.T) {
	slowToStop := func(ctx ctxT) (int, error) {
		<-ctx.Done()
		return after(tick, panicking("loser"))(ctx)
	}
	onWorkers(t, "All starts everything at once", 1, func(t *testing.T, ctx ctxT) {
		start := time.Now()
		got, err := future.All(ctx, after(tick, value(1)), after(tick, value(2)), after(tick, value(3)))
		assert.Equal(t, []any{[]int{1, 2, 3}, nil, tick}, []any{got, err, time.Since(start)})
		got, err = future.All[int](ctx)
		assert.Equal(t, []any{[]int{}, nil}, []any{got, err})
	})
	bubble(t, "All fails fast and waits", func(t *testing.T) {
		var p probe
		_, err := future.All(background, watch(&p, slowToStop), after(tick, failing(errRight)))
		assert.Equal(t, errRight, err)
		p.ranOnce(t)
		assert.PanicsWithValue(t, "first", func() { _, _ = future.All(background, slowToStop, after(tick, panicking("first"))) })
	})
	bubble(t, "Any takes the first success and waits", func(t *testing.T) {
		var p probe
		v, err := future.Any(background, watch(&p, slowToStop), failing(errLeft), after(tick, value(7)))
		assert.Equal(t, []any{7, nil}, []any{v, err})
		p.ranOnce(t)
	})
	bubble(t, "Any with no success", func(t *testing.T) {
		_, err := future.Any(background, after(tick, failing(errLeft)), failing(errRight))
		assert.Equal(t, errors.Join(errLeft, errRight), err)
		_, err = future.Any[int](background)
		assert.ErrorContains(t, err, "no functions")
	})
}
