// Package specmv runs work speculatively: it starts the work before knowing whether the serial program would,
// and aborts the work if not. The name comes from spec-mv-let in the ACL2(p) theorem prover.
//
//   - [Let] runs a function in parallel with the one that decides whether it is needed.
//   - [First] searches for the leftmost solution, and [Any] for whichever is found first.
//   - [Until] collects results in order until one of them ends the loop.
//   - [Backtrack], [BacktrackAny] and [BacktrackFold] are for searches that change their state in place.
//   - [Minimize] and [Maximize] run a branch and bound.
//
// The functions whose names end in On take an extra argument for the user's function, so that it need not be a
// closure.
//
// Every function here gives the serial program's answer: the same values, error and panic, at any number of
// workers. The exceptions are [Any], [AnyOn] and [BacktrackAny], which take whichever solution is found first.
//
// # Discarded work
//
// Work that turns out not to be needed is discarded. Its error, panic or Goexit is dropped, and the futures
// that it made are aborted. It must still be safe to run: its side effects remain, and its values are dropped,
// not closed.
//
// Abort is cooperative, and no function here returns until the discarded work has stopped. Each of the user's
// functions must use the context that it is given. One that uses its caller's context instead cannot be
// aborted.
package specmv

import (
	"context"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// Let calls eager, and then calls spec only if keep returns true for eager's result. That is its serial
// meaning. When a worker is free, spec runs in parallel with eager, and is aborted if it is not kept.
//
// kept reports what keep returned. If spec is kept and fails, Let returns e with spec's error. If spec is a
// closure, it is allocated on the heap; [LetOn] avoids that.
func Let[E, S any](ctx context.Context,
	eager func(context.Context) (E, error), keep func(E) bool, spec func(context.Context) (S, error),
) (e E, s S, kept bool, err error) {
	inlineLet(func() {
		if eager == nil || keep == nil || spec == nil {
			misuse.NilFunc("specmv.Let")
		}
		if id := core.FuncIDOf(spec); !core.HasPermit(ctx, id) {
			misuse.Check("specmv.Let", ctx, false)
			e, s, kept, err = core.Let(ctx, id, eager, nil, keep, core.FuncOf(spec))
			return
		}
		core.UsePermit(ctx)
		if e, err = eager(ctx); err != nil {
			e = *new(E)
		} else if kept = keep(e); kept {
			if s, err = spec(ctx); err != nil {
				s = *new(S)
			}
		}
	})
	return e, s, kept, err
}

// LetOn is [Let] for eager(ctx, x) and spec(ctx, x). They need not be closures, so LetOn allocates only when
// another worker takes spec.
func LetOn[X, E, S any](ctx context.Context,
	x X, eager func(context.Context, X) (E, error), keep func(E) bool, spec func(context.Context, X) (S, error),
) (e E, s S, kept bool, err error) {
	inlineLetOn(func() {
		if eager == nil || keep == nil || spec == nil {
			misuse.NilFunc("specmv.LetOn")
		}
		if !core.HasPermit(ctx, core.FuncIDOf(spec)) {
			e, s, kept, err = publishLetOn(ctx, x, eager, keep, spec)
			return
		}
		core.UsePermit(ctx)
		if e, err = eager(ctx, x); err != nil {
			e = *new(E)
		} else if kept = keep(e); kept {
			if s, err = spec(ctx, x); err != nil {
				s = *new(S)
			}
		}
	})
	return e, s, kept, err
}

//go:noinline
func publishLetOn[X, E, S any](ctx context.Context,
	x X, eager func(context.Context, X) (E, error), keep func(E) bool, spec func(context.Context, X) (S, error),
) (E, S, bool, error) {
	misuse.Check("specmv.LetOn", ctx, false)
	left := core.FuncOn(eager, x)
	return core.Let(ctx, core.FuncIDOf(spec), left.Call, left.Arg(), keep, core.FuncOn(spec, x))
}

// Let2 is [Let] for a spec function with two results.
func Let2[E, S1, S2 any](ctx context.Context,
	eager func(context.Context) (E, error), keep func(E) bool, spec func(context.Context) (S1, S2, error),
) (e E, s1 S1, s2 S2, kept bool, err error) {
	inlineLet2(func() {
		if eager == nil || keep == nil || spec == nil {
			misuse.NilFunc("specmv.Let2")
		}
		if id := core.FuncIDOf(spec); !core.HasPermit(ctx, id) {
			misuse.Check("specmv.Let2", ctx, false)
			var both pair[S1, S2]
			e, both, kept, err = core.Let(ctx, id, eager, nil, keep, core.FuncOf(paired(spec)))
			s1, s2 = both.s1, both.s2
			return
		}
		core.UsePermit(ctx)
		if e, err = eager(ctx); err != nil {
			e = *new(E)
		} else if kept = keep(e); kept {
			if s1, s2, err = spec(ctx); err != nil {
				s1, s2 = *new(S1), *new(S2)
			}
		}
	})
	return e, s1, s2, kept, err
}

type pair[S1, S2 any] struct {
	s1 S1
	s2 S2
}

//go:noinline
func paired[S1, S2 any](spec func(context.Context) (S1, S2, error)) func(context.Context) (pair[S1, S2], error) {
	return func(ctx context.Context) (p pair[S1, S2], err error) {
		p.s1, p.s2, err = spec(ctx)
		return p, err
	}
}
