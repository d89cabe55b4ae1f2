package core

import (
	"context"
	"slices"

	"github.com/tarai/tarai/internal/atom"
)

// limitedLoop is a published loop that has at most limit items in flight.
//
// Items are claimed in order, by the loop's caller and by helpers. The caller runs an item only if all to its left
// have succeeded, so its own are never discarded. Otherwise it waits for the helpers' items, and accepts them in order.
//
// Whoever claims an item and leaves room for another starts a helper, unless one is starting already. If the
// item blocks, that helper runs at once and starts the next, so the loop soon reaches its limit. If items
// compute, the helper waits for a processor, and so the loop does not start goroutines that it has no use for.
type limitedLoop[X, R any] struct {
	task   *Task // the caller's
	items  Items[X, R]
	xs     []X
	limit  int
	kind   Kind // of the helpers
	procs  int  // how many helpers stay while another waits to start
	racing bool // see limitedrace.go

	detector     BlockDetector
	callerIsBusy bool // inFlight still counts the caller's last item; the caller's alone

	mu       atom.Mutex
	next     int // the index of the first item that nobody has claimed
	end      int // no item is claimed from here on
	inFlight int
	oldest   *limitedItem[X, R] // of the helpers' items that the caller has yet to accept
	newest   *limitedItem[X, R]
	starting bool               // a helper has been submitted, and has not run yet
	started  int                // how many have run
	helpers  []*Job             // all that may not have closed
	winner   *limitedItem[X, R] // of a race, unless the caller's own item has won
	front    *Task              // the context of the item that the caller is running or waiting for
}

// limitedItem is an item that a helper has claimed.
type limitedItem[X, R any] struct {
	Job
	step    Step[X, R]
	index   int
	x       X
	value   R
	last    bool
	started int                // the loop's, when the item was claimed
	later   *limitedItem[X, R] // guarded by the loop's lock
}

func (it *limitedItem[X, R]) call() (err error) {
	step := it.step
	it.step = nil
	it.value, it.last, err = step(&it.Task, it.index, it.x)
	return err
}

func (it *limitedItem[X, R]) forget()       { it.step = nil }
func (it *limitedItem[X, R]) function() any { return it.step }
func (it *limitedItem[X, R]) result() any   { return nil }

func newLimitedLoop[X, R any](t *Task, limit int, xs []X, items Items[X, R]) *limitedLoop[X, R] {
	return &limitedLoop[X, R]{task: t, items: items, xs: OffStack(xs), limit: limit, kind: t.LimitedKind(), procs: t.Slots(), end: len(xs)}
}

// runLimited is runPublished for a loop with a limit. It runs all of the loop, and returns how many items succeeded.
//
//go:noinline
func runLimited[X, R any, I Items[X, R]](t *Task, limit int, xs []X, items *I, collect func(R), end *loopEnd[R]) (done int) {
	l := newLimitedLoop[X, R](t, limit, xs, *items)
	own := t
	if l.racing = end.racing; l.racing {
		own = &t.worker.branches.open(t).Task
		defer t.worker.branches.close(false)
	}
	defer l.discardRest()
	deep := t.StackIsDeep()
	for end.err = t.Check(); end.err == nil && !end.last && done < len(xs); {
		it := l.claimForCaller(own)
		if it != nil {
			end.value, end.last, end.err = l.join(it)
		} else {
			if t.worker.countItem(t); t.Ended() {
				end.err = t.Check()
			} else if deep {
				end.value, end.last, end.err = itemOnNewStack(own, items, done, xs[done])
			} else {
				l.detector.Run(t, func() { end.value, end.last, end.err = (*items).Run(own, done, xs[done]) })
			}
			l.callerIsBusy = true
		}
		if l.racing {
			l.continueRace(it, end)
		}
		if end.err == nil {
			if done++; collect != nil {
				end.last = accept[X](items, collect, end.value)
			}
		}
	}
	return done
}

// countItem is called before each item of a limited loop that w runs under t. It may yield.
func (w *worker) countItem(t *Task) {
	w.forks++
	w.tick(t)
}

// claimForCaller ends the caller's last item. It returns the next if a helper has that, and otherwise claims it for the caller.
// No other item is then in flight, though helpers may not have counted theirs out yet. The caller's items run under own.
func (l *limitedLoop[X, R]) claimForCaller(own *Task) *limitedItem[X, R] {
	l.mu.Lock()
	if l.callerIsBusy {
		l.callerIsBusy = false
		l.inFlight--
	}
	it := l.popOldest()
	if it == nil {
		l.next++
		l.inFlight++
		l.front = own
	} else {
		l.front = &it.Task
	}
	l.unlockAndStartHelper()
	return it
}

func (l *limitedLoop[X, R]) popOldest() *limitedItem[X, R] {
	it := l.oldest
	if it != nil {
		if l.oldest, it.later = it.later, nil; l.oldest == nil {
			l.newest = nil
		}
	}
	return it
}

// claimForHelper ends the helper's last item, which is nil at its start. It returns nil if the helper is to retire.
func (l *limitedLoop[X, R]) claimForHelper(last *limitedItem[X, R]) *limitedItem[X, R] {
	it := new(limitedItem[X, R])
	it.body, it.env = it, l.task.env
	it.state.Init(claimed | joined)

	l.mu.Lock()
	surplus := false
	if last == nil {
		l.starting = false
		l.started++
	} else {
		l.inFlight--
		// If a helper has waited for a processor throughout the last item, the items compute, and enough are running.
		surplus = l.starting && l.started == last.started && l.inFlight >= l.procs
	}
	if surplus || !l.hasRoom() {
		l.mu.Unlock()
		return nil
	}
	it.index, it.x, it.started = l.next, l.xs[l.next], l.started
	it.open(l.task)
	if l.newest == nil {
		l.oldest = it
	} else {
		l.newest.later = it
	}
	l.newest = it
	l.next++
	l.inFlight++
	l.unlockAndStartHelper()
	return it
}

func (l *limitedLoop[X, R]) hasRoom() bool { return l.next < l.end && l.inFlight < l.limit }

// unlockAndStartHelper starts a helper if there is room for its item.
func (l *limitedLoop[X, R]) unlockAndStartHelper() {
	if l.starting || !l.hasRoom() {
		l.mu.Unlock()
		return
	}
	helper := NewCall(l.help).Job
	helper.Prepare(l.task, l.kind|Raced|Kind(internalJob))
	if len(l.helpers) == cap(l.helpers) {
		l.helpers = slices.DeleteFunc(l.helpers, (*Job).Closed)
		l.helpers = slices.Grow(l.helpers, len(l.helpers))
	}
	l.starting, l.helpers = true, append(l.helpers, helper)
	l.mu.Unlock()
	helper.Submit()
}

// help is the function of a helper.
func (l *limitedLoop[X, R]) help(ctx context.Context) (struct{}, error) {
	l.serve(ctx.(*Task).worker)
	return struct{}{}, nil
}

func (l *limitedLoop[X, R]) serve(w *worker) {
	step := l.items.NewStep()
	for it := l.claimForHelper(nil); it != nil; it = l.claimForHelper(it) {
		it.step, it.worker = step, w
		w.countItem(&it.Task)
		l.perform(it, w)
	}
}

func (l *limitedLoop[X, R]) perform(it *limitedItem[X, R], w *worker) {
	defer func() { // deferred for the sake of Goexit
		if l.racing {
			l.recordRaceOutcome(it)
		} else if it.last || it.Failed() {
			l.endAt(it.index + 1)
		}
	}()
	l.detector.Run(&it.Task, func() { it.run(w, true) })
}

// endAt aborts the items from index end on, and lets no more be claimed.
func (l *limitedLoop[X, R]) endAt(end int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if end < l.end {
		l.abortFrom(end)
	}
}

func (l *limitedLoop[X, R]) abortFrom(end int) {
	for it := l.oldest; it != nil && it.index < l.end; it = it.later {
		if it.index >= end && it != l.winner {
			it.Abort()
		}
	}
	l.end = end
}

// join waits for a helper's item, and returns its outcome.
func (l *limitedLoop[X, R]) join(it *limitedItem[X, R]) (value R, last bool, err error) {
	it.need()
	it.Wait(l.task)
	if l.racing && l.hasLost(it) {
		it.dropPanic(it.failure())
		return value, false, nil
	}
	it.Commit()
	if f := it.failure(); f != nil {
		f.raise()
	}
	value, it.value = it.value, value // the item's futures may keep it alive
	return value, it.last, it.err()
}

// discardRest aborts and awaits the items that the caller has not accepted, and the helpers.
func (l *limitedLoop[X, R]) discardRest() {
	l.endAt(0) // after which neither list changes
	for it := l.oldest; it != nil; it = it.later {
		if it == l.winner { // the caller's own item has panicked
			it.Abort()
		}
		it.AwaitDiscarded(l.task)
	}
	for _, helper := range l.helpers {
		l.awaitHelper(helper)
	}
}

// awaitHelper skips one that has not started and has nothing to claim. Waiting for that would lend the
// caller's place, and so break the serial order on one worker.
func (l *limitedLoop[X, R]) awaitHelper(helper *Job) {
	l.mu.Lock()
	allClaimed := l.next >= l.end
	l.mu.Unlock()
	if allClaimed && helper.claim() {
		helper.Abort()
		helper.skip()
	}
	helper.Wait(l.task)
}

// limitedSpan is the items of an each, from the index lo on.
type limitedSpan struct {
	body eachBody
	lo   int
}

func (s limitedSpan) Run(ctx context.Context, i int, _ struct{}) (_ struct{}, last bool, err error) {
	return struct{}{}, false, s.body.item(ctx, s.lo+i)
}

func (s limitedSpan) NewStep() Step[struct{}, struct{}] { return s.Run }
func (s limitedSpan) Stop() func(struct{}) bool         { return nil }
func (s limitedSpan) Function() any                     { return s.body.function() }

// runLimited runs e's items from lo up to hi, with at most limit in flight.
func (e *eachLoop) runLimited(t *Task, limit, lo, hi int) (done int, err error) {
	var end loopEnd[struct{}]
	done = runLimited(t, limit, make([]struct{}, max(hi-lo, 0)), &limitedSpan{e.body, lo}, nil, &end)
	return lo + done, end.err
}
