package future

import (
	"context"
	"errors"
	"slices"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

var errNoFunctions = errors.New("tarai: future.Any called with no functions")

// All starts every function at once, as [Go] does, and returns their results in order.
//
// The first function in time to fail or panic aborts the others. Once they have stopped, All returns that error or
// continues that panic. Under sched.Limit, the functions start in order as earlier ones end.
func All[T any](ctx context.Context, fns ...func(context.Context) (T, error)) ([]T, error) {
	misuse.Check("future.All", ctx, misuse.AnyNil(fns))
	if err := core.BeforeFork(ctx); err != nil {
		return nil, err
	}
	calls, decider := race(ctx, fns, false)
	if decider != nil {
		_, err := decider.Result(ctx)
		return nil, err
	}
	values := make([]T, len(calls))
	for i, call := range calls {
		var err error
		if values[i], err = call.Result(ctx); err != nil {
			return nil, err // ctx ended before it started
		}
	}
	return values, nil
}

// Any starts every function at once, as [Go] does, and returns the first successful result in time.
//
// The first function to succeed or panic aborts the others. Once they have stopped, Any returns that result or
// continues that panic. If all fail, it returns their errors in order, combined by errors.Join. With no functions
// it returns an error. Under sched.Limit, the functions start in order as earlier ones end.
func Any[T any](ctx context.Context, fns ...func(context.Context) (T, error)) (T, error) {
	misuse.Check("future.Any", ctx, misuse.AnyNil(fns))
	var zero T
	if err := core.BeforeFork(ctx); err != nil {
		return zero, err
	}
	if len(fns) == 0 {
		return zero, errNoFunctions
	}
	calls, decider := race(ctx, fns, true)
	if decider != nil {
		return decider.Result(ctx)
	}
	errs := make([]error, len(calls))
	for i, call := range calls {
		_, errs[i] = call.Result(ctx)
	}
	return zero, errors.Join(errs...)
}

// race runs fns until all have stopped. The decider is the first to panic, or the first to succeed if success is
// set and to fail if it is not. The others are then discarded. If there is no such function, decider is nil.
func race[T any](ctx context.Context, fns []func(context.Context) (T, error), success bool) (calls []*core.Call[T], decider *core.Call[T]) {
	entry := core.Enter(ctx)
	defer entry.Leave()
	t := &entry.Task

	var first atomic.Pointer[core.Call[T]]
	room := core.NewSemaphore(ctx)
	calls = make([]*core.Call[T], len(fns))
	for i, fn := range fns {
		call := new(core.Call[T])
		call.Init(new(core.Job), func(ctx context.Context) (value T, err error) {
			decides := true
			defer room.Release() // last, so that no function starts after a decision
			defer func() {
				if decides && first.CompareAndSwap(nil, call) {
					for _, other := range calls {
						if other != call {
							other.Job.Discard()
						}
					}
				}
			}()
			value, err = fn(ctx)
			decides = (err == nil) == success
			return value, err
		})
		call.Job.Prepare(t, core.Immediate|core.Raced)
		calls[i] = call
	}
	for _, call := range calls {
		for !room.TryAcquire() && !call.Job.Ended() {
			room.AwaitRelease(t)
		}
		call.Job.Submit()
	}
	// Functions that take equally long end in order, so waiting for the last first saves wake-ups.
	for _, call := range slices.Backward(calls) {
		call.Job.Wait(t)
	}

	decider = first.Load()
	for _, call := range calls {
		switch {
		case decider != nil && call != decider:
			call.Job.AwaitDiscarded(t)
		case call.Job.Failed():
			call.Job.AbortChildren() // as with a future, a failure aborts the futures that the function made
		default:
			call.Job.Commit()
		}
	}
	return calls, decider
}
