package core

import (
	"context"

	"github.com/tarai/tarai/internal/profhook"
)

// This file tells the profiler about the operands of a published fork that has a recorder.
//
// The profiler times short items in batches. A batch must run at the speed of an elided loop, with no cell, no
// tick and no extra call for an item, or the profile would measure the library. That is why runItems, the batch
// methods and serially are loops of their own, and not modes of the published loops, which would in turn pay
// for the tests.

// describe tells the recorder about the fork that it has just been given by Fork.
//
//go:noinline
func (f *publishedFork) describe(recorder profhook.Thread, id FuncID, loop bool) {
	recorder.Describe(profhook.Fork{Task: f.task, Outlasts: f.entry == nil, Function: int(id), Loop: loop})
}

// recordFirst is recordBegin for the left operand of Let.
//
//go:noinline
func recordFirst[X, B any](f *publishedFork, argument *X, right *Func[X, B]) {
	if f.recorder.Inspecting() {
		if right.plain != nil {
			f.recorder.Inspect(right.plain, nil)
		} else {
			f.recorder.Inspect(right.on, new(right.arg))
		}
	}
	recordBegin(f, false, argument)
}

// recordBegin and recordEnd are called before and after an operand. They take pointers, and are not inlined, to
// keep the frames of a deep recursion small.
//
//go:noinline
func recordBegin[X any](f *publishedFork, speculative bool, argument *X) {
	var value any
	if argument != nil {
		if value = profhook.Value(*argument); f.recorder.Inspecting() {
			f.recorder.Identify(*argument)
		}
	}
	f.recorder.Begin(speculative, value)
}

//go:noinline
func recordEnd[R any](f *publishedFork, result *R) { f.recorder.End(profhook.Value(*result)) }

// recordLeft is recordEnd for the left operand of Let. It also tells the recorder if the right operand is
// discarded.
//
//go:noinline
func recordLeft[X, A, B any](f *publishedFork, a *A, kept, succeeded bool, right *Func[X, B]) {
	switch recordEnd(f, a); {
	case !succeeded:
		f.recorder.Discard(1, nil)
	case !kept:
		f.recorder.Discard(1, sampler(f.task, right.bind()))
	}
}

// runRecorded is runPublished for a loop that has a recorder.
func runRecorded[X, R any, I Items[X, R]](f *publishedFork, kind LoopKind, xs []X, items *I, collect func(R), end *loopEnd[R]) {
	if f.recorder.Inspecting() {
		f.recorder.Inspect((*items).Function(), new(*items))
	}
	end.err = f.task.Check()
	for i := 0; i < len(xs) && end.err == nil; {
		speculative := kind.isSpeculative() && i > 0
		if speculative {
			f.recorder.Advance()
		}
		batch := max(min(f.recorder.BatchSize(i), len(xs)-i), 1)
		if batch > 1 {
			f.recorder.BeginBatch(speculative)
			n := runItems(f.task, xs[i:i+batch], items, collect, end)
			f.recorder.EndBatch(n, profhook.Value(end.value))
			i += n
		} else {
			f.recorder.Begin(speculative, nil)
			end.value, end.last, end.err = (*items).Run(f.task, i, xs[i])
			if recordEnd(f, &end.value); end.err == nil && collect != nil {
				f.recorder.BeginGather() // collecting the value is serial work
				end.last = collectOwn[X](items, collect, end.value)
				f.recorder.End(nil)
			}
			end.setErrorAside()
			i++
		}
		switch rest := (len(xs) - i + batch - 1) / batch; { // counted in batches of the last one's size
		case rest == 0:
		case end.err != nil:
			f.recorder.Discard(rest, nil)
		case end.last:
			f.recorder.Discard(rest, restSampler(f.task, (*items).NewStep(), OffStack(xs), i))
			return
		default:
			end.err = f.task.Check()
		}
	}
}

// runItems runs a batch of items as plain calls until one ends the loop, and returns how many ran. A loop that
// is batched has a FuncID, so its items do not need their indexes.
func runItems[X, R any, I Items[X, R]](t *Task, xs []X, items *I, collect func(R), end *loopEnd[R]) int {
	for i, x := range xs {
		if !t.KnownLive() {
			if end.err = t.Check(); end.err != nil {
				return i
			}
		}
		if end.value, end.last, end.err = (*items).Run(t, 0, x); end.err == nil && collect != nil {
			end.last = collectOwn[X](items, collect, end.value)
		}
		if end.setErrorAside(); end.last || end.err != nil {
			return i + 1
		}
	}
	return len(xs)
}

// restSampler returns a sampler that does what one thief would do with the items from first on.
func restSampler[X, R any](t *Task, step Step[X, R], xs []X, first int) profhook.Sampler {
	return sampler(t, func(ctx context.Context) (_ struct{}, err error) {
		for i, found := first, false; i < len(xs) && !found && err == nil; i++ {
			if _, found, err = step(ctx, i, xs[i]); err == nil {
				err = Check(ctx)
			}
		}
		return struct{}{}, err
	})
}

func (e *eachLoop) beginRecording(first int) {
	if e.first = first; e.recorder.Inspecting() {
		e.recorder.Inspect(e.body.function(), nil)
	}
}

// runBatch runs the items from lo up to hi as one operand of a recorded loop.
func (e *eachLoop) runBatch(t *Task, lo, hi int) (done int, err error) {
	e.recorder.BeginBatch(false)
	for done = lo; done < hi && err == nil; {
		if err = t.Check(); err == nil {
			done, err = e.body.batch(t, done, hi)
		}
	}
	e.recorder.EndBatch(done-lo, nil)
	return done, err
}

func (fn indexBody) batch(t *Task, i, hi int) (int, error) {
	for {
		if err := fn(t, i); err != nil {
			return i, err
		}
		if i++; i == hi || !t.KnownLive() {
			return i, nil
		}
	}
}

func (m *mapBody[X, R]) batch(t *Task, i, hi int) (_ int, err error) {
	for xs, results, fn := m.xs[:hi], m.results[:hi], m.fn; ; {
		if results[i], err = fn(t, xs[i]); err != nil {
			return i, err
		}
		if i++; i == hi || !t.KnownLive() {
			return i, nil
		}
	}
}

// runBatch reduces the items from lo up to hi as one operand of a recorded reduction.
func (r *reduction[X, R]) runBatch(t *Task, lo, hi int, reached *int) (R, error) {
	r.loop.recorder.BeginBatch(false)
	value, err := zeroIfFailed(r.serially(t, lo, hi, reached))
	r.loop.recorder.EndBatch((hi-lo)/r.run, profhook.Value(value))
	return value, err
}

// serially is node with plain calls in place of forks.
func (r *reduction[X, R]) serially(t *Task, lo, hi int, reached *int) (value R, err error) {
	if hi-lo <= r.run {
		if *reached = hi - 1; !t.KnownLive() {
			if err = t.Check(); err != nil {
				return value, err
			}
		}
		return r.leaf(t, r.xs[lo:hi:hi])
	}
	left, err := r.serially(t, lo, middle(lo, hi), reached)
	if err != nil {
		return value, err
	}
	right, err := r.serially(t, middle(lo, hi), hi, reached)
	if err != nil {
		return value, err
	}
	return r.merge(left, right), nil
}
