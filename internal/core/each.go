package core

import "context"

// each is a loop of independent items. It is halved a few times, so that a thief
// finds a large share, and then run item by item with the rest on offer, so that no
// item is ever stuck behind a long one. A thief halves what it takes afresh.
type each struct {
	pieces
	fn func(context.Context, int) error
}

const (
	runsPerSpan = 16
	maxRun      = 1 << 30 // what a spanCell can count
)

// Each calls fn on the indexes below n, under t, which this goroutine must own. It
// returns the leftmost error, and how many items to the left of that succeeded.
func Each(t *Task, n int, fn func(context.Context, int) error) (done int, err error) {
	if t.StackIsDeep() {
		return callOnNewStack(t, func() (int, error) { return Each(t, n, fn) })
	}
	// Most short loops are never stolen from, so the caller does not halve them.
	return (&each{fn: fn}).halve(t, 0, n, max(n/runsPerSpan, runsPerSpan))
}

func (e *each) function() any { return e.fn }

func (e *each) stolen(t *Task, lo, hi int) (int, error) {
	if !e.admit(t) {
		return lo, t.Check()
	}
	defer e.leave()
	e.enlist(t, lo)
	return e.halve(t, lo, hi, max((hi-lo)/runsPerSpan, 1))
}

func (e *each) halve(t *Task, lo, hi, run int) (done int, err error) {
	if err := t.Check(); err != nil || lo >= hi {
		return lo, err
	}
	if hi-lo <= min(run, maxRun) {
		return e.run(t, lo, hi)
	}
	mid := lo + (hi-lo)/2
	c := offerSpan(t, e, mid, hi)
	defer t.worker.Unwind(c.index)
	if done, err = e.halve(t, lo, mid, run); err != nil {
		return done, err
	}
	if j := c.takeBack(t.worker); j != nil && !e.join(t, c.index, j) {
		return collectDone(t, c.index, j, mid)
	}
	return e.halve(t, mid, hi, run)
}

func collectDone(t *Task, depth uint32, j *Job, lo int) (int, error) {
	done, err := Collect[int](t, depth, j)
	return max(done, lo), err // a job that was skipped says nothing
}

// run runs the items from lo up to hi in order, for as long as the rest are not stolen.
func (e *each) run(t *Task, lo, hi int) (done int, err error) {
	w, depth := t.worker, t.worker.Depth()
	ok := false
	defer func() {
		if !ok {
			e.failAt(lo) // no piece starts between this and the item that failed
		}
		w.Unwind(depth)
	}()
	for done = lo; hi-done > 1 && err == nil; err = t.Check() {
		c := offerSpan(t, e, done+1, hi)
		if done, err = e.claimAndRun(t, c); err != nil {
			return done, err
		}
		if j := c.takeBack(w); j != nil && !e.join(t, depth, j) {
			ok = true
			return collectDone(t, depth, j, done)
		}
	}
	if err == nil {
		err = e.fn(t, done)
	}
	if ok = err == nil; ok {
		done++
	}
	return done, err
}

// claimAndRun runs the item before c, and those of c's that it can claim, but the last.
func (e *each) claimAndRun(t *Task, c *spanCell[int]) (done int, err error) {
	w := t.worker
	for i := c.lo - 1; ; {
		if i, err = e.sprint(t, c, i); err != nil {
			return i, err
		}
		if i++; i == c.hi-1 {
			return i, nil
		}
		if err := t.Check(); err != nil {
			return i, err
		}
		if c.claimed.Set(uint32(i + 1 - c.lo)); !w.undisturbed(c.index) {
			if w.Share(t); w.isStolen(c.index) && c.stolenFrom() <= i {
				return i, nil
			}
		}
	}
}

// sprint is the inner loop of claimAndRun, with all that is rare left out. It runs item i
// and those after it, and returns the last that it ran. It may leave the next one claimed.
func (e *each) sprint(t *Task, c *spanCell[int], i int) (int, error) {
	tr := t.env.tree
	fn, w, alarm, clean, last, base := e.fn, t.worker, tr.alarm, t.clean.Load(), c.hi-2, c.lo-2
	for ; ; i++ {
		if err := fn(t, i); err != nil {
			return i, err
		}
		if i == last {
			return i, nil
		}
		if t.state.Load()&(stopped|closed)|(tr.epoch.Load()^clean)|level(alarm) != 0 {
			return i, nil
		}
		if c.claimed.Set(uint32(i - base)); uint32(w.gate.Load()) > c.index {
			return i, nil
		}
	}
}
