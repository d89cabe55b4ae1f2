package core

import (
	"unsafe"

	"github.com/tarai/tarai/internal/atom"
)

// An orderedLoop and a limitedLoop run items as jobs, on other goroutines than the loop's caller. Their protocols
// do not depend on the types of the items, so they are not generic, and are compiled only once. This file has
// the small part that each of a user's loops has to instantiate.
//
// No generic type should embed Job, Task or any other type with many methods. For each instantiation, the
// compiler generates several wrappers for every promoted method.

// loopItem is the untyped part of an item that runs as a job. A loop lists such items in order of index.
type loopItem struct {
	job   *Job
	index int
	next  atom.Link[loopItem]
	last  bool // what the item's Step returned; valid once the job has closed
}

// found reports whether the closed item has ended the loop without failing.
func (item *loopItem) found() bool { return item.last && !item.job.Failed() }

// abortInRange aborts the items in r, other than except, searching the list from item on. Both item and except
// may be nil.
func (item *loopItem) abortInRange(r indexRange, except *loopItem) {
	for ; item != nil && item.index < r.hi; item = item.next.Load() {
		if r.contains(item.index) && item != except {
			item.job.Abort()
		}
	}
}

// loopWork is the typed part of a loop, as its untyped part sees it. The only implementation is typedWork.
type loopWork interface {
	// newStep returns a Step for one goroutine to give to all its items.
	newStep() any
	// newItem returns an item whose job calls step. The job is a separate object, so that futures which outlive
	// the item do not keep its value and the rest of the list alive.
	newItem(step any) *loopItem
	// newCompactItem is newItem in one allocation, which a future made by the item keeps alive. So once the item
	// has closed, its user must unlink it, and call takeValue or dropValue.
	newCompactItem(step any) *loopItem
	dropValue(item *loopItem)
	// callStop saves the value of an item that has succeeded, and reports whether the loop ends with it.
	callStop(item *loopItem) bool
	function() any
}

type typedWork[X, R any] struct {
	items  Items[X, R]
	xs     []X
	stop   func(R) bool // items.Stop()
	values []R          // all that callStop has seen, for the loop's caller to collect
}

func (w *typedWork[X, R]) newStep() any  { return w.items.NewStep() }
func (w *typedWork[X, R]) function() any { return w.items.Function() }

func (w *typedWork[X, R]) newItem(step any) *loopItem {
	item := &typedItem[X, R]{work: w, step: step.(Step[X, R])}
	item.header.job = &Job{body: item}
	return &item.header
}

func (w *typedWork[X, R]) newCompactItem(step any) *loopItem {
	both := new(struct {
		job   Job
		typed typedItem[X, R]
	})
	item := &both.typed
	item.work, item.step, item.header.job, both.job.body = w, step.(Step[X, R]), &both.job, item
	return &item.header
}

func (w *typedWork[X, R]) dropValue(item *loopItem) { typedItemOf[X, R](item).takeValue() }

func (w *typedWork[X, R]) callStop(item *loopItem) bool {
	value := typedItemOf[X, R](item).value
	w.values = append(w.values, value)
	return w.stop(value)
}

// typedItem is the body of a loopItem's job.
type typedItem[X, R any] struct {
	header loopItem // must be first; see typedItemOf
	value  R        // not last, where an empty R would be padded
	work   *typedWork[X, R]
	step   Step[X, R]
}

// typedItemOf returns the typedItem whose header is item. The item must have been made by a typedWork[X, R].
func typedItemOf[X, R any](item *loopItem) *typedItem[X, R] {
	return (*typedItem[X, R])(unsafe.Pointer(item))
}

func (item *typedItem[X, R]) call() (err error) {
	step, i := item.step, item.header.index
	x := item.work.xs[i]
	item.forget()
	item.value, item.header.last, err = step(&item.header.job.Task, i, x)
	return err
}

// takeValue returns the closed item's value, and drops the item's reference to it.
func (item *typedItem[X, R]) takeValue() (value R) {
	value, item.value = item.value, value
	return value
}

func (item *typedItem[X, R]) forget()       { item.step, item.work = nil, nil }
func (item *typedItem[X, R]) function() any { return item.step }
func (item *typedItem[X, R]) result() any   { return nil }
