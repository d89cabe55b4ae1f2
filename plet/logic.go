package plet

import (
	"context"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// And reports whether all operands are true; with none, it is true.
//
// An operand that is false decides, in any position: it aborts all the others, and
// outranks their errors, which abort nothing. If none decides, the leftmost error is
// returned. A panic to the left of the deciding operand is raised, if it happened.
func And(ctx context.Context, fns ...func(context.Context) (bool, error)) (bool, error) {
	misuse.Check("plet.And", ctx, misuse.AnyNil(fns))
	decided, err := decide(ctx, fns, false)
	return !decided && err == nil, err
}

// Or reports whether any operand is true; with none, it is false. An operand that is
// true decides, as a false one does in [And].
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
	v := &vote{operands: make([]operand, len(fns)), decisive: decisive}
	for i := range v.operands {
		v.operands[i].branch.Init(t)
	}
	if len(fns) > 0 {
		v.last = fns[len(fns)-1]
	}
	// It is never elided: an operand that ran for ever would hide the one that decides.
	_, _, err := core.Loop(t, core.NoFuncID, core.Speculative, fns, v, nil)
	for i := len(fns) - 1; i >= 0; i-- {
		op := &v.operands[i]
		op.branch.Commit()
		if op.err != nil {
			err = op.err
		}
	}
	if v.decided.Load() {
		return true, nil
	}
	return false, err
}

// vote is the loop of an And or an Or. The loop itself ends at a decision and aborts
// what is to the right of it; each operand has a context of its own so that a
// decision can reach those to its left too.
type vote struct {
	operands []operand
	last     predicate // for the profiler
	decisive bool
	decided  atomic.Bool
}

type operand struct {
	branch core.Branch
	err    error
}

func (v *vote) Run(ctx context.Context, i int, fn predicate) (_ struct{}, last bool, _ error) {
	t, op := ctx.(*core.Task), &v.operands[i] // a loop that is never elided runs under a task
	op.branch.Open(t)
	defer op.branch.Close()
	var answer bool
	if op.err = op.branch.Check(); op.err == nil {
		answer, op.err = fn(&op.branch.Task)
	}
	if op.err != nil {
		// An operand that was stopped from outside might have decided, so what is to
		// its right is not known to be part of the serial program.
		return struct{}{}, false, t.Check()
	}
	if answer != v.decisive {
		return struct{}{}, false, nil
	}
	if v.decided.CompareAndSwap(false, true) {
		for left := range i {
			v.operands[left].branch.Abort()
		}
	}
	return struct{}{}, true, nil
}

func (v *vote) NewStep() core.Step[predicate, struct{}] { return v.Run }
func (v *vote) Stop() func(struct{}) bool               { return nil }
func (v *vote) Function() any                           { return v.last }
