package main

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/sched"
)

// The tasks wait for their contexts to end. The time runs until all have stopped, and the
// answer is how many were cancelled.
var (
	abortEachProbe = abortProbe("abort-each", func(int) int { return 1 })
	abortAllProbe  = abortProbe("abort-all", func(n int) int { return n })
)

// abortProbe makes a batch of tasks, aborts them, and goes on to the next batch.
func abortProbe(name string, batch func(n int) int) *workload {
	return &workload{name: name, unit: "future", full: 100_000, tiny: 100, forms: []form{
		fallible(plain, func(ctx context.Context, n, _ int) (int, error) { return cancelGoroutines(ctx, n, batch(n)), nil }),
		fallible(tarai, func(ctx context.Context, n, _ int) (int, error) { return abortFutures(ctx, n, batch(n)) }),
	}}
}

func cancelGoroutines(ctx context.Context, n, batch int) int {
	var wg sync.WaitGroup
	var cancelled atomic.Int64
	cancels := make([]context.CancelFunc, batch)
	for range n / batch {
		for i := range cancels {
			ctx, cancel := context.WithCancel(ctx)
			cancels[i] = cancel
			wg.Go(func() {
				<-ctx.Done()
				cancelled.Add(1)
			})
		}
		for _, cancel := range cancels {
			cancel()
		}
	}
	wg.Wait()
	return int(cancelled.Load())
}

func abortFutures(ctx context.Context, n, batch int) (int, error) {
	var stats sched.Stats
	futures := make([]*future.Future[int], batch)
	_, err := sched.Run(ctx, func(ctx context.Context) (int, error) {
		for range n / batch {
			for i := range futures {
				futures[i] = future.New(ctx, func(ctx context.Context) (int, error) {
					<-ctx.Done()
					return 0, ctx.Err()
				})
			}
			for _, f := range futures {
				f.Abort()
			}
		}
		return 0, nil
	}, sched.WithStats(&stats))
	return int(stats.AbortedBeforeStart + stats.AbortedWhileRunning), err
}

// Where Requested is called.
const (
	shallow          = "depth 1"
	deep             = "depth 1,000"
	shallowCancelled = "depth 1 under a cancellable parent"
	deepCancelled    = "depth 1,000 under a cancellable parent"
)

// The answer is how many checks found the context live.
var requestedProbe = &workload{
	name: "requested", unit: "call", full: 1_000_000, tiny: 100,
	forms: []form{
		fallible(plain, func(ctx context.Context, n, _ int) (int, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			return pollErr(ctx, n), nil
		}),
		requestedForm(shallow, 1, false), requestedForm(deep, 1000, false),
		requestedForm(shallowCancelled, 1, true), requestedForm(deepCancelled, 1000, true),
	},
}

func requestedForm(name string, depth int, cancellable bool) form {
	return form{name: name, setUp: func(n, _ int) job {
		return func(ctx context.Context, m *meter) (int, error) {
			if cancellable {
				var cancel context.CancelFunc
				ctx, cancel = context.WithCancel(ctx)
				defer cancel()
			}
			return nest(ctx, depth, func(ctx context.Context) int {
				m.start()
				defer m.stop()
				return pollRequested(ctx, n)
			})
		}
	}}
}

// nest calls fn in the innermost of so many futures.
func nest(ctx context.Context, depth int, fn func(context.Context) int) (int, error) {
	if depth == 0 {
		return fn(ctx), nil
	}
	return future.New(ctx, func(ctx context.Context) (int, error) { return nest(ctx, depth-1, fn) }).Read(ctx)
}

// The polls are not inlined, so that neither knows its context's type.
//
//go:noinline
func pollErr(ctx context.Context, n int) (live int) {
	for range n {
		if ctx.Err() == nil {
			live++
		}
	}
	return live
}

//go:noinline
func pollRequested(ctx context.Context, n int) (live int) {
	for range n {
		if !abort.Requested(ctx) {
			live++
		}
	}
	return live
}
