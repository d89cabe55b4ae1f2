package core

import (
	"cmp"
	"context"
	"slices"
	"unsafe"

	"github.com/tarai/tarai/internal/atom"
)

// A Bound is the best solution so far of a branch and bound. Work sees a solution only if the serial program,
// should it get as far as that work, has been offered the solution by then. So work prunes no more than the
// serial program does, and ties need no rule of their own.
//
// Like a reducer in Cilk, a Bound has views. A job keeps the best solution that was offered under it in a view
// of its own, until the job is in order. A job is in order once its joiner has finished everything to its left
// and has not discarded it. The view then moves to the nearest job above that is not in order, and later offers
// go straight there. If there is no such job, the solution is committed. A job that is never in order, such as
// a future, gives a copy of its view to each task that takes its result.
//
// A task sees the committed solution and the views of its ancestors, because an ancestor always works to the
// left of its jobs. A solution enters a view only if it beats all that is seen from there, so the earlier of
// two equal solutions stays.
//
// Every view is read and written under mu, but a job may be put in order, or close, while its view is being
// made. The goroutine that makes the view stores it and then sets hasView in the job's state. The other side
// sets inOrder or closed in the same word. Each gets the word's old value, so whichever comes later sees both
// bits. That side moves the solution up if the job is in order, or lets readers ignore the view if the job has
// closed. A view that has yet to be moved is still seen, so a later solution cannot overtake it without beating
// it.
type Bound[C cmp.Ordered, S any] struct {
	_        atom.CacheLine
	snapshot atom.Pointer[C] // a copy of the committed cost, allocated anew whenever that cost or a view changes
	common   atom.Pointer[C] // the same pointer, or nil while the view of an open job beats that cost
	_        atom.CacheLine

	// These are constant once Search has begun.
	maximize bool
	top      *Task // the caller of Search, or nil; no view is kept here or above

	mu        atom.Mutex // guards the fields below, and all views
	committed solution[C, S]
	open      []*view[C, S] // every view for which isAhead is true, and some for which it has become false
}

type solution[C, S any] struct {
	cost  C
	value S
	found bool
}

// A view is the best solution that has been offered under one job that is not in order.
type view[C cmp.Ordered, S any] struct {
	solution[C, S]
	bound  *Bound[C, S]
	job    *Task
	listed bool // it is in bound.open
}

// Search calls fn under a task whose operands all count as speculative, and returns the best solution that
// beats limit. Speculative work runs leftmost first, so a job is soon in order, and its solutions soon reach
// the work to its right.
func (b *Bound[C, S]) Search(ctx context.Context, limit C, maximize bool, fn func(context.Context) error) (S, C, bool, error) {
	b.maximize, b.top, b.committed.cost = maximize, nearestTask(ctx), limit
	b.publish()
	entry := Enter(ctx)
	defer entry.Leave()
	entry.bounded = true
	err := PollCause(&entry.Task)
	if err == nil {
		err = fn(&entry.Task)
	}
	if err == nil {
		err = entry.Check() // fn may not have noticed that it was cut short
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.committed.value, b.committed.cost, b.committed.found, err
}

func (b *Bound[C, S]) beats(x, y C) bool {
	if b.maximize {
		return x > y
	}
	return x < y
}

func (b *Bound[C, S]) better(x, y C) C {
	if b.beats(y, x) {
		return y
	}
	return x
}

// Common returns the cost that every task sees. It returns nil if tasks see different costs, and the caller
// must then call Cost.
func (b *Bound[C, S]) Common() *C { return b.common.Load() }

// Valid reports whether Search has been called on b.
func (b *Bound[C, S]) Valid() bool { return b.snapshot.Load() != nil }

// Cost returns the best cost that work under ctx sees.
func (b *Bound[C, S]) Cost(ctx context.Context) C {
	s := b.snapshot.Load()
	t, ok := ctx.(*Task)
	if !ok {
		if t = nearestTask(ctx); t == nil {
			return *s
		}
	}
	if r := t.cachedUnder(unsafe.Pointer(s)); r != nil {
		return r.value.(C)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	cost := b.costSeenFrom(t)
	t.cache(unsafe.Pointer(b.snapshot.Load()), cost)
	return cost
}

// Offer records a solution that work under ctx has found, unless that work has been aborted.
func (b *Bound[C, S]) Offer(ctx context.Context, cost C, value S) {
	if !b.beats(cost, b.Cost(ctx)) || isAborted(ctx) {
		return
	}
	t := nearestTask(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.insert(t, solution[C, S]{cost, value, true}) {
		b.publish()
	}
}

// costSeenFrom returns the best of the committed cost and the views of t and its ancestors. It stops at the
// first task that has cached a cost for the current snapshot. The caller must hold mu.
func (b *Bound[C, S]) costSeenFrom(t *Task) C {
	best, current := b.committed.cost, unsafe.Pointer(b.snapshot.Load())
	for ; t != nil && t != b.top; t = b.above(t) {
		if r := t.cachedUnder(current); r != nil {
			return b.better(best, r.value.(C))
		}
		if v := b.viewOf(t); v != nil {
			best = b.better(best, v.cost)
		}
	}
	return best
}

func (b *Bound[C, S]) viewOf(t *Task) *view[C, S] {
	v, _ := t.viewFor(b).(*view[C, S])
	return v
}

// above returns t.above, or the shortcut that skipViewless has cached in t.
func (b *Bound[C, S]) above(t *Task) *Task {
	if r := t.cachedUnder(unsafe.Pointer(b)); r != nil {
		return r.value.(*Task)
	}
	return t.above()
}

// skipViewless returns the nearest task from t upward that has a view or may get one, or else the top. The
// tasks in between will never have one. So after a long walk it caches a shortcut, or offers in a deep
// recursion would take quadratic time.
func (b *Bound[C, S]) skipViewless(t *Task) *Task {
	const longWalk = 16
	start, steps := t, 0
	for ; t != nil && t != b.top && !withholdsOffers(t.state.Load()) && b.viewOf(t) == nil; t = b.above(t) {
		steps++
	}
	if steps > longWalk {
		start.cache(unsafe.Pointer(b), t)
	}
	return t
}

// insert stores s, which was offered under t, in the view of the nearest job that is not in order, or else
// commits s. It reports false, and does nothing, if s does not beat what t sees. The caller must hold mu.
func (b *Bound[C, S]) insert(t *Task, s solution[C, S]) bool {
	if !b.beats(s.cost, b.costSeenFrom(t)) {
		return false
	}
	for t = b.skipViewless(t); t != nil && t != b.top; t = b.above(t) {
		if !withholdsOffers(t.state.Load()) {
			continue
		}
		if v := b.viewOf(t); v != nil {
			v.solution = s
			b.list(v)
			return true
		}
		v := &view[C, S]{solution: s, bound: b, job: t}
		if withholdsOffers(t.addView(b, v)) {
			b.list(v)
			return true
		}
		t.removeView(b)
	}
	b.committed = s
	return true
}

// isAhead reports whether v belongs to an open job, and beats the committed solution.
func (v *view[C, S]) isAhead() bool {
	b := v.bound
	return v.job.state.Load()&closed == 0 && b.viewOf(v.job) == v && b.beats(v.cost, b.committed.cost)
}

// unlistIfBehind reports whether v is no longer ahead. If so, the caller must remove v from Bound.open.
func (v *view[C, S]) unlistIfBehind() bool {
	v.listed = v.isAhead()
	return !v.listed
}

// list adds v to b.open. It removes stale views only when the slice is full, which takes amortized constant
// time.
func (b *Bound[C, S]) list(v *view[C, S]) {
	if v.listed {
		return
	}
	if len(b.open) == cap(b.open) {
		b.open = slices.DeleteFunc(b.open, (*view[C, S]).unlistIfBehind)
		b.open = slices.Grow(b.open, len(b.open))
	}
	v.listed, b.open = true, append(b.open, v)
}

// publish updates snapshot and common, and must follow every change. One view that is ahead is enough to clear
// common, so publish examines no more views than that.
func (b *Bound[C, S]) publish() {
	for n := len(b.open); n > 0 && b.open[n-1].unlistIfBehind(); n-- {
		b.open = slices.Delete(b.open, n-1, n)
	}
	cost := new(b.committed.cost)
	common := cost
	if len(b.open) > 0 {
		common = nil
	}
	// The order matters: a task that finds its offer beaten in snapshot must not then read an older cost in
	// common.
	b.common.Store(common)
	b.snapshot.Store(cost)
}

func (v *view[C, S]) moveUp() {
	b := v.bound
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.viewOf(v.job) == v {
		v.job.removeView(b)
		if joiner := v.job.above(); !joiner.wasAborted() {
			b.insert(joiner, v.solution)
		}
		b.publish()
	}
}

func (v *view[C, S]) copyTo(reader *Task) {
	b := v.bound
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.viewOf(v.job) == v && b.insert(reader, v.solution) {
		b.publish()
	}
}

func (v *view[C, S]) jobClosed() {
	b := v.bound
	b.mu.Lock()
	defer b.mu.Unlock()
	b.publish()
}
