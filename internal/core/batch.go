package core

import "context"

// batch is the stolen rest of a loop whose items are all needed. Thieves share the items as they do
// those of Each, and leave the values for the loop's caller, who accepts them in order.
type batch[X, R any] struct {
	*Job
	step    Step[X, R]
	xs      []X
	first   int
	results []batchResult[R]
}

type batchResult[R any] struct {
	value     R
	succeeded bool
}

func newBatch[X, R any](step Step[X, R], xs []X, first int) *batch[X, R] {
	b := &batch[X, R]{Job: new(Job), step: step, xs: xs, first: first}
	b.body = b
	return b
}

func (b *batch[X, R]) call() error {
	b.results = make([]batchResult[R], len(b.xs)-b.first)
	_, err := Each(&b.Task, len(b.results), func(ctx context.Context, i int) error {
		value, _, err := b.step(ctx, b.first+i, b.xs[b.first+i])
		b.results[i] = batchResult[R]{value, err == nil}
		return err
	})
	return err
}

func (b *batch[X, R]) forget()       {}
func (b *batch[X, R]) function() any { return b.step }
func (b *batch[X, R]) result() any   { return nil }

// join is called by the loop's caller t once its own item has ended.
func (b *batch[X, R]) join(t *Task, depth uint32, accept func(R) bool) error {
	b.Wait(t)
	// If accept panics, the batch is still on the stack, to be discarded.
	for i := 0; i < len(b.results) && b.results[i].succeeded; i++ {
		accept(b.results[i].value)
	}
	b.Keep()
	t.worker.vacate(depth)
	if f := b.failure(); f != nil {
		f.raise(t)
	}
	return b.err()
}
