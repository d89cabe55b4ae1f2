package core

import (
	"context"

	"github.com/tarai/tarai/internal/atom"
)

// neededLoop is the stolen rest of a loop whose items are all needed. Thieves share the items as they share
// those of Each. They leave the values in results, and the loop's caller collects them in order. Thieves never
// wait for the caller.
//
// If a Step has state, each item leaves its Step for the next item, which takes it only if it sees that the
// previous item has succeeded. So only one item uses a Step at a time. A thief runs a span of items in order,
// so only the first item of a span may need a new Step.
type neededLoop[X, R any] struct {
	job     *Job
	items   Items[X, R]
	step    Step[X, R]   // shared by all thieves; nil if Steps have state
	steps   []Step[X, R] // if Steps have state, the one that each item has left
	xs      []X
	first   int // the index in xs of results[0]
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
	// The last item need not wake the caller: the job is about to close, which wakes it too.
	if result.succeeded.Store(true); l.waiter.wanted.Load() == &result.succeeded && i+1 < len(l.results) {
		wakeUp(l.waiter.wake)
	}
	return nil
}

// stepFor returns a Step with state that no other item than i is using.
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

// join is called by the loop's caller t once its own item has ended. It collects the values as they arrive. If
// collect panics, the loop's cell is still on the deque, so the fork discards it.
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

// resultWaiter is how the caller of a neededLoop waits for one item. The caller sets wanted and then reads the
// item's flag, and a thief sets the flag and then reads wanted. So either the caller sees the flag, or the
// thief wakes it.
type resultWaiter struct {
	wanted atom.Link[atom.Bool] // the flag that the caller is waiting for
	wake   chan struct{}
}

// await waits until succeeded is set or the loop's job has closed, and reports whether succeeded is set.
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
