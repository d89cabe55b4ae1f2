package core

import "context"

// eachLoop is a loop of independent items. It is halved a few times, so that a thief finds a large share. Each
// part, called a run, then goes item by item while thieves can steal its rest, so that no item is ever stuck
// behind a long one. A thief halves the span that it steals in the same way.
//
// Its methods return done, the index up to which all items have succeeded.
type eachLoop struct {
	spanLoop
	body  eachBody
	first int // the index at which a recorded loop began
}

const (
	runsPerSpan = 16      // about how many runs a span is halved into
	shortLoop   = 128     // the most items that are elided, or that the loop's caller runs without halving
	maxRun      = 1 << 30 // the most items that a spanCell can count
)

// Each calls fn on the indexes below n, under any context, in a loop that is never elided. It returns how many
// items to the left of the leftmost error succeeded, and that error.
func Each(ctx context.Context, n int, fn func(context.Context, int) error) (done int, err error) {
	return (&eachLoop{body: indexBody(fn)}).start(ctx, NoFuncID, 0, n)
}

// For is the published path of a loop that calls fn on the indexes from lo up to hi.
func For(ctx context.Context, lo, hi int, fn func(context.Context, int) error) error {
	_, err := (&eachLoop{body: indexBody(fn)}).start(ctx, FuncIDOf(fn), lo, hi)
	return err
}

// Map is the published path of a loop that sets results[i] to the result of fn on xs[i]. Its results are those
// of Each.
func Map[X, R any](ctx context.Context, xs []X, results []R, fn func(context.Context, X) (R, error)) (done int, err error) {
	loop := &struct {
		each eachLoop
		body mapBody[X, R]
	}{body: mapBody[X, R]{xs, results, fn}}
	loop.each.body = &loop.body
	return loop.each.start(ctx, FuncIDOf(fn), 0, len(xs))
}

// start runs the whole loop for its caller.
func (e *eachLoop) start(ctx context.Context, id FuncID, lo, hi int) (done int, err error) {
	// A short loop under a wrapped context fails HasPermit, but may still be elided.
	for id != NoFuncID && lo < hi && hi-lo <= shortLoop && UseWorkersPermit(ctx, id) {
		if err = e.body.item(ctx, lo); err != nil {
			return lo, err
		}
		if lo++; lo == hi {
			return hi, nil
		}
	}
	// Most short loops are never stolen from, so the caller does not halve them.
	run := max((hi-lo)/runsPerSpan, shortLoop)
	var f publishedFork
	if f.begin(ctx, id, func() any { return e.body.input() }); f.recorder != nil {
		e.recorder, f.recorder, run = f.recorder, nil, 1
		e.beginRecording(lo)
		defer e.recorder.Join(int(f.level), e.body.output()) // instead of the Join in f.end, which has no output
	}
	defer f.end()
	if limit := LimitOf(ctx); limit != 0 && e.recorder == nil {
		return e.runLimited(f.task, limit, lo, hi)
	}
	if t := f.task; t.StackIsDeep() {
		return callOnNewStack(t, func() (int, error) { return e.runSpan(t, lo, hi) })
	}
	return e.halve(&f, lo, hi, run)
}

func (e *eachLoop) runSpan(t *Task, lo, hi int) (done int, err error) {
	var f publishedFork
	f.beginSpan(t)
	defer f.end()
	return e.halve(&f, lo, hi, max((hi-lo)/runsPerSpan, 1))
}

func (e *eachLoop) base() *spanLoop { return &e.spanLoop }
func (e *eachLoop) function() any   { return e.body.function() }

// halve runs the items from lo up to hi, after splitting them into parts of at most run items.
func (e *eachLoop) halve(f *publishedFork, lo, hi, run int) (done int, err error) {
	t := f.task
	t.worker.tick(t)
	if err := t.Check(); err != nil || lo >= hi {
		return lo, err
	}
	if hi-lo <= min(run, maxRun) {
		return e.run(f, lo, hi)
	}
	mid := middle(lo, hi)
	var c *spanCell[int]
	switch {
	case e.recorder == nil:
		c = pushSpan[int](t, e, mid, hi)
		defer t.worker.discardUnjoined(c.index)
	case hi-lo <= e.recorder.BatchSize(lo-e.first):
		return e.runBatch(t, lo, hi)
	default:
		e.recorder.Split()
	}
	if done, err = e.halve(f, lo, mid, run); err != nil {
		e.recordDiscard()
	} else if j := c.takeBack(t, &e.spanLoop); j != nil {
		done, err = joinStolenSpan(t, c.index, j, mid)
	} else {
		done, err = e.halve(f, mid, hi, run)
	}
	if e.recorder != nil {
		e.recorder.Merge()
	}
	return done, err
}

func joinStolenSpan(t *Task, depth uint32, j *Job, lo int) (int, error) {
	done, err := joinStolen[int](t, depth, j)
	return max(done, lo), err // a job that was skipped returns zero
}

// run runs the items from lo up to hi in order, for as long as the rest are not stolen.
func (e *eachLoop) run(f *publishedFork, lo, hi int) (done int, err error) {
	t, w := f.task, f.task.worker
	depth := w.deque.Depth()
	ok := false
	defer func() {
		if !ok {
			e.failAt(lo) // no stolen span starts between lo and the item that failed
		}
		w.discardUnjoined(depth)
	}()
	for done = lo; hi-done > 1 && err == nil; err = t.Check() {
		c := pushSpan[int](t, e, done+1, hi)
		if done, err = e.claimAndRun(f, c); err != nil {
			return done, err
		}
		if j := c.takeBack(t, &e.spanLoop); j != nil {
			ok = true
			return joinStolenSpan(t, depth, j, done)
		}
	}
	if err == nil {
		w.nextItem(&f.record, t)
		w.scheduler.ready.noteStart()
		err = e.runLast(t, done)
	}
	if ok = err == nil; ok {
		done++
	}
	return done, err
}

// runLast runs the last item of a run. In a recorded loop, that is every item.
func (e *eachLoop) runLast(t *Task, i int) error {
	if e.recorder != nil {
		e.recorder.Begin(false, nil)
	}
	err := e.body.item(t, i)
	if e.recorder != nil {
		e.recorder.End(e.body.result(i))
	}
	return err
}

// claimAndRun runs the item just before c's span, and then as many of c's items as it can claim, except the
// last.
func (e *eachLoop) claimAndRun(f *publishedFork, c *spanCell[int]) (done int, err error) {
	t, w, last := f.task, f.task.worker, c.hi-1
	for i := c.lo - 1; ; {
		w.nextItem(&f.record, t)
		if err := e.body.item(t, i); err != nil {
			return i, err
		}
		if i++; last-i >= fastUnroll && w.deque.Undisturbed(c.index) {
			first := i
			if i, err = e.body.runFast(t, c, i); err != nil {
				return i, err
			}
			w.forks += uint64(i - first)
			f.record.operand += uint64(i - first)
		}
		if i == last {
			return i, nil
		}
		if w.tick(t); !t.KnownLive() {
			if err := t.Check(); err != nil {
				return i, err
			}
		}
		if c.claimed.Set(uint32(i)); !w.deque.Undisturbed(c.index) {
			if w.finishPush(t); w.deque.IsStolen(c.index) && c.stolenFrom() <= i {
				return i, nil
			}
		}
	}
}
