package core

import (
	"context"
	"slices"

	"github.com/tarai/tarai/internal/atom"
)

// limitedLoop is a published loop that has at most limit items in flight.
//
// Items are claimed in order, by the loop's caller and by helper jobs. The caller runs an item only if all items
// to its left have succeeded, so its own items are never discarded. Otherwise it waits for the helpers' items, and
// takes their outcomes in order.
//
// A goroutine that claims an item and leaves room for another starts a helper, unless one is starting already. If
// the item blocks, that helper runs at once and starts the next, so the loop soon reaches its limit. If the items
// compute, the helper waits for a processor, so the loop does not start goroutines that it has no use for.
type limitedLoop struct {
	// These are constant.
	task   *Task // the caller's
	work   loopWork
	limit  int
	kind   Kind // of the helpers
	procs  int  // how many helpers stay while another is waiting to start
	racing bool // see limitedrace.go

	detector     BlockDetector
	callerIsBusy bool // inFlight still counts the caller's last item; only the caller uses this

	mu       atom.Mutex // guards the fields below, and the links of the list
	next     int        // the index of the first item that nobody has claimed
	cutoff   loopCutoff
	inFlight int
	oldest   *loopItem // the list of the helpers' items whose outcomes the caller has yet to take
	newest   *loopItem
	starting bool      // a helper has been submitted, and has not run yet
	started  int       // how many helpers have run
	helpers  []*Job    // includes all that have not closed
	winner   *loopItem // of a race, unless the caller's own item has won
	front    *Task     // the context of the item that the caller is running or waiting for
}

// runLimited is runPublished for a loop with a limit. It runs the whole loop, and returns how many items succeeded.
//
//go:noinline
func runLimited[X, R any, I Items[X, R]](t *Task, limit int, xs []X, items *I, collect func(R), end *loopEnd[R]) (done int) {
	both := new(struct {
		loop limitedLoop
		work typedWork[X, R]
	})
	both.work.items, both.work.xs = *items, OffStack(xs)
	l := &both.loop
	l.init(t, &both.work, len(xs), limit)
	own := t
	if l.racing = end.racing; l.racing {
		own = &t.worker.branches.open(t).Task
		defer t.worker.branches.close(false)
	}
	defer l.discardRest()
	deep := t.StackIsDeep()
	for end.err = t.Check(); end.err == nil && !end.last && done < len(xs); {
		item := l.claimForCaller(own)
		if item == nil {
			if t.worker.countItem(t); t.Ended() {
				end.err = t.Check()
			} else if deep {
				end.value, end.last, end.err = itemOnNewStack(own, items, done, xs[done])
			} else {
				l.detector.Run(t, func() { end.value, end.last, end.err = (*items).Run(own, done, xs[done]) })
			}
			l.callerIsBusy = true
		} else {
			l.join(item, &end.loopStatus)
			end.value = typedItemOf[X, R](item).takeValue()
		}
		if l.racing {
			l.continueRace(item, &end.loopStatus)
		}
		if end.err == nil {
			if done++; collect != nil {
				end.last = collectOwn[X](items, collect, end.value)
			}
		}
	}
	return done
}

func (l *limitedLoop) init(t *Task, work loopWork, length, limit int) {
	l.task, l.work, l.limit, l.kind, l.procs = t, work, limit, t.LimitedKind(), t.Slots()
	l.cutoff.init(length)
}

// countItem counts an item that w is about to run under t, outside any publishedFork. It may yield.
func (w *worker) countItem(t *Task) {
	w.forks++
	w.tick(t)
}

// claimForCaller is called before each item that the caller handles. If a helper has claimed that item,
// claimForCaller returns it. Otherwise it claims the item for the caller, to be run under own, and returns nil.
// No other item is in flight then, although helpers may not have subtracted theirs from inFlight yet.
func (l *limitedLoop) claimForCaller(own *Task) *loopItem {
	l.mu.Lock()
	if l.callerIsBusy {
		l.callerIsBusy = false
		l.inFlight--
	}
	item := l.oldest
	if item == nil {
		l.next++
		l.inFlight++
		l.front = own
	} else {
		if l.oldest = item.next.Load(); l.oldest == nil {
			l.newest = nil
		}
		item.next.Init(nil)
		l.front = &item.job.Task
	}
	l.unlockAndStartHelper()
	return item
}

// helperState is what a helper remembers from one claim to the next.
type helperState struct {
	step    any
	started int // limitedLoop.started at the last claim; zero before the first
}

// claimForHelper ends the helper's last item, if any, and claims the next. It returns nil if the helper is to exit.
func (l *limitedLoop) claimForHelper(h *helperState) *loopItem {
	item := l.work.newCompactItem(h.step)
	item.job.env = l.task.env
	item.job.state.Init(claimed | joined)

	l.mu.Lock()
	surplus := false
	if h.started == 0 {
		l.starting = false
		l.started++
	} else {
		l.inFlight--
		// If another helper has waited for a processor throughout the last item, then the items compute, and
		// enough of them are running.
		surplus = l.starting && l.started == h.started && l.inFlight >= l.procs
	}
	if surplus || l.isFull() {
		l.mu.Unlock()
		return nil
	}
	item.index, h.started = l.next, l.started
	item.job.open(l.task)
	if l.newest == nil {
		l.oldest = item
	} else {
		l.newest.next.Init(item)
	}
	l.newest = item
	l.next++
	l.inFlight++
	l.unlockAndStartHelper()
	return item
}

// isFull reports whether no item may be claimed, either for now or for good.
func (l *limitedLoop) isFull() bool { return l.inFlight >= l.limit || l.cutoff.excludes(l.next) }

// unlockAndStartHelper unlocks mu, and starts a helper if there is room for its item and none is starting.
func (l *limitedLoop) unlockAndStartHelper() {
	if l.starting || l.isFull() {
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

// help is the function of a helper. It runs items for as long as it can claim one.
func (l *limitedLoop) help(ctx context.Context) (struct{}, error) {
	w, h := ctx.(*Task).worker, helperState{step: l.work.newStep()}
	for item := l.claimForHelper(&h); item != nil; item = l.claimForHelper(&h) {
		item.job.worker = w
		w.countItem(&item.job.Task)
		l.runItem(item, w)
	}
	return struct{}{}, nil
}

func (l *limitedLoop) runItem(item *loopItem, w *worker) {
	defer func() { // deferred, because the item may call Goexit
		if l.racing {
			l.raceItemClosed(item)
		} else if item.last || item.job.Failed() {
			l.discardFrom(item.index + 1)
		}
	}()
	l.detector.Run(&item.job.Task, func() { item.job.run(w, true) })
}

// discardFrom aborts the items from index on, except the winner of a race, and lets no more be claimed.
func (l *limitedLoop) discardFrom(index int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.discardFromLocked(index)
}

func (l *limitedLoop) discardFromLocked(index int) {
	l.oldest.abortInRange(l.cutoff.lower(index), l.winner)
}

// join waits for a helper's item and sets status, or raises the item's panic. An item that has lost a race counts
// as one that found nothing.
func (l *limitedLoop) join(item *loopItem, status *loopStatus) {
	j := item.job
	j.need()
	j.Wait(l.task)
	if l.racing && l.hasLost(item) {
		j.dropPanic(j.failure())
		status.last, status.err = false, nil
		return
	}
	j.Commit()
	if f := j.failure(); f != nil {
		f.raise()
	}
	status.last, status.err = item.last, j.err()
}

// discardRest aborts the items whose outcomes the caller has not taken, and waits for them and for the helpers.
func (l *limitedLoop) discardRest() {
	l.discardFrom(0) // after this, neither the list of items nor that of helpers changes
	for item := l.oldest; item != nil; item = item.next.Load() {
		if item == l.winner { // the caller's own item has panicked
			item.job.Abort()
		}
		item.job.AwaitDiscarded(l.task)
	}
	// No helper has anything to claim, so one that has not started is skipped. Waiting for it to start would
	// release the caller's slot, and so break the serial order on one worker.
	for _, helper := range l.helpers {
		if helper.claim() {
			helper.Abort()
			helper.skip()
		}
		helper.Wait(l.task)
	}
	for item := l.oldest; item != nil; item = l.oldest {
		l.oldest = item.next.Load()
		item.next.Init(nil)
		l.work.dropValue(item)
	}
}

// limitedSpan presents the items of an eachLoop, from the index lo on, as the Items of a limitedLoop.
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
