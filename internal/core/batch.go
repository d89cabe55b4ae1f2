package core

import (
	"context"

	"github.com/tarai/tarai/internal/atom"
)

// batch is the stolen rest of a loop whose items are all needed. Thieves share the items as they do
// those of Each, and leave the values for the loop's caller, who collects them in order.
//
// The caller sets wanted and then looks at that item; a thief marks an item and then reads wanted. So either
// the caller sees the mark, or the thief wakes it. Thieves never wait for the caller.
type batch[X, R any] struct {
	*Job
	step    Step[X, R]
	xs      []X
	first   int
	results []batchResult[R]
	wanted  atom.Pointer[batchResult[R]]
	wake    chan struct{}
}

type batchResult[R any] struct {
	value     R
	succeeded atom.Bool
}

func newBatch[X, R any](step Step[X, R], xs []X, first int) *batch[X, R] {
	b := &batch[X, R]{
		Job: new(Job), step: step, xs: xs, first: first,
		results: make([]batchResult[R], len(xs)-first), wake: make(chan struct{}, 1),
	}
	b.body = b
	return b
}

func (b *batch[X, R]) call() error {
	loop := each{body: indexBody(b.item)}
	loop.thieves.Store(1)        // the caller of the whole loop has an item in flight too
	if b.env.pool.ready != nil { // these items have had their turn in the queue
		_, err := loop.piece(&b.Task, 0, len(b.results))
		return err
	}
	_, err := loop.start(&b.Task, NoSite, 0, len(b.results))
	return err
}

func (b *batch[X, R]) item(ctx context.Context, i int) (err error) {
	result := &b.results[i]
	if result.value, _, err = b.step(ctx, b.first+i, b.xs[b.first+i]); err != nil {
		return err
	}
	// The end of the batch wakes the caller for the last item.
	if result.succeeded.Store(true); b.wanted.Load() == result && i+1 < len(b.results) {
		nudge(b.wake)
	}
	return nil
}

func (b *batch[X, R]) forget()       {}
func (b *batch[X, R]) function() any { return b.step }
func (b *batch[X, R]) result() any   { return nil }

// join is called by the loop's caller t once its own item has ended. If collect panics, the batch
// is still on the stack, to be discarded.
func (b *batch[X, R]) join(t *Task, depth uint32, collect func(R)) error {
	b.need()
	for i := 0; i < len(b.results) && b.awaitSuccess(t, &b.results[i]); i++ {
		collect(b.results[i].value)
		b.results[i].value = *new(R)
	}
	b.Wait(t)
	b.Keep()
	t.worker.vacate(depth)
	if f := b.failure(); f != nil {
		f.raise(t)
	}
	return b.err()
}

// awaitSuccess reports false if the batch has ended without this result.
func (b *batch[X, R]) awaitSuccess(t *Task, result *batchResult[R]) bool {
	if result.succeeded.Load() {
		return true
	}
	for b.wanted.Store(result); !result.succeeded.Load() && !b.Closed(); {
		if !b.closesSoon() {
			b.sleep(t, b.whenClosed(), b.wake, b.napOf(nil, t, false)) //nolint:staticcheck // a join has no reader
		}
	}
	return result.succeeded.Load()
}
