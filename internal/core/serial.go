package core

import (
	"context"

	"github.com/tarai/tarai/internal/seam"
)

// These are the forks of a goroutine that is being recorded. Nothing is offered to thieves:
// operands run in serial order, so that each is timed alone and the graph always comes out
// the same.

// RecordOperand runs fn as the next operand of th's fork, unless ctx has ended.
func RecordOperand[R any](ctx context.Context, th seam.Thread, speculative bool, argument any, fn func(context.Context) (R, error)) (value R, err error) {
	if err = Check(ctx); err != nil {
		return value, err
	}
	th.Begin(speculative, argument)
	value, err = zeroIfFailed(fn(ctx))
	th.End(seam.Value(value))
	return value, err
}

// RecordLoop is Loop from any context. input is what its items are made from.
func RecordLoop[R any, I Items[R]](ctx context.Context, th seam.Thread, input any, n int, items I) (value R, last bool, err error) {
	defer th.Join(th.Fork(input), nil)
	entry := Enter(ctx)
	defer entry.Leave()
	t := &entry.Task
	step, accept := Step[R](items.Own), items.Accept()
	if accept != nil {
		step = items.Stolen() // which leaves accept out, since that is serial
	}
	for i := 0; ; i++ {
		if err = t.Check(); err != nil || n == 0 {
			return value, false, err
		}
		if i > 0 {
			th.Advance()
		}
		th.Begin(i > 0, nil)
		value, last, err = step(t, i)
		th.End(seam.Value(value))
		if err == nil && accept != nil {
			th.Gather(func() { last = accept(value) })
		}
		switch {
		case i == n-1:
		case err != nil:
			th.Discard(nil)
		case last:
			th.Discard(Sample(t, func(ctx context.Context) (struct{}, error) { return restOfLoop(ctx.(*Task), items.Stolen(), i+1, n) }))
		default:
			continue
		}
		return value, last, err
	}
}

// restOfLoop is what one thief would do with the items from i up to n.
func restOfLoop[R any](t *Task, step Step[R], i, n int) (_ struct{}, err error) {
	for last := false; i < n && !last && err == nil; i++ {
		if _, last, err = step(t, i); err == nil {
			err = t.Check()
		}
	}
	return struct{}{}, err
}
