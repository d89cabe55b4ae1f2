package fib

import (
	"context"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/sched"
)

// CountDown is a long computation that never forks. Forks check for abort, so a function without them must check
// for itself.
func CountDown(ctx context.Context) (int, error) {
	for n := 1_000_000_000; n > 0; n-- {
		if abort.Requested(ctx) {
			return n, abort.Check(ctx)
		}
	}
	return 0, nil
}

// MakeAndAbort creates n futures that count down, aborts them all, and returns once they have stopped.
func MakeAndAbort(ctx context.Context, n int, opts ...sched.Option) (stats sched.Stats, err error) {
	_, err = sched.Run(ctx, func(ctx context.Context) (struct{}, error) {
		futures := make([]*future.Future[int], n)
		for i := range futures {
			futures[i] = future.New(ctx, CountDown)
		}
		for _, f := range futures {
			f.Abort()
		}
		return struct{}{}, nil
	}, append(opts, sched.WithStats(&stats))...)
	return stats, err
}
