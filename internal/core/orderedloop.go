package core

import (
	"context"
	"time"

	"github.com/tarai/tarai/internal/atom"
)

// orderedLoop is the stolen rest of a speculative loop. The workers that run it are its helpers. They claim items
// one at a time and in order, so that speculation stays close to what the serial program would do next. Each
// helper pushes a helperCell, which lets one more worker join in.
//
// Claimed items form a list, to which a helper appends by compare-and-swap. An item that ends the loop aborts the
// items to its right by the protocol of [loopCutoff].
//
// Results are delivered in order, by whichever goroutine has the turn. Each item adds one to turn when it closes.
// A goroutine that finds turn at zero has the turn, and delivers until it can subtract all that has been added.
// So there is one deliverer at a time, and no item is missed. The loop's caller has the turn from the start,
// because its own item comes first.
//
// The item that is next to be delivered must be marked as needed. The deliverer sets wanted and then looks for
// that item, and a helper appends an item and then reads wanted. So at least one of them marks it.
//
// A race shares all of this, but differs in how it begins, what ends it, and what its outcome is. Each test of
// isRace hands one of those steps to race.go.
type orderedLoop struct {
	job     *Job // of the first helper, which stole the loop's cell
	work    loopWork
	length  int
	hasStop bool
	style   loopStyle

	tail     atom.Link[loopItem] // the last item of the list, or the one before that
	cutoff   loopCutoff
	turn     atom.Word
	wanted   atom.Word // the index of the next item to be delivered; zero until the caller's own item has ended
	givenUp  atom.Bool // no more items may be claimed; the rest go back to the caller
	helpers  int32     // how many there have been; each writes it before it pushes the cell for the next
	position *position // set before the first helper claims an item
	race     race

	// Only the goroutine that has the turn may use these.
	front   *loopItem // the item that was delivered last; at first, a placeholder for the caller's
	outcome *Job      // what ended the loop: front's job, or the call of stop on front's value
}

// newOrderedLoop returns the job that runs the items of xs from next on.
func newOrderedLoop[X, R any](items Items[X, R], xs []X, next int, style loopStyle) *Job {
	both := new(struct {
		loop orderedLoop
		work typedWork[X, R]
	})
	both.work = typedWork[X, R]{items: items, xs: xs, stop: items.Stop()}
	both.loop = orderedLoop{work: &both.work, length: len(xs), hasStop: both.work.stop != nil, style: style}
	return both.loop.init(next)
}

func (l *orderedLoop) init(next int) *Job {
	l.job, l.front = &Job{body: l}, &loopItem{index: next - 1}
	l.job.state.Init(internalJob)
	l.tail.Init(l.front)
	l.cutoff.init(l.length)
	l.turn.Init(1)
	if l.isRace() {
		l.race.passed.Init(l.front)
	}
	return l.job
}

func (l *orderedLoop) isRace() bool { return l.style.kind == Racing }

func (l *orderedLoop) call() error {
	l.position = l.job.worker.position
	l.help(&l.job.Task)
	return nil
}

func (l *orderedLoop) forget()       {}
func (l *orderedLoop) function() any { return l.work.function() }
func (l *orderedLoop) result() any   { return nil }

// help runs items until none is left to claim, and then waits for the helper that joined in after it, if any.
func (l *orderedLoop) help(t *Task) {
	step := l.work.newStep()
	item := l.claimNext(step)
	if item == nil {
		return
	}
	if l.helpers++; item.index+1 < l.length && l.hasRoom(t) {
		defer joinHelper(t, pushHelper(t, l, l.position, l.style.eligibleAt))
	}
	var timer itemTimer
	for tiny := false; item != nil; item = l.claimNext(step) {
		delivered := l.runItem(item, t.worker)
		if l.style.sample != 0 && timer.count(Speculative, l.style.sample, tinySpeculativeItem) {
			tiny = true
		}
		// Tiny items go back to the caller, but only once all items to the left have ended. One that is still
		// running may be long, and the caller would have to wait for it before it could go on.
		if tiny && delivered {
			l.givenUp.Store(true)
		}
	}
}

// hasRoom reports whether the loop may have one more helper. Each helper has an item in flight, and the loop's
// caller may have one too. However large the limit on workers is, every worker can become a helper.
func (l *orderedLoop) hasRoom(t *Task) bool {
	return l.helpers+1 < minInFlight || l.helpers+1 < t.maxInFlight() || int(l.helpers) < t.Slots()
}

// claimNext appends the next item to the list and opens its job. It returns nil if no more may be claimed.
func (l *orderedLoop) claimNext(step any) *loopItem {
	var item *loopItem
	for {
		tail := l.tail.Load()
		if next := tail.next.Load(); next != nil {
			l.tail.CompareAndSwap(tail, next)
			continue
		}
		if l.cutoff.excludes(tail.index+1) || l.givenUp.Load() {
			return nil
		}
		if item == nil {
			item = l.work.newItem(step)
			item.job.env = l.job.env
			item.job.state.Init(claimed | joined)
		}
		item.index = tail.index + 1
		if tail.next.CompareAndSwap(nil, item) {
			l.tail.CompareAndSwap(tail, item) // fails only if another helper has done it
			break
		}
	}
	item.job.open(&l.job.Task)
	if l.cutoff.excludes(item.index) {
		item.job.Abort()
	} else if uint64(item.index) == l.wanted.Load() {
		item.job.need()
	}
	return item
}

// runItem runs a claimed item, and reports whether this helper has also delivered it.
func (l *orderedLoop) runItem(item *loopItem, w *worker) (delivered bool) {
	defer func() { // deferred, because the item may call Goexit
		if l.isRace() {
			l.raceItemClosed(item)
		} else if item.last || item.job.Failed() {
			l.endAt(item)
		}
		delivered = l.turn.Add(1) == 1 && l.deliver(w) >= item.index
	}()
	if isLeftmostFirst(l.style.eligibleAt) {
		w.moveTo(l.position.child(item.index, l.position.searchBegan), item.job)
	} else {
		item.job.worker = w
		w.countItem(&item.job.Task)
	}
	w.scheduler.ready.noteStart()
	item.job.run(w, true)
	return false
}

// endAt aborts the items to the right of item, and lets no more be claimed.
func (l *orderedLoop) endAt(item *loopItem) {
	excluded := l.cutoff.lower(item.index + 1)
	item.abortInRange(excluded, nil)
}

// deliver delivers the closed items that are next in order, gives up the turn, and returns the index of the item
// that was delivered last. The calling goroutine must have the turn.
func (l *orderedLoop) deliver(w *worker) int {
	for {
		seen := l.turn.Load()
		for l.outcome == nil {
			l.wanted.Store(uint64(l.front.index + 1))
			item := l.front.next.Load()
			if item == nil {
				break
			}
			if item.job.need(); !item.job.Closed() {
				break
			}
			l.front = item
			item.job.Commit()
			switch {
			case l.isRace():
				l.deliverToRace(item)
			case item.last || item.job.Failed():
				l.outcome = item.job
			case l.hasStop:
				l.callStop(item, w)
			}
		}
		if last := l.front.index; l.turn.Sub(seen) == 0 {
			return last
		}
	}
}

// callStop calls the loop's stop function on item's value. The call is a job, so that a panic in it reaches the
// loop's caller.
func (l *orderedLoop) callStop(item *loopItem, w *worker) {
	call := NewCall(func(context.Context) (bool, error) { return l.work.callStop(item), nil })
	j := call.Job
	j.env = l.job.env
	j.state.Init(claimed | joined | needed | internalJob)
	j.open(l.job.parent.Load())
	defer func() {
		if call.value || j.Failed() {
			l.outcome = j
			l.endAt(item)
		}
	}()
	j.run(w, true)
}

// joinOrderedLoop is called by the loop's caller t once its own item has ended. It waits for the helpers, collects
// their values and sets end. It returns the index of the first item that has not run.
func joinOrderedLoop[X, R any](l *orderedLoop, t *Task, depth uint32, collect func(R), end *loopEnd[R]) (next int) {
	l.wait(t, depth)
	for _, value := range l.work.(*typedWork[X, R]).values {
		collect(value)
	}
	if last := l.finish(t, &end.loopStatus); last != nil {
		end.value = typedItemOf[X, R](last).value
	}
	return l.front.index + 1
}

// wait passes the caller's turn on, waits for all the helpers, and frees the loop's cell.
func (l *orderedLoop) wait(t *Task, depth uint32) {
	l.job.need()
	l.deliver(t.worker)
	t.awaitStolenCell(depth, l.job)
}

// finish follows wait. It sets status, or raises the panic that ended the loop. It returns the item that ended the
// loop, or nil if none did.
func (l *orderedLoop) finish(t *Task, status *loopStatus) *loopItem {
	switch outcome := l.outcome; {
	case l.isRace() && l.finishRace(t, status):
		return l.race.winner
	case outcome == nil:
		status.err = l.job.err()
		status.over = status.err != nil || l.front.index+1 == l.length
		return nil
	case outcome.failure() != nil:
		outcome.failure().raise()
	}
	status.last, status.err = true, l.outcome.err()
	return l.front
}

// dropPanics counts the panics of the items that were never delivered. The loop's job must have closed.
func (l *orderedLoop) dropPanics() {
	for item := l.front.next.Load(); item != nil; item = item.next.Load() {
		item.job.dropPanic(item.job.failure())
	}
}

// helperCell is the cell whose thief becomes one more helper of an orderedLoop.
type helperCell struct {
	cellHeader
	loop         *orderedLoop
	loopPosition *position
}

func (c *helperCell) newJob() *Job {
	loop := c.loop
	call := NewCall(func(ctx context.Context) (struct{}, error) {
		loop.help(ctx.(*Task))
		return struct{}{}, nil
	})
	call.Job.state.Init(internalJob)
	return call.Job
}

func (c *helperCell) reset()        { c.parent, c.loop, c.loopPosition = nil, nil, nil }
func (c *helperCell) function() any { return c.loop.function() }

// pushHelper pushes a helperCell as a child of t, and returns its index. The caller must defer joinHelper.
func pushHelper(t *Task, loop *orderedLoop, at *position, eligibleAt time.Duration) (depth uint32) {
	w := t.worker
	depth = w.deque.Depth()
	c := installCell[helperCell](w, depth)
	c.parent, c.eligibleAt, c.loop, c.loopPosition = t, eligibleAt, loop, at
	if !w.deque.Push(depth) {
		w.finishPush(t)
	}
	return depth
}

// joinHelper takes a helperCell back, or waits for the helper that stole it. That helper is never aborted, because
// its items may be to the left of t's. Its outcome does not matter either: if its goroutine has called Goexit, that
// is already the outcome of an item.
func joinHelper(t *Task, depth uint32) {
	w := t.worker
	if j := w.takeBack(depth); j != nil {
		t.awaitStolenCell(depth, j)
		return
	}
	w.cells[depth].reset()
}
