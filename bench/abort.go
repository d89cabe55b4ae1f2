package main

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/sched"
)

// These workloads make tasks that wait for their contexts to end, and abort them. The time runs until all the
// tasks have stopped, and the answer is how many were stopped.
var (
	abortEachLoad = abortLoad("abort-each", func(int) int { return 1 })
	abortAllLoad  = abortLoad("abort-all", func(n int) int { return n })
)

// abortLoad returns a workload that makes a batch of tasks, aborts them, and goes on to the next batch.
func abortLoad(name string, batch func(n int) int) *workload {
	return &workload{name: name, unit: "future", full: 100_000, tiny: 100, variants: []variant{
		contextVariant(plain, func(ctx context.Context, n, _ int) (int, error) { return cancelGoroutines(ctx, n, batch(n)), nil }),
		contextVariant(tarai, func(ctx context.Context, n, _ int) (int, error) { return abortFutures(ctx, n, batch(n)) }),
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

// The variants of requestedLoad, named for where in the abort tree they call abort.Requested.
const (
	shallow            = "depth 1"
	deep               = "depth 1,000"
	shallowCancellable = "depth 1 under a cancellable parent"
	deepCancellable    = "depth 1,000 under a cancellable parent"
)

// requestedLoad calls abort.Requested, or ctx.Err in plain Go, in a loop. The answer is how many calls found
// that the context had not ended.
var requestedLoad = &workload{
	name: "requested", unit: "call", full: 1_000_000, tiny: 100,
	variants: []variant{
		contextVariant(plain, func(ctx context.Context, n, _ int) (int, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			return pollErr(ctx, n), nil
		}),
		requestedVariant(shallow, 1, false), requestedVariant(deep, 1000, false),
		requestedVariant(shallowCancellable, 1, true), requestedVariant(deepCancellable, 1000, true),
	},
}

func requestedVariant(name string, depth int, cancellable bool) variant {
	return variant{name: name, setUp: func(n, _ int) job {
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

// nest calls fn in the innermost of depth nested futures.
func nest(ctx context.Context, depth int, fn func(context.Context) int) (int, error) {
	if depth == 0 {
		return fn(ctx), nil
	}
	return future.New(ctx, func(ctx context.Context) (int, error) { return nest(ctx, depth-1, fn) }).Read(ctx)
}

// pollErr and pollRequested are not inlined, so that the compiler does not know the context's type in either.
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
