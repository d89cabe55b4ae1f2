package core

import (
	"context"

	"github.com/tarai/tarai/internal/atom"
)

// neededLoop is the stolen rest of a loop whose items are all needed. Thieves share the items as they do
// those of Each, and leave the values for the loop's caller, who collects them in order.
//
// The caller sets wanted and then looks at that item; a thief marks an item and then reads wanted. So either
// the caller sees the mark, or the thief wakes it. Thieves never wait for the caller.
//
// If a Step has state, each item leaves its Step for the next, which takes it only if it has seen the mark. So
// one item has a Step at a time. A thief runs a span of items in order, so only the first of those may need a new one.
type neededLoop[X, R any] struct {
	job     *Job
	items   Items[X, R]
	step    Step[X, R]   // which all thieves share; nil if it has state
	steps   []Step[X, R] // if it has state, the one that each item has left
	xs      []X
	first   int
	results []neededResult[R]
	waiter  resultWaiter
}

type neededResult[R any] struct {
	value     R
	succeeded atom.Bool
}

func newNeededLoop[X, R any](items Items[X, R], xs []X, first int, kind LoopKind) *Job {
	l := &neededLoop[X, R]{
		job: new(Job), items: items, xs: xs, first: first,
		results: make([]neededResult[R], len(xs)-first), waiter: resultWaiter{wake: make(chan struct{}, 1)},
	}
	if l.job.body = l; kind == NeededInPlace {
		l.steps = make([]Step[X, R], len(l.results))
	} else {
		l.step = items.NewStep()
	}
	return l.job
}

func (l *neededLoop[X, R]) call() error { return runNeededItems(&l.job.Task, len(l.results), l.item) }

// runNeededItems calls item on the indexes below n, under t, and lets thieves share them.
func runNeededItems(t *Task, n int, item indexBody) (err error) {
	loop := eachLoop{body: item}
	loop.thieves.Store(1)             // the caller of the whole loop has an item in flight too
	if t.env.scheduler.ready != nil { // breadth-first: these items have already had their turn in the queue
		_, err = loop.runSpan(t, 0, n)
	} else {
		_, err = loop.start(t, NoFuncID, 0, n)
	}
	return err
}

func (l *neededLoop[X, R]) item(ctx context.Context, i int) (err error) {
	result, step := &l.results[i], l.step
	if step == nil {
		step = l.stepFor(i)
	}
	if result.value, _, err = step(ctx, l.first+i, l.xs[l.first+i]); err != nil {
		return err
	}
	// The end of the batch wakes the caller for the last item.
	if result.succeeded.Store(true); l.waiter.wanted.Load() == &result.succeeded && i+1 < len(l.results) {
		wakeUp(l.waiter.wake)
	}
	return nil
}

// stepFor returns a Step with state, which item i has to itself.
func (l *neededLoop[X, R]) stepFor(i int) Step[X, R] {
	if i > 0 && l.results[i-1].succeeded.Load() {
		l.steps[i], l.steps[i-1] = l.steps[i-1], nil
	} else {
		l.steps[i] = l.items.NewStep()
	}
	return l.steps[i]
}

func (l *neededLoop[X, R]) forget()       {}
func (l *neededLoop[X, R]) function() any { return l.items.Function() }
func (l *neededLoop[X, R]) result() any   { return nil }

// join is called by the loop's caller t once its own item has ended. If collect panics, the batch
// is still on the stack, to be discarded.
func (l *neededLoop[X, R]) join(t *Task, depth uint32, collect func(R)) error {
	l.job.need()
	for i := 0; i < len(l.results) && l.waiter.await(t, l.job, &l.results[i].succeeded); i++ {
		collect(l.results[i].value)
		l.results[i].value = *new(R)
	}
	t.awaitStolenCell(depth, l.job)
	if f := l.job.failure(); f != nil {
		f.raise()
	}
	return l.job.err()
}

// resultWaiter is how the caller of a neededLoop waits for one item. The caller sets wanted and then reads the item's
// flag, and a thief sets the flag and then reads wanted. So either the caller sees the flag, or the thief wakes it.
type resultWaiter struct {
	wanted atom.Link[atom.Bool] // the flag that the caller is waiting for
	wake   chan struct{}
}

// await reports false if the batch has ended without this result.
func (r *resultWaiter) await(t *Task, loop *Job, succeeded *atom.Bool) bool {
	if succeeded.Load() {
		return true
	}
	for r.wanted.Store(succeeded); !succeeded.Load() && !loop.Closed(); {
		if !loop.spinUntilClosed() {
			loop.sleep(t, loop.whenClosed(), r.wake, loop.blockedWaitFor(nil, t, false)) //nolint:staticcheck // a join has no reader
		}
	}
	return succeeded.Load()
}
