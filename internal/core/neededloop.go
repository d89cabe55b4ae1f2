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
	*Job
	items   Items[X, R]
	step    Step[X, R]   // which all thieves share; nil if it has state
	steps   []Step[X, R] // if it has state, the one that each item has left
	xs      []X
	first   int
	results []neededResult[R]
	wanted  atom.Pointer[neededResult[R]]
	wake    chan struct{}
}

type neededResult[R any] struct {
	value     R
	succeeded atom.Bool
}

func newNeededLoop[X, R any](items Items[X, R], xs []X, first int, kind LoopKind) *neededLoop[X, R] {
	b := &neededLoop[X, R]{
		Job: new(Job), items: items, xs: xs, first: first,
		results: make([]neededResult[R], len(xs)-first), wake: make(chan struct{}, 1),
	}
	if b.body = b; kind == NeededInPlace {
		b.steps = make([]Step[X, R], len(b.results))
	} else {
		b.step = items.NewStep()
	}
	return b
}

func (b *neededLoop[X, R]) call() error {
	loop := eachLoop{body: indexBody(b.item)}
	loop.thieves.Store(1)             // the caller of the whole loop has an item in flight too
	if b.env.scheduler.ready != nil { // these items have had their turn in the queue
		_, err := loop.runSpan(&b.Task, 0, len(b.results))
		return err
	}
	_, err := loop.start(&b.Task, NoFuncID, 0, len(b.results))
	return err
}

func (b *neededLoop[X, R]) item(ctx context.Context, i int) (err error) {
	result, step := &b.results[i], b.step
	if step == nil {
		step = b.stepFor(i)
	}
	if result.value, _, err = step(ctx, b.first+i, b.xs[b.first+i]); err != nil {
		return err
	}
	// The end of the batch wakes the caller for the last item.
	if result.succeeded.Store(true); b.wanted.Load() == result && i+1 < len(b.results) {
		wakeUp(b.wake)
	}
	return nil
}

// stepFor returns a Step with state, which item i has to itself.
func (b *neededLoop[X, R]) stepFor(i int) Step[X, R] {
	if i > 0 && b.results[i-1].succeeded.Load() {
		b.steps[i], b.steps[i-1] = b.steps[i-1], nil
	} else {
		b.steps[i] = b.items.NewStep()
	}
	return b.steps[i]
}

func (b *neededLoop[X, R]) forget()       {}
func (b *neededLoop[X, R]) function() any { return b.items.Function() }
func (b *neededLoop[X, R]) result() any   { return nil }

// join is called by the loop's caller t once its own item has ended. If collect panics, the batch
// is still on the stack, to be discarded.
func (b *neededLoop[X, R]) join(t *Task, depth uint32, collect func(R)) error {
	b.need()
	for i := 0; i < len(b.results) && b.awaitSuccess(t, &b.results[i]); i++ {
		collect(b.results[i].value)
		b.results[i].value = *new(R)
	}
	b.Wait(t)
	b.Commit()
	t.worker.freeStolenCell(depth)
	if f := b.failure(); f != nil {
		f.raise()
	}
	return b.err()
}

// awaitSuccess reports false if the batch has ended without this result.
func (b *neededLoop[X, R]) awaitSuccess(t *Task, result *neededResult[R]) bool {
	if result.succeeded.Load() {
		return true
	}
	for b.wanted.Store(result); !result.succeeded.Load() && !b.Closed(); {
		if !b.spinUntilClosed() {
			b.sleep(t, b.whenClosed(), b.wake, b.blockedWaitFor(nil, t, false)) //nolint:staticcheck // a join has no reader
		}
	}
	return result.succeeded.Load()
}
