package plet

import (
	"context"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// Scope holds the bindings of one call of [Plus]. It is safe for concurrent use.
type Scope struct {
	task   *core.Task
	newest atomic.Pointer[binding] // scopeEnded once Plus has returned
}

// binding is the untyped part of a Var, which its Scope lists.
type binding struct {
	job     *core.Job
	older   *binding
	getters getters
}

var scopeEnded = new(binding)

// Plus calls body, which can start work whose results it may not need. It corresponds to plet+ in the ACL2(p)
// theorem prover.
//
// body makes bindings with [Bind]. Each binding may start at once, in parallel, but body waits only for those
// on which it calls [Var.Get]. Serially, a binding is evaluated at its first Get. When body ends, Plus aborts
// the remaining bindings and waits for them to stop. Their errors and panics are dropped.
//
// Bindings may call Get on each other, as long as they form no cycle.
func Plus[R any](ctx context.Context, body func(context.Context, *Scope) (R, error)) (R, error) {
	misuse.Check("plet.Plus", ctx, body == nil)
	t := core.Owned(ctx)
	if t == nil {
		entry := core.Enter(ctx)
		defer entry.Leave()
		t = &entry.Task
	}
	if err := core.PollCause(t); err != nil {
		var zero R
		return zero, err
	}
	s := &Scope{task: t}
	defer s.end()
	return body(t, s)
}

// end commits the bindings that were needed, and discards the others. Those may make more bindings until they
// have stopped, so it repeats until there are no new ones.
func (s *Scope) end() {
	var handled *binding
	for {
		newest := s.newest.Load()
		if newest == handled && s.newest.CompareAndSwap(newest, scopeEnded) {
			return
		}
		s.discardUnneeded(newest, handled)
		for b := newest; b != handled; b = b.older {
			if b.job.AbortedItself() {
				b.job.AwaitDiscarded(s.task)
			} else {
				b.job.CommitForReaders()
			}
		}
		handled = newest
	}
}

// discardUnneeded discards the bindings from newest up to end on which only discarded work has called Get. A
// discarded binding may have been the only getter of another binding, which is then examined again.
func (s *Scope) discardUnneeded(newest, end *binding) {
	var neededBy map[*core.Task][]*binding
	var again []*binding
	lineage := core.Lineage{Top: s.task}
	for next := newest; next != end || len(again) > 0; {
		b := next
		if n := len(again); n > 0 {
			b, again = again[n-1], again[:n-1]
		} else {
			next = b.older
		}
		if b.job.Committed() { // the body has run it, in Get
			continue
		}
		switch needed, by := b.getters.anyUndiscarded(&lineage); {
		case !needed:
			b.job.DiscardUnneeded()
			again = append(again, neededBy[&b.job.Task]...)
			delete(neededBy, &b.job.Task)
		case by != nil:
			if neededBy == nil {
				neededBy = make(map[*core.Task][]*binding)
			}
			neededBy[by] = append(neededBy[by], b)
		}
	}
}

// Var is a binding made by [Bind].
type Var[T any] struct {
	call    core.Call[T]
	binding binding
	scope   *Scope
}

// Bind adds fn to the scope. fn starts when a worker is free, or at the first [Var.Get].
func Bind[T any](s *Scope, fn func(context.Context) (T, error)) *Var[T] {
	v := new(Var[T])
	v.bind("plet.Bind", s, fn)
	return v
}

func (v *Var[T]) bind(call string, s *Scope, fn func(context.Context) (T, error)) {
	if fn == nil {
		misuse.NilFunc(call)
	}
	if s == nil || s.task == nil {
		panic("tarai: " + call + " called with a Scope that was not made by plet.Plus")
	}
	v.call.Init(new(core.Job), fn)
	v.scope, v.binding.job = s, v.call.Job
	if s.newest.Load() != scopeEnded {
		v.call.Job.Queue(s.task, core.Queued|core.Joined)
		if s.add(&v.binding) {
			return
		}
		v.call.Job.Discard()
	}
	panic("tarai: " + call + " called after its plet.Plus has returned")
}

// add lists b, unless the scope has ended.
func (s *Scope) add(b *binding) bool {
	for b.older = s.newest.Load(); b.older != scopeEnded; b.older = s.newest.Load() {
		if s.newest.CompareAndSwap(b.older, b) {
			return true
		}
	}
	return false
}

// Get returns the binding's result. It starts the binding if necessary and waits for it. If the binding
// panicked, so does Get. If ctx ends first, Get returns the cause. After Plus has returned, Get returns
// abort.ErrAborted for a binding on which Get was never called.
func (v *Var[T]) Get(ctx context.Context) (T, error) {
	if v == nil || v.scope == nil {
		panic("tarai: Get called on a nil or zero Var; make one with plet.Bind or Bind2")
	}
	misuse.Check("Var.Get", ctx, false)
	if v.call.RunAsChild(ctx) {
		return v.call.PlainValue(), nil
	}
	var zero T
	if err := v.call.Job.Await(ctx); err != nil {
		return zero, err
	}
	if v.call.Job.AbortedItself() {
		return zero, core.ErrAborted
	}
	v.binding.getters.add(ctx, v.scope.task)
	value, err := v.call.Result(ctx)
	if err != nil {
		return zero, err
	}
	return value, nil
}

// Var2 is a binding made by [Bind2].
type Var2[A, B any] struct{ v Var[pair[A, B]] }

type pair[A, B any] struct {
	a A
	b B
}

// Bind2 is [Bind] for a function with two results.
func Bind2[A, B any](s *Scope, fn func(context.Context) (A, B, error)) *Var2[A, B] {
	if fn == nil {
		misuse.NilFunc("plet.Bind2")
	}
	v := new(Var2[A, B])
	v.v.bind("plet.Bind2", s, func(ctx context.Context) (p pair[A, B], err error) {
		p.a, p.b, err = fn(ctx)
		return p, err
	})
	return v
}

// Get is [Var.Get] for two results.
func (v *Var2[A, B]) Get(ctx context.Context) (A, B, error) {
	var inner *Var[pair[A, B]]
	if v != nil {
		inner = &v.v
	}
	p, err := inner.Get(ctx)
	return p.a, p.b, err
}
