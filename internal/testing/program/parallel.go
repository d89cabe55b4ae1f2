package program

import (
	"context"
	"runtime"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/specmv"
)

type task = func(context.Context) (uint64, error)

func (r *runner) task(n *Node) task {
	return func(ctx context.Context) (uint64, error) { return r.eval(ctx, n) }
}

func (r *runner) tasks(n *Node) (tasks []task) {
	for _, c := range n.children {
		tasks = append(tasks, r.task(c))
	}
	return tasks
}

// result is the parallel counterpart of Node.end: it turns what a combinator returned into the result of n.
func (n *Node) result(err error, values ...uint64) (uint64, error) {
	return n.end(outcomeOf(0, err), values...).enact()
}

// eval runs n through the library.
func (r *runner) eval(ctx context.Context, n *Node) (uint64, error) {
	if r.visits[n.id].starts.Inc() > 1 {
		r.violated(n, "ran twice")
	}
	defer r.visits[n.id].stops.Inc()
	if cancel := r.visits[n.id].cancel.Load(); cancel != nil {
		(*cancel)()
	}
	perturb(ctx, n.work)
	switch n.kind {
	case succeed, fail, panics, exits:
		if n.kind == exits && r.noGoexit {
			panicWith(0)
		}
		return n.want.enact()
	case burst:
		v, err := fibs[n.id%len(fibs)](ctx, n.variant)
		if err == nil {
			r.forks.Add(int64(v)) // a lower bound: the exact count is fib(n+1)-1
		}
		return n.result(err, v)
	case catch:
		o := recovered(func() (uint64, error) { return r.eval(ctx, n.children[0]) })
		if err := abort.Check(ctx); err != nil {
			return 0, err
		}
		return n.mix(uint64(o.how), o.code), nil
	case rehearsed:
		r.rehearse(ctx, n)
		return r.eval(ctx, n.children[0])
	case cancelMidway:
		return r.evalCancelMidway(ctx, n)
	case withValue, withCancel, withFlag, withForeign, detach, nestedRun, blocking, goroutine, cancelRace:
		return r.evalContext(ctx, n)
	case futureOfFuture, promise, readFuture, abortFuture:
		return r.evalFuture(ctx, n)
	}
	defer func() {
		for _, c := range n.children {
			r.stopped(c)
		}
	}()
	return r.evalCombinator(ctx, n)
}

// perturb varies the timing. It may let other workers steal, or raise an unrelated flag, which makes workers
// stop eliding.
func perturb(ctx context.Context, work int) {
	switch work % 4 {
	case 0:
		if work == 16 {
			_, flag := abort.WithFlag(ctx)
			flag.Raise()
		}
	case 1:
		runtime.Gosched()
	case 2:
		for range 2000 {
			abort.Requested(context.Background())
		}
	case 3:
		ctx.Done()
		runtime.Gosched()
	}
}

var fibs = []func(context.Context, int) (uint64, error){fib, fib, wrappingFib, keepingFib}

func fib(ctx context.Context, n int) (uint64, error) {
	if n < 2 {
		return uint64(n), nil
	}
	a, b, err := plet.Args2(ctx, fib, n-1, n-2)
	return a + b, err
}

func wrappingFib(ctx context.Context, n int) (uint64, error) {
	if n < 2 {
		return uint64(n), nil
	}
	a, b, err := plet.Args2(context.WithValue(ctx, valueKey{}, n), wrappingFib, n-1, n-2)
	return a + b, err
}

func keepingFib(ctx context.Context, n int) (uint64, error) { return (&contextKeeper{ctx}).fib(ctx, n) }

// A contextKeeper forks with the context that it has stored, and ignores the one that its operands receive.
type contextKeeper struct{ ctx context.Context }

func (k *contextKeeper) fib(_ context.Context, n int) (uint64, error) {
	if n < 2 {
		return uint64(n), nil
	}
	a, b, err := plet.Args2(k.ctx, k.fib, n-1, n-2) //tarai:ignore a kept context must give the serial answer too
	return a + b, err
}

func (r *runner) evalCombinator(ctx context.Context, n *Node) (uint64, error) {
	ops := r.tasks(n)
	switch n.kind {
	case let2:
		a, b, err := plet.Let2(ctx, ops[0], ops[1])
		return n.result(err, a, b)
	case args2:
		a, b, err := plet.Args2(ctx, r.eval, n.children[0], n.children[1])
		return n.result(err, a, b)
	case keptContext:
		a, b, err := plet.Args2(ctx, func(handed context.Context, c *Node) (uint64, error) {
			if c.onlyForks() {
				return r.eval(ctx, c) //tarai:ignore a kept context must give the serial answer too
			}
			return r.eval(handed, c) // a wait on the kept context would release another worker's slot
		}, n.children[0], n.children[1])
		return n.result(err, a, b)
	case let3:
		a, b, c, err := plet.Let3(ctx, ops[0], ops[1], ops[2])
		return n.result(err, a, b, c)
	case specLet:
		e, s, kept, err := specmv.Let(ctx, ops[0], keep, ops[1])
		return n.result(err, e, s, bit(kept))
	case specLet2:
		e, s, same, kept, err := specmv.Let2(ctx, ops[0], keep, func(ctx context.Context) (uint64, uint64, error) {
			s, err := ops[1](ctx)
			return s, s, err
		})
		return n.result(err, e, 2*s-same, bit(kept))
	case specLetOn:
		e, s, kept, err := specmv.LetOn(ctx, ops,
			func(ctx context.Context, ops []task) (uint64, error) { return ops[0](ctx) }, keep,
			func(ctx context.Context, ops []task) (uint64, error) { return ops[1](ctx) })
		return n.result(err, e, s, bit(kept))
	case and, or:
		return evalLogic(ctx, n, ops)
	case fold, until, untilOn, first, firstOn, backtrack:
		return r.evalLoop(ctx, n)
	case parFor, parMap, filter, reduce, mapSeq:
		return r.evalPar(ctx, n)
	case plus:
		return evalPlus(ctx, n, ops)
	}
	return evalRace(ctx, n, ops)
}

// onlyForks reports whether n gives its context to nothing that waits, other than a join.
func (n *Node) onlyForks() bool {
	return n.kind < catch || let2 <= n.kind && n.kind <= keptContext || let3 <= n.kind && n.kind <= reduce
}

func evalLogic(ctx context.Context, n *Node, ops []task) (uint64, error) {
	var tests []func(context.Context) (bool, error)
	for _, op := range ops {
		tests = append(tests, func(ctx context.Context) (bool, error) {
			v, err := op(ctx)
			return truth(v), err
		})
	}
	combine := plet.And
	if n.kind == or {
		combine = plet.Or
	}
	answer, err := combine(ctx, tests...)
	return n.result(err, bit(answer))
}

func evalPlus(ctx context.Context, n *Node, ops []task) (uint64, error) {
	return plet.Plus(ctx, func(ctx context.Context, s *plet.Scope) (uint64, error) {
		vars := make([]*plet.Var[uint64], len(ops))
		for i, op := range ops {
			vars[i] = plet.Bind(s, func(ctx context.Context) (uint64, error) {
				if n.getsPrevious(i) {
					return n.sequence(ctx, vars[i-1].Get, op)
				}
				return op(ctx)
			})
		}
		var gets []task
		for _, i := range n.gets() {
			gets = append(gets, vars[i].Get)
		}
		return n.sequence(ctx, gets...)
	})
}

// sequence is the parallel counterpart of Node.inOrder: it runs the steps one after another, up to the first
// error.
func (n *Node) sequence(ctx context.Context, steps ...task) (uint64, error) {
	var values []uint64
	for _, step := range steps {
		v, err := step(ctx)
		if err != nil {
			return n.result(err)
		}
		values = append(values, v)
	}
	return n.result(nil, values...)
}
