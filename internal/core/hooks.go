package core

import (
	"context"

	"github.com/tarai/tarai/internal/seam"
)

// These tell the profiler about the operands of a published fork that has a recorder.

// recordBegin and recordEnd go around an operand. They take pointers, and are not inlined,
// to keep the frames of a deep recursion small.
//
//go:noinline
func recordBegin[X any](f *publishedFork, speculative bool, argument *X) {
	var value any
	if argument != nil {
		value = seam.Value(*argument)
	}
	f.recorder.Begin(speculative, value)
}

//go:noinline
func recordEnd[R any](f *publishedFork, result *R) { f.recorder.End(seam.Value(*result)) }

// recordLeft ends the left operand, and tells the recorder if that has made the right one needless.
//
//go:noinline
func recordLeft[X, A, B any](f *publishedFork, a *A, kept, succeeded bool, right *Func[X, B]) {
	switch recordEnd(f, a); {
	case !succeeded:
		f.recorder.Discard(nil)
	case !kept:
		f.recorder.Discard(sampler(f.task, right.bind()))
	}
}

func beginRecordedItem(recorder seam.Thread, kind LoopKind, i int) {
	speculative := kind == Speculative && i > 0
	if speculative {
		recorder.Advance()
	}
	recorder.Begin(speculative, nil)
}

// endRecordedItem hands on the value, which is serial work, and tells the recorder if item i has made the rest needless.
func endRecordedItem[X, R any, I Items[X, R]](f *publishedFork, xs []X, i int, items *I, collect func(R), end *loopEnd[R]) {
	if recordEnd(f, &end.value); end.err == nil && collect != nil {
		f.recorder.BeginGather()
		end.last = accept[X](items, collect, end.value)
		f.recorder.End(nil)
	}
	switch {
	case i+1 == len(xs):
	case end.err != nil:
		f.recorder.Discard(nil)
	case end.last:
		// This is what one thief would do with the rest.
		step, all := (*items).Stolen(), OffStack(xs)
		f.recorder.Discard(sampler(f.task, func(ctx context.Context) (_ struct{}, err error) {
			for next, found := i+1, false; next < len(all) && !found && err == nil; next++ {
				if _, found, err = step(ctx, next, all[next]); err == nil {
					err = Check(ctx)
				}
			}
			return struct{}{}, err
		}))
	}
}
