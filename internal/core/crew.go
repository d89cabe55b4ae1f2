package core

import (
	"context"

	"github.com/tarai/tarai/internal/atom"
)

// crew is the stolen rest of a loop. Its members claim items in order, so that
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
type crew[R any] struct {
	*Job
	items  Items[R]
	accept func(R) bool
	n      int
	tail   atom.Pointer[item[R]]
	cutoff atom.Word // the least index known to end the loop
	turn   atom.Word
	size   int32 // its members so far; each writes it before it makes the next one's offer

	// These go with the turn.
	front   *item[R] // the last item delivered
	outcome *Job     // what ended the loop: front, or the call of accept on it
}

type item[R any] struct {
	*Job
	step  Step[R]
	index int
	next  atom.Pointer[item[R]]
	value R
	last  bool
}

func (it *item[R]) call() (err error) {
	it.value, it.last, err = it.step(&it.Task, it.index)
	it.step = nil
	return err
}

func (it *item[R]) forget()       { it.step = nil }
func (it *item[R]) function() any { return it.step }
func (it *item[R]) result() any   { return nil }

func newCrew[R any](items Items[R], next, n int) *crew[R] {
	c := &crew[R]{Job: new(Job), items: items, accept: items.Accept(), n: n, front: &item[R]{index: next - 1}}
	c.body = c
	c.state.Init(plumbing)
	c.tail.Store(c.front)
	c.cutoff.Init(uint64(n))
	c.turn.Init(1)
	return c
}

func (c *crew[R]) call() error {
	c.serve(&c.Task)
	return nil
}

func (c *crew[R]) forget()       {}
func (c *crew[R]) function() any { return c.items.Function() }
func (c *crew[R]) result() any   { return nil }

// serve runs items until none is left, and then waits for the members it recruited.
func (c *crew[R]) serve(t *Task) {
	it := c.claimNext()
	if it == nil {
		return
	}
	if c.size++; it.index+1 < c.n && c.hasRoom(t) {
		defer dismissRecruit(t, offerRecruit(t, c))
	}
	for step := c.items.Stolen(); it != nil; it = c.claimNext() {
		it.step = step
		c.perform(it, t.worker)
	}
}

// hasRoom reports whether the crew may have one more member. Each member has an item in flight, and so
// may the loop's caller. Under a large limit on workers, there is always room for a member for each.
func (c *crew[R]) hasRoom(t *Task) bool {
	return c.size+1 < minInFlight || c.size+1 < t.maxInFlight() || int(c.size) < t.Places()
}

func (c *crew[R]) claimNext() *item[R] {
	var it *item[R]
	for {
		tail := c.tail.Load()
		if next := tail.next.Load(); next != nil {
			c.tail.CompareAndSwap(tail, next)
			continue
		}
		if uint64(tail.index+1) >= c.cutoff.Load() {
			return nil
		}
		if it == nil {
			it = &item[R]{Job: new(Job)}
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
	}
	return it
}

func (c *crew[R]) perform(it *item[R], w *Worker) {
	defer func() { // deferred for the sake of Goexit
		if it.last || it.Failed() {
			c.endAt(it)
		}
		if c.turn.Add(1) == 1 {
			c.deliver(w)
		}
	}()
	it.run(w, true)
}

// endAt aborts the items to the right of it, and lets no more be claimed.
func (c *crew[R]) endAt(it *item[R]) {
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

// deliver hands on all the results that are next in order. The caller has the turn.
func (c *crew[R]) deliver(w *Worker) {
	for {
		seen := c.turn.Load()
		for c.outcome == nil {
			it := c.front.next.Load()
			if it == nil || !it.Closed() {
				break
			}
			c.front = it
			it.Keep()
			if it.last || it.Failed() {
				c.outcome = it.Job
			} else if c.accept != nil {
				c.offer(it, w)
			}
		}
		if c.turn.Sub(seen) == 0 {
			return
		}
	}
}

// offer calls accept as a job, so that its panic too reaches the loop's caller.
func (c *crew[R]) offer(it *item[R], w *Worker) {
	call := NewCall(func(context.Context) (bool, error) { return c.accept(it.value), nil })
	call.env = c.env
	call.state.Init(claimed | joined | plumbing)
	call.open(c.parent.Load())
	defer func() {
		if call.value || call.Failed() {
			c.outcome = call.Job
			c.endAt(it)
		}
	}()
	call.run(w, true)
}

// join is called by the loop's caller t once its own item has ended.
func (c *crew[R]) join(t *Task, depth uint32) (value R, last bool, err error) {
	c.deliver(t.worker)
	c.Wait(t)
	c.Keep()
	t.worker.vacate(depth)
	switch outcome := c.outcome; {
	case outcome == nil:
		return value, false, c.err()
	case outcome.failure() != nil:
		outcome.failure().raise(t)
	}
	return c.front.value, !c.outcome.Failed(), c.outcome.err()
}

// dropPanics counts those of the items that were not delivered. The crew has closed.
func (c *crew[R]) dropPanics() {
	for it := c.front.next.Load(); it != nil; it = it.next.Load() {
		it.dropPanic(it.failure())
	}
}

// recruitCell is the operand "join this crew".
type recruitCell struct {
	Cell
	crew server
}

type server interface {
	serve(*Task)
	function() any
}

func (c *recruitCell) promote() *Job {
	crew := c.crew
	call := NewCall(func(ctx context.Context) (struct{}, error) {
		crew.serve(ctx.(*Task))
		return struct{}{}, nil
	})
	call.state.Init(plumbing)
	return call.Job
}

func (c *recruitCell) Clear()        { c.Parent, c.crew = nil, nil }
func (c *recruitCell) function() any { return c.crew.function() }

func offerRecruit(t *Task, crew server) (depth uint32) {
	w := t.worker
	depth = w.Depth()
	c := install[recruitCell](w, depth)
	c.Parent, c.crew = t, crew
	if !w.Push(depth) {
		w.Share(t)
	}
	return depth
}

// dismissRecruit withdraws the offer, or waits for whoever took it. The recruit is
// never aborted, as its items may be to the left of this member's, and a Goexit of
// its goroutine is already on record as an item's outcome.
func dismissRecruit(t *Task, depth uint32) {
	w := t.worker
	if j := w.TakeBack(depth); j != nil {
		j.Wait(t)
		j.Keep()
		w.vacate(depth)
		return
	}
	w.cells[depth].Clear()
}
