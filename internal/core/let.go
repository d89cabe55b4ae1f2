package core

import (
	"context"
	"time"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goid"
)

// A Func is the function of an operand, with its argument if it has one. Unlike a closure, it need not be
// allocated to be stolen: a fork copies it into a cell.
type Func[X, R any] struct {
	plain func(context.Context) (R, error) // nil if on is set
	on    func(context.Context, X) (R, error)
	arg   X
}

// FuncOf returns the Func that calls fn(ctx).
func FuncOf[R any](fn func(context.Context) (R, error)) *Func[struct{}, R] {
	return &Func[struct{}, R]{plain: fn}
}

// FuncOn returns the Func that calls fn(ctx, x).
func FuncOn[X, R any](fn func(context.Context, X) (R, error), x X) *Func[X, R] {
	return &Func[X, R]{on: fn, arg: x}
}

// Arg returns the address of f's argument, for the leftArg of [Let].
func (f *Func[X, R]) Arg() *X { return &f.arg }

// Call calls f. If this goroutine's stack is deep and the goroutine owns the task ctx, it calls f on a new
// stack.
func (f *Func[X, R]) Call(ctx context.Context) (R, error) {
	if goid.StackInUse(GoroutineID()) > deepStack {
		if t := Owned(ctx); t != nil && t.StackIsDeep() {
			return f.callOnNewStack(t)
		}
	}
	if f.plain != nil {
		return f.plain(ctx)
	}
	return f.on(ctx, f.arg)
}

//go:noinline
func (f *Func[X, R]) callOnNewStack(t *Task) (R, error) {
	call := f.bind()
	return callOnNewStack(t, func() (R, error) { return call(t) })
}

// bind returns f as a closure that does not refer to f, which may be on the stack or in a cell.
func (f *Func[X, R]) bind() func(context.Context) (R, error) {
	if f.plain != nil {
		return f.plain
	}
	on, arg := f.on, f.arg
	return func(ctx context.Context) (R, error) { return on(ctx, arg) }
}

// funcCell is the cell for the right operand of Let.
type funcCell[X, R any] struct {
	cellHeader
	fn Func[X, R]
	_  atom.CacheLine
}

func (c *funcCell[X, R]) newJob() *Job { return NewCall(c.fn.bind()).Job }
func (c *funcCell[X, R]) reset()       { c.parent, c.fn = nil, Func[X, R]{} }

func (c *funcCell[X, R]) function() any {
	if c.fn.plain != nil {
		return c.fn.plain
	}
	return c.fn.on
}

// pushFunc lets thieves steal fn, as a child of t, which this goroutine must own. The caller must defer
// discardUnjoined.
func pushFunc[X, R any](t *Task, fn *Func[X, R], eligibleAt time.Duration) *funcCell[X, R] {
	w := t.worker
	depth := w.deque.Depth()
	c, ok := w.cells[depth].(*funcCell[X, R])
	if !ok {
		c = installCell[funcCell[X, R]](w, depth)
	}
	c.parent, c.eligibleAt, c.fn = t, eligibleAt, *fn
	if !w.deque.Push(depth) {
		w.finishPush(t)
	}
	return c
}

// Let is the published path of every fork of two operands. Serially it calls left, and then calls right unless
// left has failed or keep, which may be nil, rejects its result. kept reports whether right was needed. The
// result of an operand that failed or was not needed is zero.
//
// leftArg points to left's argument, for the profiler. It is nil if left has none.
func Let[X, A, B any](ctx context.Context, id FuncID,
	left func(context.Context) (A, error), leftArg *X, keep func(A) bool, right *Func[X, B],
) (a A, b B, kept bool, err error) {
	if UseWorkersPermit(ctx, id) {
		if a, err = zeroIfFailed(left(ctx)); err == nil && (keep == nil || keep(a)) {
			b, err = zeroIfFailed(right.Call(ctx))
			kept = true
		}
		return a, b, kept, err
	}
	var f publishedFork
	f.begin(ctx, id, nil)
	defer f.end()
	if err = f.task.Check(); err != nil {
		return a, b, false, err
	}
	var pushed *funcCell[X, B]
	if f.recorder == nil {
		pushed = pushFunc(f.task, right, f.eligibleAt(keep != nil))
	} else {
		recordFirst(&f, leftArg, right)
	}
	if a, err = zeroIfFailed(left(f.task)); err == nil {
		kept = keep == nil || keep(a)
	}
	if f.recorder != nil {
		recordLeft(&f, &a, kept, err == nil, right)
	}
	if !kept {
		if pushed != nil {
			f.task.worker.noteCutOff(pushed.eligibleAt)
		}
		return a, b, false, err
	}
	if pushed != nil {
		if j := f.task.worker.takeBack(f.depth); j != nil {
			b, err = zeroIfFailed(joinStolen[B](f.task, f.depth, j))
			return a, b, true, err
		}
		pushed.reset()
	}
	f.task.worker.tick(f.task)
	if err = f.task.Check(); err != nil {
		return a, b, true, err
	}
	f.task.worker.nextOperand(&f.record, f.task)
	if f.recorder != nil {
		recordBegin(&f, keep != nil, &right.arg)
	}
	if b, err = zeroIfFailed(right.Call(f.task)); f.recorder != nil {
		recordEnd(&f, &b)
	}
	return a, b, true, err
}

func zeroIfFailed[R any](value R, err error) (zero R, _ error) {
	if err != nil {
		return zero, err
	}
	return value, nil
}
