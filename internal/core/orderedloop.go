package core

import (
	"context"
	"time"

	"github.com/tarai/tarai/internal/atom"
)

// orderedLoop is the stolen rest of a loop. Its members claim items in order, so that
// speculation stays close to what the serial program would do next, and each keeps
// a place on offer for one more member.
//
// Claimed items form a list, to which a member appends by compare-and-swap. An item
// that ends the loop lowers cutoff and then aborts the list to its right; a member
// appends and then reads cutoff. So every item past the cutoff is aborted by one or
// the other.
//
// Results are delivered in order by whoever has the turn. Each closing item adds
// one to turn. The adder who finds it zero delivers until it can subtract all that
// was added, so there is one deliverer at a time and no item is missed. The loop's
// caller holds the turn from the start, as its own item comes first.
//
// The item that is next to be delivered is needed. The deliverer sets wanted and then looks
// for that item; a member appends an item and then reads wanted. So one of the two marks it.
type orderedLoop[X, R any] struct {
	*Job
	items  Items[X, R]
	stop   func(R) bool
	xs     []X
	tail   atom.Pointer[item[X, R]]
	cutoff atom.Word // the least index known to end the loop
	turn   atom.Word
	wanted atom.Word // the index of the next item to be delivered; zero until the caller's own item has ended
	size   int32     // its members so far; each writes it before it makes the next one's offer

	style    loopStyle
	position *position // set before its first member starts
	givenUp  atom.Bool // the items have proved tiny, so those that nobody has claimed go back to the caller
	race     race[X, R]

	// These go with the turn.
	front   *item[X, R] // the last item delivered
	outcome *Job        // what ended the loop: front, or the call of stop on it
	values  []R         // that stop has seen
}

type item[X, R any] struct {
	*Job
	step  Step[X, R]
	index int
	x     X
	next  atom.Pointer[item[X, R]]
	value R
	last  bool
}

func (it *item[X, R]) call() (err error) {
	it.value, it.last, err = it.step(&it.Task, it.index, it.x)
	it.step = nil
	return err
}

func (it *item[X, R]) forget()       { it.step = nil }
func (it *item[X, R]) function() any { return it.step }
func (it *item[X, R]) result() any   { return nil }

func newOrderedLoop[X, R any](items Items[X, R], xs []X, next int, style loopStyle) *orderedLoop[X, R] {
	c := &orderedLoop[X, R]{Job: new(Job), items: items, stop: items.Stop(), xs: xs, style: style, front: &item[X, R]{index: next - 1}}
	c.body = c
	c.state.Init(internalJob)
	c.tail.Store(c.front)
	if style.kind == Racing {
		c.race.delivered.Store(c.front)
	}
	c.cutoff.Init(uint64(len(xs)))
	c.turn.Init(1)
	return c
}

func (c *orderedLoop[X, R]) call() error {
	c.position = c.worker.position
	c.serve(&c.Task)
	return nil
}

func (c *orderedLoop[X, R]) forget()       {}
func (c *orderedLoop[X, R]) function() any { return c.items.Function() }
func (c *orderedLoop[X, R]) result() any   { return nil }

// serve runs items until none is left, and then waits for the members it recruited.
func (c *orderedLoop[X, R]) serve(t *Task) {
	it := c.claimNext()
	if it == nil {
		return
	}
	if c.size++; it.index+1 < len(c.xs) && c.hasRoom(t) {
		defer joinHelper(t, pushHelper(t, c, c.position, c.style.eligibleAt))
	}
	var timer itemTimer
	tiny := false
	for step := c.items.NewStep(); it != nil; it = c.claimNext() {
		it.step, it.x = step, c.xs[it.index]
		delivered := c.perform(it, t.worker)
		if c.style.sample != 0 && timer.count(Speculative, c.style.sample, tinySpeculativeItem) {
			tiny = true
		}
		// An item to the left that is still running may be a long one, and the caller would have to wait for it.
		// Errors do not end a race, so one that has been aborted ends here.
		if tiny && delivered || c.style.kind == Racing && it.Failed() && c.Ended() {
			c.givenUp.Store(true)
		}
	}
}

// hasRoom reports whether the crew may have one more member. Each member has an item in flight, and so
// may the loop's caller. Under a large limit on workers, there is always room for a member for each.
func (c *orderedLoop[X, R]) hasRoom(t *Task) bool {
	return c.size+1 < minInFlight || c.size+1 < t.maxInFlight() || int(c.size) < t.Slots()
}

func (c *orderedLoop[X, R]) claimNext() *item[X, R] {
	var it *item[X, R]
	for {
		tail := c.tail.Load()
		if next := tail.next.Load(); next != nil {
			c.tail.CompareAndSwap(tail, next)
			continue
		}
		if uint64(tail.index+1) >= c.cutoff.Load() || c.givenUp.Load() {
			return nil
		}
		if it == nil {
			it = &item[X, R]{Job: new(Job)}
			it.body, it.env = it, c.env
			it.state.Init(claimed | joined)
		}
		it.index = tail.index + 1
		if tail.next.CompareAndSwap(nil, it) {
			break
		}
	}
	it.open(&c.Task)
	if uint64(it.index) > c.cutoff.Load() {
		it.Abort()
	} else if uint64(it.index) == c.wanted.Load() {
		it.need()
	}
	return it
}

// perform runs it, and reports whether this member has delivered it too.
func (c *orderedLoop[X, R]) perform(it *item[X, R], w *worker) (delivered bool) {
	defer func() { // deferred for the sake of Goexit
		if c.style.kind == Racing && it.last && !it.Failed() {
			c.tryToWin(it)
		} else if c.endsLoop(it) {
			c.endAt(it)
		}
		delivered = c.turn.Add(1) == 1 && c.deliver(w) >= it.index
	}()
	if c.style.eligibleAt != 0 {
		w.moveTo(c.position.child(it.index, c.position.searchBegan), it.Job)
	} else {
		it.worker = w
		w.countItem(&it.Task)
	}
	w.scheduler.ready.noteStart()
	it.run(w, true)
	return false
}

// endsLoop reports whether the closed item leaves no need for those to its right.
func (c *orderedLoop[X, R]) endsLoop(it *item[X, R]) bool {
	if it.Failed() {
		return c.style.kind != Racing || it.failure() != nil
	}
	return it.last
}

// endAt aborts the items to the right of it, and lets no more be claimed.
func (c *orderedLoop[X, R]) endAt(it *item[X, R]) {
	for {
		old := c.cutoff.Load()
		if uint64(it.index) >= old {
			return
		}
		if c.cutoff.CompareAndSwap(old, uint64(it.index)) {
			for it = it.next.Load(); it != nil && uint64(it.index) <= old; it = it.next.Load() {
				it.Abort()
			}
			return
		}
	}
}

// deliver hands on all the results that are next in order, and returns the index of the last. The caller has the turn.
func (c *orderedLoop[X, R]) deliver(w *worker) int {
	for {
		seen := c.turn.Load()
		for c.outcome == nil {
			c.wanted.Store(uint64(c.front.index + 1))
			it := c.front.next.Load()
			if it == nil {
				break
			}
			if it.need(); !it.Closed() {
				break
			}
			c.front = it
			it.Commit()
			switch {
			case c.endsLoop(it):
				c.outcome = it.Job
			case c.style.kind == Racing:
				c.race.deliver(it)
			case c.stop != nil:
				c.callStop(it, w)
			}
		}
		if last := c.front.index; c.turn.Sub(seen) == 0 {
			return last
		}
	}
}

// callStop calls stop as a job, so that its panic too reaches the loop's caller.
func (c *orderedLoop[X, R]) callStop(it *item[X, R], w *worker) {
	call := NewCall(func(context.Context) (bool, error) {
		c.values = append(c.values, it.value)
		return c.stop(it.value), nil
	})
	call.Job.env = c.env
	call.Job.state.Init(claimed | joined | needed | internalJob)
	call.Job.open(c.parent.Load())
	defer func() {
		if call.value || call.Job.Failed() {
			c.outcome = call.Job
			c.endAt(it)
		}
	}()
	call.Job.run(w, true)
}

// join is called by the loop's caller t once its own item has ended. It returns the index of
// the first item that did not run.
func (c *orderedLoop[X, R]) join(t *Task, depth uint32, collect func(R), end *loopEnd[R]) (next int) {
	c.need()
	c.deliver(t.worker)
	c.Wait(t)
	c.Commit()
	t.worker.freeStolenCell(depth)
	for _, value := range c.values {
		collect(value)
	}
	next = c.front.index + 1
	switch outcome := c.outcome; {
	case c.style.kind == Racing && c.endRace(t, end):
	case outcome == nil:
		end.err = c.err()
		end.reached = end.err != nil || next == len(c.xs)
	case outcome.failure() != nil:
		outcome.failure().raise()
	default:
		end.value, end.last, end.err = c.front.value, true, outcome.err()
	}
	return next
}

// dropPanics counts those of the items that were not delivered. The crew has closed.
func (c *orderedLoop[X, R]) dropPanics() {
	for it := c.front.next.Load(); it != nil; it = it.next.Load() {
		it.dropPanic(it.failure())
	}
}

// helperCell is the operand "join this crew".
type helperCell struct {
	cellHeader
	loop         helpedLoop
	loopPosition *position // the crew's
}

type helpedLoop interface {
	serve(*Task)
	function() any
}

func (c *helperCell) newJob() *Job {
	crew := c.loop
	call := NewCall(func(ctx context.Context) (struct{}, error) {
		crew.serve(ctx.(*Task))
		return struct{}{}, nil
	})
	call.Job.state.Init(internalJob)
	return call.Job
}

func (c *helperCell) reset()        { c.parent, c.loop, c.loopPosition = nil, nil, nil }
func (c *helperCell) function() any { return c.loop.function() }

func pushHelper(t *Task, crew helpedLoop, loop *position, ripeAt time.Duration) (depth uint32) {
	w := t.worker
	depth = w.deque.Depth()
	c := installCell[helperCell](w, depth)
	c.parent, c.eligibleAt, c.loop, c.loopPosition = t, ripeAt, crew, loop
	if !w.deque.Push(depth) {
		w.finishPush(t)
	}
	return depth
}

// joinHelper withdraws the offer, or waits for whoever took it. The recruit is
// never aborted, as its items may be to the left of this member's, and a Goexit of
// its goroutine is already on record as an item's outcome.
func joinHelper(t *Task, depth uint32) {
	w := t.worker
	if j := w.takeBack(depth); j != nil {
		j.Wait(t)
		j.Commit()
		w.freeStolenCell(depth)
		return
	}
	w.cells[depth].reset()
}
