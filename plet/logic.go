package plet

import (
	"context"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// And calls the operands, perhaps in parallel, and reports whether all of them return true. With no operands it
// is true.
//
// An operand that returns false decides the answer, wherever it is in the list. It aborts all the others, and
// their errors are ignored. An error by itself aborts nothing. If no operand decides, And returns the leftmost
// error. If an operand to the left of the deciding one has already panicked, that panic is raised.
func And(ctx context.Context, fns ...func(context.Context) (bool, error)) (bool, error) {
	misuse.Check("plet.And", ctx, misuse.AnyNil(fns))
	decided, err := decide(ctx, fns, false)
	return !decided && err == nil, err
}

// Or calls the operands, perhaps in parallel, and reports whether any of them returns true. With no operands it
// is false. An operand that returns true decides the answer, as one that returns false does in [And].
func Or(ctx context.Context, fns ...func(context.Context) (bool, error)) (bool, error) {
	misuse.Check("plet.Or", ctx, misuse.AnyNil(fns))
	return decide(ctx, fns, true)
}

type predicate = func(context.Context) (bool, error)

// decide reports whether one of fns returned decisive.
func decide(ctx context.Context, fns []predicate, decisive bool) (bool, error) {
	t := core.Owned(ctx)
	if t == nil {
		entry := core.Enter(ctx)
		defer entry.Leave()
		t = &entry.Task
	}
	d := &decision{operands: make([]operand, len(fns)), decisive: decisive}
	for i := range d.operands {
		d.operands[i].branch.Init(t)
	}
	if len(fns) > 0 {
		d.last = fns[len(fns)-1]
	}
	// The loop is never elided, because an operand that ran for ever would then keep the deciding one from
	// starting.
	_, _, err := core.Loop(t, core.NoFuncID, core.Speculative, fns, d, nil)
	for i := len(fns) - 1; i >= 0; i-- {
		op := &d.operands[i]
		op.branch.Commit()
		if op.err != nil {
			err = op.err
		}
	}
	if d.decided.Load() {
		return true, nil
	}
	return false, err
}

// decision is the core.Items of an And or an Or. The loop itself ends at the deciding operand, and aborts the
// operands to its right. Each operand has a context of its own, so that the deciding one can abort those to its
// left too.
type decision struct {
	operands []operand
	last     predicate // for the profiler
	decisive bool
	decided  atomic.Bool
}

type operand struct {
	branch core.Branch
	err    error
}

func (d *decision) Run(ctx context.Context, i int, fn predicate) (_ struct{}, last bool, _ error) {
	t, op := ctx.(*core.Task), &d.operands[i] // a loop that is never elided runs under a task
	op.branch.Open(t)
	defer op.branch.Close()
	var answer bool
	if op.err = op.branch.Check(); op.err == nil {
		answer, op.err = fn(&op.branch.Task)
	}
	if op.err != nil {
		// An operand that was aborted from outside might otherwise have decided. So the operands to its right
		// are not known to be part of the serial program, and the loop must end.
		return struct{}{}, false, t.Check()
	}
	if answer != d.decisive {
		return struct{}{}, false, nil
	}
	if d.decided.CompareAndSwap(false, true) {
		for left := range i {
			d.operands[left].branch.Abort()
		}
	}
	return struct{}{}, true, nil
}

func (d *decision) NewStep() core.Step[predicate, struct{}] { return d.Run }
func (d *decision) Stop() func(struct{}) bool               { return nil }
func (d *decision) Function() any                           { return d.last }
