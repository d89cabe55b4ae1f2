// Package specmv is speculative let: it starts work before knowing whether the
// serial program would, and aborts it if not.
//
// Every function here gives the serial program's answer: the same values, error and
// panic, at any number of workers. Work that turns out not to be needed gives no
// error, panic or Goexit, and the futures it made are aborted. It must still be safe
// to run: its side effects remain, and its values are dropped, not closed. Abort is
// cooperative, and no function here returns until the losers have stopped.
//
// Each operand must use the context it is handed: one that captures its caller's
// instead cannot be aborted.
package specmv

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/internal/seam"
)

// Let is ACL2(p)'s spec-mv-let. Serially it evaluates eager, and then spec only if
// keep says so of the result. In parallel, spec runs beside eager and is aborted if it
// is not kept.
//
// kept reports what keep said. If spec is kept and fails, e is returned with its error.
func Let[E, S any](ctx context.Context,
	eager func(context.Context) (E, error), keep func(E) bool, spec func(context.Context) (S, error),
) (e E, s S, kept bool, err error) {
	misuse.Check("specmv.Let", ctx, eager == nil || keep == nil || spec == nil)
	var zeroE E
	var zeroS S
	t := core.Owned(ctx)
	if t == nil {
		if th := seam.Current(); th != nil {
			return recordLet(ctx, th, eager, keep, spec)
		}
		entry := core.Enter(ctx)
		defer entry.Leave()
		t = &entry.Task
	}
	if !t.Clean() {
		if err = t.Check(); err != nil {
			return zeroE, zeroS, false, err
		}
	}
	fork := core.Offer(t, spec)
	defer fork.Unwind()
	if e, err = eager(t); err != nil {
		return zeroE, zeroS, false, err
	}
	if !keep(e) {
		return e, zeroS, false, nil
	}
	s, err = fork.Join()
	return e, s, true, err
}

// recordLet is Let for the profiler.
func recordLet[E, S any](ctx context.Context, th seam.Thread,
	eager func(context.Context) (E, error), keep func(E) bool, spec func(context.Context) (S, error),
) (e E, s S, kept bool, err error) {
	defer th.Join(th.Fork(nil), nil)
	e, err = core.RecordOperand(ctx, th, false, nil, func(ctx context.Context) (E, error) {
		e, err := eager(ctx)
		kept = err == nil && keep(e)
		return e, err
	})
	switch {
	case err != nil:
		th.Discard(nil)
	case !kept:
		th.Discard(core.Sample(ctx, spec))
	default:
		s, err = core.RecordOperand(ctx, th, true, nil, spec)
	}
	return e, s, kept, err
}

// Let2 is [Let] for a speculation with two results.
func Let2[E, S1, S2 any](ctx context.Context,
	eager func(context.Context) (E, error), keep func(E) bool, spec func(context.Context) (S1, S2, error),
) (e E, s1 S1, s2 S2, kept bool, err error) {
	misuse.Check("specmv.Let2", ctx, eager == nil || keep == nil || spec == nil)
	type pair struct {
		s1 S1
		s2 S2
	}
	e, p, kept, err := Let(ctx, eager, keep, func(ctx context.Context) (p pair, err error) {
		p.s1, p.s2, err = spec(ctx)
		return p, err
	})
	return e, p.s1, p.s2, kept, err
}
